/* launchers.h - the programs that run others. proftui looks past them for a runtime, and its
 * library follows them to a Mono. */
#ifndef PROFTUI_MONO_AGENT_LAUNCHERS_H
#define PROFTUI_MONO_AGENT_LAUNCHERS_H

#include <stdbool.h>
#include <string.h>

/* `names` has a space before and after each. */
static inline bool is_named_in(const char *names, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (const char *at = names; *name && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

static inline bool is_shell(const char *path)
{
    return is_named_in(" sh bash dash zsh ksh ash ", path);
}

/* It runs a program that a later word names. */
static inline bool is_wrapper(const char *path)
{
    return is_named_in(" env nice nohup timeout time taskset stdbuf numactl setsid chrt setpriv "
                       "ionice mpiexec mpirun srun xargs flock xvfb-run unshare prlimit setarch ",
                       path);
}

static inline bool is_make(const char *path)
{
    return is_named_in(" make gmake ", path);
}

static inline bool is_mono(const char *path)
{
    return is_named_in(" mono mono-sgen mono-boehm mono32 mono64 ", path);
}

#endif
