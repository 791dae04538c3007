#include "load/nearby.h"

#include <dirent.h>
#include <string.h>

#include "base/system.h"

enum { DEEPEST_FOLDER = 4, MOST_ENTRIES_BELOW = 20000 };

struct folder {
    char *path;
    int depth;
};

struct folder_walk {
    struct nearby_visitor visitor;
    ARRAY(struct folder) folders; /* a queue, so that nearer files come first */
    struct idmap seen;            /* files and folders, by identity */
    size_t entries_below;
};

static bool is_new(struct folder_walk *walk, const struct stat *status)
{
    const uint64_t identity = hash_pair(status->st_dev, status->st_ino);
    const bool known = idmap_get(&walk->seen, identity) != NO_ID;
    idmap_put(&walk->seen, identity, 0);
    return !known;
}

static void queue_folder(struct folder_walk *walk, const char *path, int depth)
{
    struct stat status;
    if (stat(path, &status) == 0 && is_new(walk, &status))
        ARRAY_PUSH(walk->folders, (struct folder){copy_string(path), depth});
}

static void try_file(struct folder_walk *walk, const char *path)
{
    struct error ignored;
    struct binaries *scratch = binaries_new(NULL);
    struct binary *binary = binaries_open(scratch, path, &ignored);
    if (binary)
        walk->visitor.try_file(walk->visitor.state, binary);
    binaries_free(scratch);
}

static void try_entry(struct folder_walk *walk, struct folder folder, const char *name)
{
    const bool is_here = strcmp(folder.path, ".") == 0;
    char *path = format_string("%s%s%s", is_here ? "" : folder.path,
                               is_here || ends_with(folder.path, "/") ? "" : "/", name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        /* libtool keeps the real program in .libs. */
        if (folder.depth < DEEPEST_FOLDER && (name[0] != '.' || strcmp(name, ".libs") == 0))
            queue_folder(walk, path, folder.depth + 1);
    } else if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        /* A program that was copied next to its profile may have lost its mode. */
        const bool may_run = !folder.depth || status.st_mode & 0111 || ends_with(name, ".exe");
        if (may_run && is_new(walk, &status))
            try_file(walk, path);
    }
    free(path);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void try_folder(struct folder_walk *walk, struct folder folder)
{
    DIR *listing = opendir(folder.path);
    if (!listing)
        return;
    ARRAY(char *) names = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (folder.depth && ++walk->entries_below > MOST_ENTRIES_BELOW)
            break;
        if (!starts_with(entry->d_name, "gmon.out"))
            ARRAY_PUSH(names, copy_string(entry->d_name));
    }
    closedir(listing);
    ARRAY_SORT(names, compare_names);
    ARRAY_EACH (name, names) {
        try_entry(walk, folder, *name);
        free(*name);
    }
    ARRAY_FREE(names);
}

static void try_folders(struct folder_walk *walk)
{
    for (size_t i = 0; i < walk->folders.count; i++) {
        const struct folder folder = walk->folders.items[i];
        const bool starts_descent = folder.depth && !walk->folders.items[i - 1].depth;
        if (walk->entries_below > MOST_ENTRIES_BELOW ||
            (starts_descent && walk->visitor.has_enough(walk->visitor.state)))
            return;
        try_folder(walk, folder);
    }
}

static char *describe(const struct folder_walk *walk)
{
    struct text places = {0};
    for (size_t i = 0; i < walk->folders.count && !walk->folders.items[i].depth; i++) {
        char *real = realpath(walk->folders.items[i].path, NULL);
        text_format(&places, "%s%s", i ? " and " : "", real ? real : walk->folders.items[i].path);
        free(real);
    }
    if (walk->entries_below > MOST_ENTRIES_BELOW)
        text_format(&places, ", and at the nearest %s files below",
                    figure_exact(MOST_ENTRIES_BELOW).text);
    else
        text_format(&places, ", and %d levels of folders below", DEEPEST_FOLDER);
    return places.data;
}

char *search_nearby(const struct load_context *context, const char *path,
                    struct nearby_visitor visitor)
{
    struct folder_walk walk = {.visitor = visitor};
    char *folder = folder_of(path);
    queue_folder(&walk, folder, 0);
    free(folder);
    queue_folder(&walk, ".", 0);
    if (context->options.symfs)
        queue_folder(&walk, context->options.symfs, 0);
    try_folders(&walk);
    char *places = describe(&walk);
    ARRAY_EACH (queued, walk.folders)
        free(queued->path);
    ARRAY_FREE(walk.folders);
    idmap_free(&walk.seen);
    return places;
}
