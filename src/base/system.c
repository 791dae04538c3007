#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/cancel.h"

enum { MOST_MESSAGE_BYTES = 64 * 1024, CANCEL_CHECK_MS = 10 };

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanoseconds(now);
}

uint64_t own_thread_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return nanoseconds(used);
}

uint64_t thread_time(void)
{
    struct tms children;
    times(&children);
    return own_thread_time() + (uint64_t)(children.tms_cutime + children.tms_cstime) *
                                   (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t modified_time(const struct stat *status)
{
    return nanoseconds(status->st_mtim);
}

int open_regular(const char *path, struct stat *status)
{
    struct stat unused;
    status = status ? status : &unused;
    if (stat(path, status) != 0)
        return -1;
    /* Checked twice: opening a device can have effects, and the path can change in between. */
    if (S_ISREG(status->st_mode)) {
        const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
            return fd;
        close(fd);
    }
    errno = S_ISDIR(status->st_mode) ? EISDIR : ENOTSUP;
    return -1;
}

static ssize_t read_unless_cancelled(int fd, void *data, size_t size)
{
    while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, CANCEL_CHECK_MS) <= 0 && !is_cancelled())
        continue;
    errno = ECANCELED;
    return is_cancelled() ? -1 : read(fd, data, size);
}

/* Closes `fd`. */
static bool drain(int fd, ssize_t (*take)(int, void *, size_t), size_t limit, struct text *content)
{
    char chunk[64 * 1024];
    ssize_t got = 0;
    while (content->length <= limit &&
           ((got = take(fd, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR)))
        text_add_n(content, chunk, got > 0 ? (size_t)got : 0);
    const int failure = content->length > limit ? EFBIG : got < 0 ? errno : 0;
    close(fd);
    errno = failure;
    return !failure;
}

bool read_regular(const char *path, size_t limit, struct text *content)
{
    const int fd = open_regular(path, NULL);
    return fd >= 0 && drain(fd, read, limit, content);
}

enum writers writers_of(int fd)
{
    /* A read lease is refused while there is a writer. One that comes in the instant for which we
     * hold it causes a signal, so that is made a harmless one. */
    fcntl(fd, F_SETSIG, SIGURG);
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? SOME_WRITER : WRITERS_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return NO_WRITER;
}

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return copy_string(".");
    return copy_string_n(path, slash == path ? 1 : (size_t)(slash - path));
}

bool make_folders(const char *folder, mode_t mode)
{
    char *path = format_string("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, mode);
        *slash = '/';
    }
    const bool is_usable = access(path, W_OK | X_OK) == 0;
    free(path);
    return is_usable;
}

static int spawn(pid_t *child, const char *const *arguments, int output_fd, int messages_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages_fd, STDERR_FILENO);

    /* The worker blocks every signal, and the child must not inherit that. */
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    const int failure =
        posix_spawnp(child, arguments[0], &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int run_program(const char *const *arguments, size_t limit, struct text *output,
                struct text *messages)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    const int messages_fd = memfd_create("messages", MFD_CLOEXEC);
    pid_t child;
    int failure = spawn(&child, arguments, ends[1], messages_fd), status = 0;
    const bool started = !failure;
    close(ends[1]);
    if (!drain(ends[0], read_unless_cancelled, limit, output) && started) {
        failure = errno;
        kill(child, SIGKILL);
    }
    while (started && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (messages && lseek(messages_fd, 0, SEEK_SET) == 0)
        drain(messages_fd, read, MOST_MESSAGE_BYTES, messages);
    else
        close(messages_fd);
    errno = failure ? failure : EINTR;
    return !failure && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
