#include "live/mounts.h"

#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "live/procfs.h"

/* The folder `root` of a device is mounted at `point`. Neither ends in a slash, so "/" is "". */
struct mount {
    const char *device, *root, *point;
};

struct mount_table {
    struct text content;
    ARRAY(struct mount) list;
};

/* In place. The kernel writes a space as \040, for example. */
static const char *decode_path(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return strcmp(path, "/") == 0 ? "" : path;
}

/* A line is "ID PARENT DEVICE ROOT POINT ...". */
static struct mount_table read_mounts(pid_t pid)
{
    struct mount_table table = {0};
    procfs_read(pid, "mountinfo", &table.content);
    for (char *rest = table.content.data, *line; (line = strsep(&rest, "\n"));) {
        char *fields[5];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&line, " ");
        if (fields[4])
            ARRAY_PUSH(table.list,
                       (struct mount){fields[2], decode_path(fields[3]), decode_path(fields[4])});
    }
    return table;
}

static void free_mounts(struct mount_table *table)
{
    text_free(&table->content);
    ARRAY_FREE(table->list);
}

/* `path` with `to` in place of `from`; or NULL if it is not within `from`. The caller frees it. */
static char *replace_prefix(const char *path, const char *from, const char *to)
{
    const size_t length = strlen(from);
    return starts_with(path, from) && (path[length] == '/' || !path[length])
               ? format_string("%s%s", to, path + length)
               : NULL;
}

bool is_path_of(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

static char *find_on_device(const struct mount_table *mounts, const char *device,
                            const char *path_on_device, const struct stat *file)
{
    ARRAY_EACH (mount, mounts->list) {
        if (strcmp(mount->device, device) != 0)
            continue;
        char *path = replace_prefix(path_on_device, mount->root, mount->point);
        if (path && is_path_of(path, file))
            return path;
        free(path);
    }
    return NULL;
}

/* Mounts can cover one another, so every one that could hold the file is tried. */
char *mounts_own_path(pid_t pid, const char *path, const struct stat *file)
{
    struct mount_table theirs = read_mounts(pid), ours = read_mounts(getpid());
    char *found = NULL;
    ARRAY_EACH (mount, theirs.list) {
        char *path_on_device = found ? NULL : replace_prefix(path, mount->point, mount->root);
        if (path_on_device)
            found = find_on_device(&ours, mount->device, path_on_device, file);
        free(path_on_device);
    }
    free_mounts(&theirs);
    free_mounts(&ours);
    return found;
}
