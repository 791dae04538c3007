#include "live/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/figures.h"

enum { PIPE_SIZE = 1 << 20 };

struct transcript {
    int ends[2], stop_fd;
    pthread_t thread;
    pthread_mutex_t lock; /* over the rest */
    uint64_t size;
    char bytes[2 * TRANSCRIPT_PART]; /* the start, then a ring */
};

static size_t place_of(uint64_t offset)
{
    return offset < TRANSCRIPT_PART ? (size_t)offset : TRANSCRIPT_PART + offset % TRANSCRIPT_PART;
}

static bool take_more(struct transcript *transcript)
{
    pthread_mutex_lock(&transcript->lock);
    const size_t at = place_of(transcript->size);
    const ssize_t got =
        read(transcript->ends[0], transcript->bytes + at, sizeof transcript->bytes - at);
    transcript->size += (uint64_t)MAXIMUM(got, 0);
    pthread_mutex_unlock(&transcript->lock);
    return got > 0;
}

static void *transcribe(void *argument)
{
    struct transcript *transcript = argument;
    struct pollfd sources[] = {{transcript->ends[0], POLLIN, 0}, {transcript->stop_fd, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) <= 0 || !sources[1].revents)
        take_more(transcript);
    /* What is left may go round the ring's end. */
    take_more(transcript);
    take_more(transcript);
    return NULL;
}

struct transcript *transcript_open(int *fd, struct error *error)
{
    struct transcript *transcript = allocate_zeroed(1, sizeof *transcript);
    pthread_mutex_init(&transcript->lock, NULL);
    if (pipe2(transcript->ends, O_CLOEXEC) != 0 ||
        fcntl(transcript->ends[0], F_SETFL, O_NONBLOCK) != 0 ||
        (transcript->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0 ||
        (errno = pthread_create(&transcript->thread, NULL, transcribe, transcript))) {
        fail(error,
             "cannot take the command's output: %s. Check the limits that `ulimit -a` shows.",
             strerror(errno));
        free(transcript);
        return NULL;
    }
    /* For while we are stopped. */
    fcntl(transcript->ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    *fd = transcript->ends[1];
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

uint64_t transcript_end(struct transcript *transcript, size_t most, struct text *end)
{
    pthread_mutex_lock(&transcript->lock);
    const uint64_t size = transcript->size;
    add_range(transcript, size - MINIMUM(size, most), size, end);
    pthread_mutex_unlock(&transcript->lock);
    return size;
}

uint64_t transcript_close(struct transcript *transcript, struct text *kept)
{
    eventfd_write(transcript->stop_fd, 1);
    pthread_join(transcript->thread, NULL);
    const uint64_t size = transcript->size;
    const uint64_t left_out = size - MINIMUM(size, sizeof transcript->bytes);
    add_range(transcript, 0, MINIMUM(size, TRANSCRIPT_PART), kept);
    if (left_out)
        text_format(kept, "\n---- %s are left out ----\n", figure_bytes(left_out).text);
    add_range(transcript, TRANSCRIPT_PART + left_out, size, kept);
    close(transcript->ends[0]);
    close(transcript->ends[1]);
    close(transcript->stop_fd);
    free(transcript);
    return size;
}
