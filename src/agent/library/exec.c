/* exec.c - hooks that carry the agent into the next program, if the dynamic linker will load it
 * there. Any other program gets its environment untouched. They may run after a vfork. */
#include "agent/library/exec.h"

#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/library/channel.h"
#include "agent/shared/environment.h"

#define DESCRIPTORS "/proc/self/fd/"

enum { LONGEST_PATH = 1024 };

/* As of our start. Once proftui has gone, its path may come to name another file. */
static struct stat library_status;

/* Not in agent_start, which malloc may call from within setenv. */
__attribute__((constructor)) static void restore_environment(void)
{
    agent_start();
    if (!agent.setting)
        return;
    environment_remove_agent(environ, agent.setting);
    if (!agent.has_left)
        KERNEL(SYS_newfstatat, AT_FDCWD, setting_library(agent.setting), &library_status);
}

static bool may_access(const char *path, int mode)
{
    return agent_may_call() && KERNEL(SYS_faccessat, AT_FDCWD, path, mode) == 0;
}

/* The file that execvp would run, or "". */
static const char *search_path(const char *name, char path[LONGEST_PATH])
{
    if (strchr(name, '/'))
        return name;
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        const size_t length = strcspn(folders, ":");
        if (length + strlen(name) + sizeof "./" <= LONGEST_PATH) {
            memcpy(path, folders, length);
            stpcpy(stpcpy(path + length, length ? "/" : "./"), name);
            if (may_access(path, X_OK))
                return path;
        }
        if (!*(folders += length))
            return "";
    }
}

/* The file that execveat would run, or "". */
static const char *path_at(int fd, const char *name, char path[LONGEST_PATH])
{
    if (fd == AT_FDCWD || *name == '/')
        return name;
    if (fd < 0 || strlen(name) + sizeof DESCRIPTORS "2147483647/" > LONGEST_PATH)
        return "";
    char *end = stpcpy(path, DESCRIPTORS);
    for (int unit = 1000000000; unit; unit /= 10)
        if (fd >= unit || unit == 1)
            *end++ = (char)('0' + fd / unit % 10);
    stpcpy(stpcpy(end, *name ? "/" : ""), name);
    return path;
}

/* proftui clears the file's execute bits some time before it removes it. faccessat leaves out the
 * capabilities that the exec will drop, but only opening asks every security module. */
static bool can_load_library(void)
{
    const char *path = setting_library(agent.setting);
    struct stat status = {0};
    if (!may_access(path, R_OK | X_OK) || KERNEL(SYS_newfstatat, AT_FDCWD, path, &status) < 0 ||
        status.st_ino != library_status.st_ino ||
        status.st_ctim.tv_sec != library_status.st_ctim.tv_sec ||
        status.st_ctim.tv_nsec != library_status.st_ctim.tv_nsec)
        return false;
    const long fd = KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && KERNEL(SYS_close, fd) == 0;
}

bool exec_takes_agent(const char *path, char *const *environment)
{
    agent_start();
    if (!agent.setting || !environment_takes_agent(environment))
        return false;
    const enum obstacle obstacle = can_load_library() ? obstacle_of(path) : OBSTACLE_UNREACHABLE;
    if (obstacle && may_access(path, X_OK))
        channel_send_obstacle(obstacle, path);
    return !obstacle;
}

/* A macro, since the new environment lives in its caller's frame. */
#define PREPARE(path, environment)                                                           \
    do {                                                                                     \
        (environment) = environment_before_popen(environment);                               \
        if (exec_takes_agent(path, environment)) {                                           \
            const size_t room = environment_room(environment, agent.setting);                \
            (environment) = environment_add_agent(environment, agent.setting, alloca(room)); \
        }                                                                                    \
    } while (0)

HOOK int execve(const char *path, char *const arguments[], char *const environment[])
{
    PREPARE(path, environment);
    /* Shells try each folder of PATH in turn. */
    if (may_access(path, X_OK))
        agent_flush();
    return NEXT(execve)(path, arguments, environment);
}

HOOK int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    char path[LONGEST_PATH];
    PREPARE(search_path(name, path), environment);
    agent_flush();
    return NEXT(execvpe)(name, arguments, environment);
}

HOOK int fexecve(int fd, char *const arguments[], char *const environment[])
{
    char path[LONGEST_PATH];
    PREPARE(path_at(fd, "", path), environment);
    agent_flush();
    return NEXT(fexecve)(fd, arguments, environment);
}

HOOK int execveat(int fd, const char *name, char *const arguments[], char *const environment[],
                  int flags)
{
    char path[LONGEST_PATH];
    PREPARE(path_at(fd, name, path), environment);
    agent_flush();
    return (int)syscall(SYS_execveat, fd, name, arguments, environment, flags);
}

HOOK int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const arguments[],
                     char *const environment[])
{
    PREPARE(path, environment);
    return NEXT(posix_spawn)(pid, path, actions, attributes, arguments, environment);
}

HOOK int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes, char *const arguments[],
                      char *const environment[])
{
    char path[LONGEST_PATH];
    PREPARE(search_path(name, path), environment);
    return NEXT(posix_spawnp)(pid, name, actions, attributes, arguments, environment);
}

/* ---- Inside libc, these do not go through the hooks above ---- */

HOOK int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

HOOK int execvp(const char *name, char *const arguments[])
{
    return execvpe(name, arguments, environ);
}

typedef int exec_function(const char *, char *const[], char *const[]);

static int exec_list(exec_function *exec, const char *path, const char *first, va_list list,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, list);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(list, char *);
    return exec(path, arguments, has_environment ? va_arg(list, char *const *) : environ);
}

#define LIST_HOOK(name, exec, has_environment)                                  \
    HOOK int name(const char *path, const char *first, ...)                     \
    {                                                                           \
        va_list list;                                                           \
        va_start(list, first);                                                  \
        const int result = exec_list(exec, path, first, list, has_environment); \
        va_end(list);                                                           \
        return result;                                                          \
    }

LIST_HOOK(execl, execve, false)
LIST_HOOK(execle, execve, true)
LIST_HOOK(execlp, execvpe, false)
