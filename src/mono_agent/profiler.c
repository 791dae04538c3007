/* What no option of Mono can do: write each name in its perf map at once, keep its log profiler off
 * the network, and have that profiler hand over its samples while the program runs. The hooks pass
 * every other caller straight on. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "mono_agent/annotations.h"
#include "mono_agent/hook.h"
#include "mono_agent/methods.h"
#include "mono_agent/mono_api.h"
#include "mono_agent/protocol.h"

enum { FLUSH_INTERVAL_MS = 100, LONGEST_NAME = 64, LONGEST_OPTIONS = 256 };

static char folder[PATH_MAX]; /* empty unless proftui follows the logs */
static int own_log = -1;      /* the one that we asked for */
static _Atomic uintptr_t profiler_start, profiler_end;

/* ---- Who is calling ---- */

static int find_profiler(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!strstr(object->dlpi_name, "libmono-profiler-log."))
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            profiler_start = object->dlpi_addr + segment->p_vaddr;
            profiler_end = profiler_start + segment->p_memsz;
        }
    }
    return 1;
}

static bool is_in_profiler(const void *address)
{
    return (uintptr_t)address < profiler_end && (uintptr_t)address >= profiler_start;
}

/* For the first calls that it makes. */
static bool is_in_new_profiler(const void *address)
{
    if (!profiler_end)
        dl_iterate_phdr(find_profiler, NULL);
    return is_in_profiler(address);
}

/* ---- Files ---- */

static bool own_path(char *path, size_t size, const char *parent, const char *ending)
{
    return (size_t)snprintf(path, size, "%s/%d%s", parent, getpid(), ending) < size;
}

static bool has_users_log(char *const *arguments)
{
    for (; *arguments; arguments++)
        if (strncmp(*arguments, MONO_LOG_OPTION, strlen(MONO_LOG_OPTION)) == 0)
            return true;
    const char *options = getenv("MONO_ENV_OPTIONS");
    return options && strstr(options, MONO_LOG_OPTION);
}

/* An option in the environment would also reach a Mono that does not load this library, and that
 * one would listen on TCP. So the library starts the log profiler itself. */
__attribute__((constructor)) static void start_log(int count, char **arguments)
{
    (void)count;
    const char *place = getenv(MONO_FOLDER_VARIABLE), *events = getenv(MONO_LOG_VARIABLE);
    if (!mono_profiler_load || !place || strlen(place) >= sizeof folder)
        return;
    memcpy(folder, place, strlen(place) + 1);
    char path[PATH_MAX], options[LONGEST_OPTIONS];
    if (!events || has_users_log(arguments) ||
        !own_path(path, sizeof path, folder, MONO_LOG_ENDING))
        return;
    own_log = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | O_LARGEFILE, 0600);
    if (own_log < 0)
        return;
    snprintf(options, sizeof options, "log:%.200s,output=#%d", events, own_log);
    mono_profiler_load(options);
    start_annotations(events);
}

static void link_users_log(const char *name)
{
    char real[PATH_MAX], link[PATH_MAX];
    if (realpath(name, real) && own_path(link, sizeof link, folder, MONO_LOG_ENDING))
        (void)!symlink(real, link);
}

static FILE *opened(FILE *file, const char *name, const char *mode, const void *caller)
{
    if (!file || *mode != 'w' || !mono_profiler_load)
        return file;
    char map[LONGEST_NAME];
    snprintf(map, sizeof map, "/tmp/perf-%d.map", getpid());
    if (strcmp(name, map) == 0) {
        /* The latest names would otherwise wait for a normal exit. */
        setvbuf(file, NULL, _IOLBF, 0);
        if (!*folder)
            start_method_map();
    } else if (*folder && is_in_new_profiler(caller)) {
        link_users_log(name);
    }
    return file;
}

HOOK FILE *fopen(const char *name, const char *mode)
{
    return opened(NEXT(fopen)(name, mode), name, mode, CALLER);
}

HOOK FILE *fopen64(const char *name, const char *mode)
{
    return opened(NEXT(fopen64)(name, mode), name, mode, CALLER);
}

/* ---- The profiler's server, which exits if one of these three fails ---- */

HOOK int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    return is_in_new_profiler(CALLER) ? 0 : NEXT(bind)(fd, address, size);
}

/* A socket's address is short, so it goes through a descriptor of the folder. */
static int listen_in_folder(void)
{
    const int place = open(folder, O_PATH | O_CLOEXEC);
    if (place < 0)
        return -1;
    char parent[LONGEST_NAME];
    snprintf(parent, sizeof parent, "/proc/self/fd/%d", place);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    own_path(address.sun_path, sizeof address.sun_path, parent, MONO_SOCKET_ENDING);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (NEXT(bind)(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
                    NEXT(listen)(fd, SOMAXCONN) != 0)) {
        close(fd);
        fd = -1;
    }
    close(place);
    return fd;
}

HOOK int listen(int fd, int backlog)
{
    if (!is_in_profiler(CALLER))
        return NEXT(listen)(fd, backlog);
    int server = listen_in_folder();
    /* The profiler only waits for it to be readable, which this never is. */
    if (server < 0)
        server = eventfd(0, EFD_CLOEXEC);
    const int result = dup3(server, fd, O_CLOEXEC);
    close(server);
    return result < 0 ? -1 : 0;
}

HOOK int getsockname(int fd, __SOCKADDR_ARG address, socklen_t *size)
{
    if (!is_in_profiler(CALLER))
        return NEXT(getsockname)(fd, address, size);
    memset(address.__sockaddr__, 0, *size);
    return 0;
}

/* ---- Samples ---- */

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A Mono that outlives proftui would fill the disk with a file that has no name. */
static void discard_log_if_abandoned(void)
{
    if (own_log < 0 || access(folder, F_OK) == 0 || errno != ENOENT)
        return;
    const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup3(sink, own_log, O_CLOEXEC);
    close(sink);
    own_log = -1;
}

/* One thread of the profiler waits here for samples, a second at most. It writes those that it has
 * only when it has thousands, or when the wait times out. */
HOOK int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    static int64_t next_flush;
    if (!*folder || !is_in_profiler(CALLER) || milliseconds_now() < next_flush)
        return NEXT(sem_timedwait)(semaphore, deadline);
    next_flush = milliseconds_now() + FLUSH_INTERVAL_MS;
    discard_log_if_abandoned();
    errno = ETIMEDOUT;
    return -1;
}

static __typeof__(pthread_kill) *next_kill;

/* Not at the first call, which may come while other threads are stopped and hold locks. */
__attribute__((constructor)) static void find_next_kill(void)
{
    next_kill = NEXT(pthread_kill);
}

static bool is_sampling_thread(void)
{
    char name[LONGEST_NAME] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "Profiler Sample") == 0;
}

/* As it exits, Mono walks the stack of each background thread, and aborts if a sample interrupts
 * such a walk. So sampling ends where the exit begins. */
HOOK int pthread_kill(pthread_t thread, int number)
{
    if (*folder && mono_runtime_is_shutting_down && mono_runtime_is_shutting_down() &&
        is_sampling_thread())
        return 0;
    return (next_kill ? next_kill : NEXT(pthread_kill))(thread, number);
}
