/* mounts.h - finding a file of another mount namespace, such as a container's, in our own. */
#ifndef PROFTUI_MOUNTS_H
#define PROFTUI_MOUNTS_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Whether `path` leads to that very file. */
bool is_path_of(const char *path, const struct stat *file);
/* Our path for the `file` that the process has at `path`, if its file system is mounted here too,
 * as with a volume or a bind mount; or NULL. The caller frees it. */
char *mounts_own_path(pid_t pid, const char *path, const struct stat *file);

#endif
