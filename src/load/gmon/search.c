#include "load/gmon/search.h"

#include <dirent.h>
#include <unistd.h>

#include "base/system.h"

enum { DEEPEST_FOLDER = 4, MOST_ENTRIES_BELOW = 20000, MOST_CANDIDATES = 64 };

struct folder {
    char *path;
    int depth;
};

struct candidate {
    struct binary *binary;
    uint64_t bias;
    size_t score;
};

struct search {
    struct load_context *context;
    const struct gmon_recording *recording;
    ARRAY(struct folder) folders; /* a queue, so that nearer files come first */
    struct idmap seen;            /* files and folders, by identity */
    size_t entries_below;
    ARRAY(struct candidate) candidates;
    struct text near_miss; /* the first -pg program that did not fit, and why */
};

static bool is_new(struct search *search, const struct stat *status)
{
    const uint64_t identity = hash_pair(status->st_dev, status->st_ino);
    const bool known = idmap_get(&search->seen, identity) != NO_ID;
    idmap_put(&search->seen, identity, 0);
    return !known;
}

static void queue_folder(struct search *search, const char *path, int depth)
{
    struct stat status;
    if (stat(path, &status) == 0 && is_new(search, &status))
        ARRAY_PUSH(search->folders, (struct folder){copy_string(path), depth});
}

static void note_near_miss(struct search *search, const char *path, const struct gmon_fit *fit)
{
    if (!search->near_miss.length)
        text_format(&search->near_miss, " %s does not fit, because %s.", path, fit->misfit);
}

/* Most files fail here, in a `binaries` that does not keep them open. */
static bool is_promising(struct search *search, const char *path)
{
    struct error ignored;
    struct gmon_fit fit;
    struct binaries *scratch = binaries_new(NULL);
    struct binary *binary = binaries_open(scratch, path, &ignored);
    const bool fits = binary && gmon_range_fits(search->recording, binary, &fit);
    if (binary && !fits && !search->near_miss.length && gmon_is_profiled(binary))
        note_near_miss(search, path, &fit);
    /* With no histogram there is no range, and every program would pass. */
    const bool promising =
        fits && (search->recording->histograms.count || gmon_is_profiled(binary));
    binaries_free(scratch);
    return promising;
}

/* A separate debug file has the layout of its program, but none of the code. */
static bool has_code(struct binary *binary)
{
    uint8_t byte;
    return binary_read(binary, binary_layout(binary).code_start, &byte, 1);
}

static void try_file(struct search *search, const char *path)
{
    struct error ignored;
    struct gmon_fit fit;
    if (search->candidates.count == MOST_CANDIDATES || !is_promising(search, path))
        return;
    struct binary *binary = binaries_open(search->context->binaries, path, &ignored);
    if (!binary || !has_code(binary))
        return;
    if (gmon_fits(search->recording, binary, &fit))
        ARRAY_PUSH(search->candidates, (struct candidate){.binary = binary, .bias = fit.bias});
    else
        note_near_miss(search, path, &fit);
}

static void try_entry(struct search *search, struct folder folder, const char *name)
{
    const bool is_here = strcmp(folder.path, ".") == 0;
    char *path = format_string("%s%s%s", is_here ? "" : folder.path,
                               is_here || ends_with(folder.path, "/") ? "" : "/", name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        /* libtool keeps the real program in .libs. */
        if (folder.depth < DEEPEST_FOLDER && (name[0] != '.' || strcmp(name, ".libs") == 0))
            queue_folder(search, path, folder.depth + 1);
    } else if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        /* A program that was copied next to its profile may have lost its mode. */
        const bool may_run = !folder.depth || status.st_mode & 0111 || ends_with(name, ".exe");
        if (may_run && is_new(search, &status))
            try_file(search, path);
    }
    free(path);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void try_folder(struct search *search, struct folder folder)
{
    DIR *listing = opendir(folder.path);
    if (!listing)
        return;
    ARRAY(char *) names = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (folder.depth && ++search->entries_below > MOST_ENTRIES_BELOW)
            break;
        if (!starts_with(entry->d_name, "gmon.out"))
            ARRAY_PUSH(names, copy_string(entry->d_name));
    }
    closedir(listing);
    ARRAY_SORT(names, compare_names);
    ARRAY_EACH (name, names) {
        try_entry(search, folder, *name);
        free(*name);
    }
    ARRAY_FREE(names);
}

static bool found_names(const struct search *search)
{
    ARRAY_EACH (candidate, search->candidates)
        if (!binary_is_stripped(candidate->binary))
            return true;
    return false;
}

/* A stripped match may have its original further down, so that does not end the walk. */
static void walk(struct search *search)
{
    const bool has_symbol_file = search->context->options.symbols;
    for (size_t i = 0; i < search->folders.count; i++) {
        const struct folder folder = search->folders.items[i];
        const bool starts_descent = folder.depth && !search->folders.items[i - 1].depth;
        if (search->entries_below > MOST_ENTRIES_BELOW ||
            (starts_descent && (has_symbol_file || found_names(search))))
            return;
        try_folder(search, folder);
    }
}

