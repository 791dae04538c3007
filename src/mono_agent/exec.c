/* The library takes itself out of LD_PRELOAD as it starts, and puts itself back only for an exec
 * that may lead to a Mono, and only while its file can be loaded. So no other program gets it, or a
 * complaint from the dynamic linker. The hooks may run after a vfork. */
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mono_agent/hook.h"
#include "mono_agent/launchers.h"

#define PRELOAD "LD_PRELOAD="

static const char *library;
static struct statx library_status;
static __typeof__(execve) *next_execve, *next_execvpe;

/* Before 2.33, glibc has no function named stat. */
static bool read_status(struct statx *status)
{
    return syscall(SYS_statx, AT_FDCWD, library, 0, STATX_INO | STATX_MTIME, status) == 0;
}

/* -1 if there is none. The last one counts, as it does for the dynamic linker. */
static ptrdiff_t find_preload(char *const *environment)
{
    ptrdiff_t found = -1;
    for (ptrdiff_t i = 0; environment && environment[i]; i++)
        if (strncmp(environment[i], PRELOAD, strlen(PRELOAD)) == 0)
            found = i;
    return found;
}

/* In place, since a shell reads the list that its main is given. */
__attribute__((constructor)) static void restore_environment(void)
{
    next_execve = NEXT(execve);
    next_execvpe = NEXT(execvpe);
    Dl_info self;
    const ptrdiff_t at = find_preload(environ);
    if (at < 0 || !dladdr(&library, &self))
        return;
    library = self.dli_fname;
    read_status(&library_status);
    char *const list = environ[at] + strlen(PRELOAD), *const last = strrchr(list, ':');
    if (last && strcmp(last + 1, library) == 0)
        *last = '\0';
    else if (strcmp(list, library) == 0)
        for (char **entry = environ + at; *entry; entry++)
            entry[0] = entry[1];
}

/* proftui clears the execute bits before it removes the file. The path may then name another. */
static bool can_be_loaded(void)
{
    struct statx status;
    return library && access(library, R_OK | X_OK) == 0 && read_status(&status) &&
           status.stx_ino == library_status.stx_ino &&
           status.stx_mtime.tv_nsec == library_status.stx_mtime.tv_nsec;
}

static bool may_lead_to_mono(const char *path)
{
    if (is_wanted_program(path) || is_shell(path) || is_wrapper(path) || is_make(path))
        return true;
    char magic[2] = {0};
    const int fd = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    const bool is_read = read(fd, magic, sizeof magic) == sizeof magic;
    close(fd);
    return is_read && (memcmp(magic, "#!", 2) == 0 || memcmp(magic, "MZ", 2) == 0);
}

struct start {
    __typeof__(execve) *exec; /* NULL for posix_spawn, which takes the last three fields too */
    const char *name;
    char *const *arguments;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int start_program(struct start start, char *const *environment)
{
    return start.exec ? start.exec(start.name, start.arguments, environment)
                      : NEXT(posix_spawn)(start.pid, start.name, start.actions, start.attributes,
                                          start.arguments, environment);
}

/* `path` is the file that the name will lead to. */
static int start_with_library(struct start start, const char *path, char *const *environment)
{
    const ptrdiff_t at = find_preload(environment);
    const char *old = at < 0 ? "" : environment[at] + strlen(PRELOAD);
    if (!environment || !can_be_loaded() || strstr(old, library) || !may_lead_to_mono(path))
        return start_program(start, environment);
    size_t count = 0;
    while (environment[count])
        count++;
    char **entries = alloca((count + 2) * sizeof *entries);
    char *preload = alloca(sizeof PRELOAD ":" + strlen(old) + strlen(library));
    stpcpy(stpcpy(stpcpy(stpcpy(preload, PRELOAD), old), at < 0 ? "" : ":"), library);
    memcpy(entries, environment, count * sizeof *entries);
    entries[count] = entries[count + 1] = NULL;
    entries[at < 0 ? count : (size_t)at] = preload;
    return start_program(start, entries);
}

/* Shells use this one, and so does Mono. */
HOOK int execve(const char *path, char *const arguments[], char *const environment[])
{
    const struct start start = {next_execve ? next_execve : NEXT(execve), path,
                                .arguments = arguments};
    return start_with_library(start, path, environment);
}

/* make uses this one. */
HOOK int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const arguments[],
                     char *const environment[])
{
    return start_with_library((struct start){NULL, path, arguments, pid, actions, attributes}, path,
                              environment);
}

/* The file that execvp would run, or "". */
static const char *search_path(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return name;
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        const size_t length = strcspn(folders, ":");
        if (length + strlen(name) + sizeof "./" <= PATH_MAX) {
            stpcpy(stpcpy(mempcpy(path, folders, length), length ? "/" : "./"), name);
            if (access(path, X_OK) == 0)
                return path;
        }
        if (!*(folders += length))
            return "";
    }
}

static int start_from_path(const char *name, char *const arguments[], char *const environment[])
{
    char path[PATH_MAX];
    const struct start start = {next_execvpe ? next_execvpe : NEXT(execvpe), name,
                                .arguments = arguments};
    return start_with_library(start, search_path(name, path), environment);
}

HOOK int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return start_from_path(name, arguments, environment);
}

/* Wrappers use this one. */
HOOK int execvp(const char *name, char *const arguments[])
{
    return start_from_path(name, arguments, environ);
}
