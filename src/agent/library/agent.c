#include "agent/library/agent.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/library/channel.h"
#include "agent/library/python.h"
#include "agent/library/vdso.h"
#include "agent/shared/environment.h"

typedef void fork_handler(void);
/* glibc has the first, and links the second into each caller. musl has the second. */
__attribute__((weak)) int __register_atfork(fork_handler *, fork_handler *, fork_handler *, void *);
__attribute__((weak)) int pthread_atfork(fork_handler *, fork_handler *, fork_handler *);

struct agent agent;
any_function *_Atomic next_functions[HOOKED_COUNT];

any_function *next_function(enum hooked which)
{
#define HOOKED_NAME(name) #name,
    static const char *const names[] = {HOOKED_FUNCTIONS(HOOKED_NAME)};
    if (!next_functions[which])
        next_functions[which] = __extension__(any_function *) dlsym(RTLD_NEXT, names[which]);
    return next_functions[which];
}

void *map_memory(size_t size, long fd)
{
    const long address =
        KERNEL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
               fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED, fd);
    return address < 0 ? NULL : (void *)address;
}

bool agent_is_recording(void)
{
    return agent.pid && !channel_is_abandoned() && agent_may_call() &&
           agent.pid == KERNEL(SYS_getpid);
}

static void start_in_child(void)
{
    const long parent = agent.pid;
    agent.pid = parent && !channel_is_abandoned() && agent_may_call() && channel_open(parent)
                    ? KERNEL(SYS_getpid)
                    : 0;
    agent_job.start_in_child();
}

/* A copy, since programs overwrite their environment to set their title. */
static bool read_setting(void)
{
    static char copy[PATH_MAX];
    const char *setting = environment_setting(environ);
    if (!setting || strlen(setting) >= sizeof copy)
        return false;
    agent.setting = memcpy(copy, setting, strlen(setting) + 1);
    for (const char *digit = copy + JOB_PLACE + 1; *digit >= '0' && *digit <= '9'; digit++)
        agent.interval = agent.interval * 10 + (uint64_t)(*digit - '0');
    return true;
}

__attribute__((constructor)) void agent_start(void)
{
    static atomic_flag has_started;
    if (atomic_flag_test_and_set(&has_started))
        return;
    const int old_errno = errno;
    /* Now, since dlsym is not safe after a vfork or in a signal handler. Looking for what
     * a libc lacks would leave a message for the program's own dlerror. */
    for (enum hooked which = 0; which < HOOKED_COUNT; which++)
        if (which != HOOKED_thrd_create && (which != HOOKED___longjmp_chk || gnu_get_libc_version))
            next_function(which);
    vdso_find();
    if (read_setting() && channel_open(0)) {
        agent.pid = KERNEL(SYS_getpid);
        python_start();
        agent_job.start();
        if (__register_atfork)
            __register_atfork(NULL, NULL, start_in_child, NULL);
        else if (pthread_atfork)
            pthread_atfork(NULL, NULL, start_in_child);
    }
    errno = old_errno;
}

__attribute__((destructor)) void agent_flush(void)
{
    if (agent_is_recording())
        agent_job.flush();
}

HOOK void _exit(int status)
{
    agent_flush();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

HOOK void _Exit(int status)
{
    _exit(status);
}

/* dlopen has no hook, since it looks at its caller to choose where to search. */
HOOK int dlclose(void *library)
{
    return agent_job.unload(library);
}
