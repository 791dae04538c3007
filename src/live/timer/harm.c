#include "live/timer/harm.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"

/* gVisor gives this as its build, whichever release it claims to be. */
#define GVISOR_BUILD "#1 SMP Sun Jan 10 15:06:54 PST 2016"

static bool is_at_least(const char *release, long major, long minor)
{
    char *rest;
    const long first = strtol(release, &rest, 10);
    return first > major || (first == major && *rest == '.' && strtol(rest + 1, NULL, 10) >= minor);
}

/* With this option a CPU timer fires as its thread returns to user code. Without it, it fires in
 * the tick, which can come as the thread is about to wait. Distributions add it to old kernels. */
static bool fires_in_user_code(const struct utsname *system, const char *config)
{
    if (config)
        return strstr(config, "\nCONFIG_POSIX_CPU_TIMERS_TASK_WORK=y");
    return strcmp(system->machine, "aarch64") == 0 ? is_at_least(system->release, 6, 1)
                                                   : is_at_least(system->release, 5, 10);
}

const char *timer_harm_on(const struct utsname *system, const char *config)
{
    if (strcmp(system->version, GVISOR_BUILD) == 0 || strstr(system->release, "gvisor"))
        return "under gVisor its signal can interrupt a wait, or kill a process that calls exec";
    if (!fires_in_user_code(system, config))
        return "on this kernel its signal can make a wait fail with EINTR (it cannot from Linux "
               "5.10 on x86-64, or 6.1 on AArch64)";
    return NULL;
}

const char *timer_harm(void)
{
    enum { LARGEST_CONFIG = 4 << 20 };
    struct utsname system = {0};
    uname(&system);
    struct text config = {0};
    char *path = format_string("/boot/config-%s", system.release);
    const char *harm =
        timer_harm_on(&system, read_regular(path, LARGEST_CONFIG, &config) ? config.data : NULL);
    free(path);
    text_free(&config);
    return harm;
}
