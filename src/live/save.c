#include "live/save.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

static bool cannot_save(const char *path, struct error *error)
{
    return fail(error,
                "%s: cannot save there: %s. Give --save a folder that you can write to, with room "
                "on its disk.",
                path, strerror(errno));
}

bool save_make_folder(const char *folder, struct error *error)
{
    return make_folders(folder, 0777) || cannot_save(folder, error);
}

static bool holds_recording(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return true; /* we cannot tell */
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(listing));)
        found = strcmp(entry->d_name, "perf.data") == 0 ||
                strcmp(entry->d_name, "output.mlpd") == 0 || starts_with(entry->d_name, "gmon.out");
    closedir(listing);
    return found;
}

static bool uses_subfolder(const struct save *save)
{
    return save->folder && strcmp(save->folder, save->destination) != 0;
}

bool save_begin(struct save *save, const char *destination, struct error *error)
{
    *save = (struct save){destination, NULL};
    if (!destination)
        return true;
    if (!save_make_folder(destination, error))
        return false;
    save->folder =
        holds_recording(destination)
            ? format_string("%s%srun-XXXXXX", destination, ends_with(destination, "/") ? "" : "/")
            : copy_string(destination);
    return !uses_subfolder(save) || mkdtemp(save->folder) || cannot_save(destination, error);
}

bool save_is_possible(const struct save *save, const char *name, struct error *error)
{
    if (!save->folder)
        return true;
    char *path = format_string("%s/%s", save->destination, name);
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    const bool is_possible = fd >= 0 || errno == ENOENT || cannot_save(path, error);
    close(fd);
    free(path);
    return is_possible;
}

FILE *save_open(const struct save *save, const char *name, struct error *error)
{
    char *path = format_string("%s/%s", save->folder, name);
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0600);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        cannot_save(path, error);
    free(path);
    return file;
}

bool save_close(const struct save *save, FILE *file, struct error *error)
{
    const bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || cannot_save(save->destination, error);
}

/* As a perf map is under --save /tmp. A copy onto itself would empty it. */
static bool is_in_place(const struct save *save, const char *name, int fd)
{
    char *path = format_string("%s/%s", save->folder, name);
    struct stat from, to;
    const bool is_same = fstat(fd, &from) == 0 && stat(path, &to) == 0 &&
                         from.st_dev == to.st_dev && from.st_ino == to.st_ino;
    free(path);
    return is_same;
}

bool save_copy(const struct save *save, const char *name, int fd, struct error *error)
{
    if (is_in_place(save, name, fd))
        return true;
    FILE *file = save_open(save, name, error);
    char chunk[64 * 1024];
    for (off_t at = 0, got; file && (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        fwrite(chunk, (size_t)got, 1, file);
    return file && save_close(save, file, error);
}

static bool move_up(const struct save *save, struct error *error)
{
    DIR *listing = opendir(save->folder);
    if (!listing)
        return cannot_save(save->folder, error);
    bool is_moved = true;
    for (const struct dirent *entry; is_moved && (entry = readdir(listing));) {
        char *path = format_string("%s/%s", save->destination, entry->d_name);
        is_moved = entry->d_name[0] == '.' ||
                   renameat(dirfd(listing), entry->d_name, AT_FDCWD, path) == 0 ||
                   cannot_save(path, error);
        free(path);
    }
    closedir(listing);
    return is_moved;
}

bool save_finish(const struct save *save, bool is_whole, bool command_failed, struct error *error)
{
    if (!uses_subfolder(save))
        return is_whole;
    if (is_whole && !command_failed)
        return move_up(save, error);
    const struct error cause = *error;
    const bool is_empty = rmdir(save->folder) == 0;
    if (is_whole)
        fail(error, "%s: the command failed, so the earlier recording was not replaced.",
             save->destination);
    else
        fail(error, "%s The earlier recording was not replaced.", cause.text);
    const struct error first = *error;
    return !is_empty && fail(error, "%s %s is in %s.", first.text,
                             is_whole ? "This run" : "What fitted of this run", save->folder);
}

void save_free(struct save *save)
{
    if (uses_subfolder(save))
        rmdir(save->folder); /* only if it is empty */
    free(save->folder);
    *save = (struct save){0};
}