/* ---- Choosing ---- */

static bool same_content(const char *first_path, const char *second_path)
{
    char first[16384], second[sizeof first];
    const int first_fd = open_regular(first_path, NULL),
              second_fd = open_regular(second_path, NULL);
    ssize_t size;
    bool same;
    do {
        size = read(first_fd, first, sizeof first);
        same = size >= 0 && read(second_fd, second, sizeof second) == size &&
               memcmp(first, second, (size_t)size) == 0;
    } while (same && size);
    close(first_fd);
    close(second_fd);
    return same;
}

static bool same_program(struct binary *a, struct binary *b)
{
    /* Build ids leave out the symbol table, so they tell only a stripped copy. */
    if (build_id_equal(binary_build_id(a), binary_build_id(b)) &&
        binary_has_debug_info(a) != binary_has_debug_info(b))
        return true;
    return binary_layout(a).file_size == binary_layout(b).file_size &&
           same_content(binary_path(a), binary_path(b));
}

/* Of copies, the one with lines; else the oldest, since copying later does not make it stale. */
static bool is_better_copy(struct binary *a, struct binary *b)
{
    if (binary_has_debug_info(a) != binary_has_debug_info(b))
        return binary_has_debug_info(a);
    return binary_layout(a).modified < binary_layout(b).modified;
}

/* Leaves one candidate for each different program among those that fit best. */
static void keep_best(struct search *search)
{
    size_t best = 0, kept = 0;
    ARRAY_EACH (candidate, search->candidates) {
        candidate->score =
            2 * gmon_fit_score(search->recording, candidate->binary, candidate->bias) +
            !binary_is_stripped(candidate->binary);
        best = MAXIMUM(best, candidate->score);
    }
    ARRAY_EACH (candidate, search->candidates) {
        if (candidate->score != best)
            continue;
        struct candidate *twin = search->candidates.items, *end = twin + kept;
        while (twin < end && !same_program(twin->binary, candidate->binary))
            twin++;
        if (twin == end || is_better_copy(candidate->binary, twin->binary))
            *twin = *candidate;
        kept += twin == end;
    }
    search->candidates.count = kept;
}

static void explain_tie(const struct search *search, const char *path, struct error *error)
{
    const size_t count = search->candidates.count, shown = MINIMUM(count, ERROR_MOST_CHOICES);
    struct text list = {0};
    for (size_t i = 0; i < shown; i++)
        text_format(&list, "%s%s", i ? ", " : "", binary_path(search->candidates.items[i].binary));
    fail(error,
         "%s: %zu different executables fit it equally well: %s%s. Name the one that ran, with "
         "--exe.",
         path, count, text_string(&list), shown < count ? " and others" : "");
    for (size_t i = 0; i < shown; i++)
        error_add_choice(error, binary_path(search->candidates.items[i].binary));
    text_free(&list);
}

static void explain_absence(const struct search *search, const char *path, struct error *error)
{
    struct text places = {0};
    for (size_t i = 0; i < search->folders.count && !search->folders.items[i].depth; i++) {
        char *real = realpath(search->folders.items[i].path, NULL);
        text_format(&places, "%s%s", i ? " and " : "", real ? real : search->folders.items[i].path);
        free(real);
    }
    if (search->entries_below > MOST_ENTRIES_BELOW)
        text_format(&places, ", and at the nearest %s files below",
                    figure_exact(MOST_ENTRIES_BELOW).text);
    else
        text_format(&places, ", and %d levels of folders below", DEEPEST_FOLDER);
    fail(
        error,
        "%s: cannot find the executable that wrote it. Looked in %s.%s Name it with --exe, or give "
        "its symbols with -S. If it was rebuilt since, run it again.",
        path, text_string(&places), text_string(&search->near_miss));
    text_free(&places);
}

struct binary *gmon_find_executable(struct load_context *context,
                                    const struct gmon_recording *recording, const char *path,
                                    struct gmon_fit *fit, struct error *error)
{
    struct search search = {.context = context, .recording = recording};
    char *folder = folder_of(path);
    queue_folder(&search, folder, 0);
    free(folder);
    queue_folder(&search, ".", 0);
    if (context->options.symfs)
        queue_folder(&search, context->options.symfs, 0);
    walk(&search);
    if (search.candidates.count > 1)
        keep_best(&search);

    struct binary *found = NULL;
    if (search.candidates.count == 1) {
        found = search.candidates.items[0].binary;
        fit->bias = search.candidates.items[0].bias;
    } else if (search.candidates.count) {
        explain_tie(&search, path, error);
    } else {
        explain_absence(&search, path, error);
    }
    ARRAY_EACH (queued, search.folders)
        free(queued->path);
    ARRAY_FREE(search.folders);
    ARRAY_FREE(search.candidates);
    idmap_free(&search.seen);
    text_free(&search.near_miss);
    return found;
}
