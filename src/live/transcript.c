#include "live/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/figures.h"

/* The reading process's descriptors. */
enum { PIPE_FD = 0, CONTROL_FD = 2 };

/* Shared with the reading process. */
struct transcript {
    int write_fd, control_fd; /* ours */
    _Atomic uint64_t size;
    char bytes[2 * TRANSCRIPT_PART]; /* the start, then a ring */
};

static size_t place_of(uint64_t offset)
{
    return offset < TRANSCRIPT_PART ? (size_t)offset : TRANSCRIPT_PART + offset % TRANSCRIPT_PART;
}

static void keep_waiting_bytes(struct transcript *transcript)
{
    int waiting = 0;
    ioctl(PIPE_FD, FIONREAD, &waiting);
    for (ssize_t got = 1; waiting > 0 && got > 0; waiting -= (int)got) {
        const size_t at = place_of(transcript->size);
        got = read(PIPE_FD, transcript->bytes + at, sizeof transcript->bytes - at);
        transcript->size += (uint64_t)MAXIMUM(got, 0);
    }
}

/* Until the last writer has gone. A terminal that has hung up must not fail their writes. */
static void pass_output_on(void)
{
    char bytes[4096];
    for (ssize_t got; (got = read(PIPE_FD, bytes, sizeof bytes)) > 0;)
        if (write(STDOUT_FILENO, bytes, (size_t)got) < 0)
            close(STDOUT_FILENO);
}

static _Noreturn void become_reader(struct transcript *transcript, int pipe_fd, int control_fd)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    setsid();
    prctl(PR_SET_NAME, "proftui-output");
    dup2(pipe_fd, PIPE_FD);
    dup2(control_fd, CONTROL_FD);
    closefrom(CONTROL_FD + 1);
    struct pollfd sources[] = {{PIPE_FD, POLLIN, 0}, {CONTROL_FD, POLLIN, 0}};
    while (!sources[1].revents) {
        poll(sources, COUNT_OF(sources), -1);
        keep_waiting_bytes(transcript);
    }
    /* It answers transcript_finish, and then waits for transcript_close. */
    for (char byte; recv(CONTROL_FD, &byte, 1, 0) == 1;)
        send(CONTROL_FD, &byte, 1, MSG_NOSIGNAL);
    munmap(transcript, sizeof *transcript);
    pass_output_on();
    _exit(0);
}

/* It may outlive us, so it is not our child. */
static bool start_reader(struct transcript *transcript, int pipe_fd, int control_fd)
{
    const pid_t parent = fork();
    if (parent == 0) {
        const pid_t reader = fork();
        if (reader == 0)
            become_reader(transcript, pipe_fd, control_fd);
        _exit(reader < 0);
    }
    int status = 0;
    while (parent > 0 && waitpid(parent, &status, 0) < 0 && errno == EINTR)
        continue;
    errno = EAGAIN;
    return parent > 0 && status == 0;
}

struct transcript *transcript_open(int *fd, struct error *error)
{
    int ends[2], control[2];
    struct transcript *transcript =
        mmap(NULL, sizeof *transcript, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (transcript == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) != 0 ||
        !start_reader(transcript, ends[0], control[1])) {
        fail(error,
             "cannot take the command's output: %s. Check the limits that `ulimit -a` shows.",
             strerror(errno));
        return NULL;
    }
    close(ends[0]);
    close(control[1]);
    transcript->control_fd = control[0];
    *fd = transcript->write_fd = ends[1];
    return transcript;
}

static void add_range(const struct transcript *transcript, uint64_t from, uint64_t to,
                      struct text *text)
{
    while (from < to) {
        const size_t at = place_of(from);
        const size_t size = (size_t)MINIMUM(to - from, sizeof transcript->bytes - at);
        text_add_n(text, transcript->bytes + at, size);
        from += size;
    }
}

uint64_t transcript_end(const struct transcript *transcript, size_t most, struct text *end)
{
    const uint64_t size = transcript->size;
    add_range(transcript, size - MINIMUM(size, most), size, end);
    return size;
}

uint64_t transcript_finish(struct transcript *transcript, struct text *kept)
{
    char byte = 0;
    send(transcript->control_fd, &byte, 1, MSG_NOSIGNAL);
    while (recv(transcript->control_fd, &byte, 1, 0) < 0 && errno == EINTR)
        continue;
    const uint64_t size = transcript->size;
    const uint64_t left_out = size - MINIMUM(size, sizeof transcript->bytes);
    add_range(transcript, 0, MINIMUM(size, TRANSCRIPT_PART), kept);
    if (left_out)
        text_format(kept, "\n---- %s are left out ----\n", figure_bytes(left_out).text);
    add_range(transcript, TRANSCRIPT_PART + left_out, size, kept);
    return size;
}

void transcript_close(struct transcript *transcript)
{
    close(transcript->write_fd);
    close(transcript->control_fd);
    munmap(transcript, sizeof *transcript);
}
