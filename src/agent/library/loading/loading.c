/* The agent of --trace. It records nothing. Once new code has been loaded, and before any of that
 * runs, it waits for proftui to set its breakpoints. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <unistd.h>

#include "agent/library/channel.h"

enum { WAIT_STEP_MS = 10, MOST_WAIT_STEPS = 500 };

/* musl has none. */
#pragma weak _r_debug

static uintptr_t known_objects;

/* It calls nothing, since any function may be the one that is counted. */
static uintptr_t hash_loaded_objects(void)
{
    uintptr_t hash = 1;
    for (const struct link_map *object = &_r_debug ? _r_debug.r_map : NULL; object;
         object = object->l_next)
        hash = hash * 31 + (uintptr_t)object->l_ld;
    return hash;
}

/* Ctrl-Z stops the viewer, but not the command that it has launched. */
static bool is_proftui_stopped(void)
{
    char path[] = "/proc/2147483647/stat", line[64] = "";
    char *start = path + sizeof "/proc/2147483647" - 1;
    for (uint32_t pid = (uint32_t)agent.interval; pid; pid /= 10)
        *--start = (char)('0' + pid % 10);
    for (size_t i = sizeof "/proc/" - 1; i-- > 0;)
        *--start = "/proc/"[i];
    const long fd = KERNEL(SYS_openat, AT_FDCWD, start, O_RDONLY | O_CLOEXEC);
    KERNEL(SYS_read, fd, line, sizeof line);
    KERNEL(SYS_close, fd);
    /* "PID (NAME) STATE ..." */
    size_t at = sizeof line - 1;
    while (at >= 2 && line[at - 2] != ')')
        at--;
    return line[at] == 'T';
}

static void await_breakpoints(void)
{
    const uintptr_t objects = hash_loaded_objects();
    if (objects == known_objects || !agent_is_recording())
        return;
    known_objects = objects;
    struct channel *channel = channel_header();
    channel->awaits_breakpoints = true;
    for (int step = 0; channel->awaits_breakpoints && !channel->is_abandoned; step++) {
        if (step && is_proftui_stopped())
            break;
        /* proftui has been killed, and must not hold the program up again. */
        if (step == MOST_WAIT_STEPS)
            channel->is_abandoned = true;
        else
            KERNEL(SYS_futex, &channel->awaits_breakpoints, FUTEX_WAIT, true,
                   &(struct timespec){.tv_nsec = WAIT_STEP_MS * 1000000L});
    }
    channel->awaits_breakpoints = false;
}

/* The start-up code of each library calls this, if it exists, before the library's constructors.
 * So dlopen needs no hook. */
HOOK void __gmon_start__(void);
HOOK void __gmon_start__(void)
{
    /* A library that does not need libc can start before it. */
    if (!environ)
        return;
    agent_start();
    await_breakpoints();
}

static void do_nothing(void)
{
}

static int unload(void *library)
{
    const int result = NEXT(dlclose)(library);
    known_objects = 0;
    return result;
}

const struct agent_job agent_job = {.start = await_breakpoints,
                                    .start_in_child = do_nothing,
                                    .flush = do_nothing,
                                    .stop = do_nothing,
                                    .unload = unload};
