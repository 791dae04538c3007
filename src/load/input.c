#include "load/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"
#include "load/inflater.h"

/* Small enough to stay in the cache between the read and its decoding. */
enum { CHUNK = 256 * 1024, TAIL_SIZE = 256 };

struct input {
    char *name;
    int fd;
    struct stat status;
    bool follow, at_end_of_file, compression_known;
    const char *fault;
    uint64_t file_offset, offset;
    uint8_t tail[TAIL_SIZE]; /* ends with the last bytes that were read */
    bool is_rewritten;

    ARRAY(uint8_t) buffer;
    size_t start; /* of the unread bytes */

    struct inflater *inflater;
    uint8_t *packed_buffer;
    struct bytes packed;
    struct input *scout; /* a second pass over a compressed file, for input_read_at */
};

struct input *input_from_fd(int fd, const char *name)
{
    struct input *input = allocate_zeroed(1, sizeof *input);
    input->name = copy_string(name);
    input->fd = fd;
    fstat(fd, &input->status);
    return input;
}

struct input *input_open(const char *path, struct error *error)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    const int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0)
        return input_from_fd(fd, is_stdin ? STANDARD_INPUT_NAME : path);
    const char *remedy = "Check the path";
    if (errno == ENOENT && strcmp(base_name(path), "gmon.out") == 0)
        remedy = "A program writes it when it was compiled and linked with -pg, and exits "
                 "normally. If it is still running, use --wait";
    else if (errno == ENOENT)
        remedy = "Check the path, or use --wait if it is still to be written";
    else if (errno == EACCES)
        remedy = "Ask its owner for read access (chmod a+r), or run as that user";
    fail(error, "%s: %s. %s.", path, strerror(errno), remedy);
    return NULL;
}

static void release(struct input *input)
{
    if (!input)
        return;
    close(input->fd);
    inflater_free(input->inflater);
    free(input->packed_buffer);
    ARRAY_FREE(input->buffer);
    free(input->name);
    free(input);
}

void input_close(struct input *input)
{
    if (input)
        release(input->scout);
    release(input);
}

static bool is_regular(const struct input *input)
{
    return S_ISREG(input->status.st_mode);
}

bool input_is_rewritten(const struct input *input)
{
    uint8_t now[TAIL_SIZE];
    const size_t size = (size_t)MINIMUM(input->file_offset, TAIL_SIZE);
    return input->is_rewritten ||
           (is_regular(input) &&
            (pread(input->fd, now, size, (off_t)(input->file_offset - size)) != (ssize_t)size ||
             memcmp(now, input->tail + TAIL_SIZE - size, size) != 0));
}

static void keep_tail(struct input *input, const uint8_t *bytes, size_t size)
{
    /* Asked after the read, so that no rewrite can slip in between two. */
    input->is_rewritten = input->follow && input_is_rewritten(input);
    const size_t kept = MINIMUM(size, TAIL_SIZE);
    memmove(input->tail, input->tail + kept, TAIL_SIZE - kept);
    memcpy(input->tail + TAIL_SIZE - kept, bytes + size - kept, kept);
}

static size_t read_file(struct input *input, uint8_t *out, size_t room)
{
    /* Standard input is shared with other processes, so it must not be made non-blocking. */
    if (!is_regular(input) && poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, 0) <= 0)
        return 0;
    const ssize_t got = is_regular(input) ? pread(input->fd, out, room, (off_t)input->file_offset)
                                          : read(input->fd, out, room);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        input->fault = "reading it failed";
    input->at_end_of_file = got == 0;
    if (got > 0)
        keep_tail(input, out, (size_t)got);
    input->file_offset += (uint64_t)MAXIMUM(got, 0);
    return (size_t)MAXIMUM(got, 0);
}

static size_t read_packed(struct input *input, uint8_t *out, size_t room)
{
    for (;;) {
        const size_t made = inflater_run(input->inflater, &input->packed, out, room, &input->fault);
        if (made || input->fault)
            return made;
        if (input->packed.size)
            continue;
        input->packed =
            (struct bytes){input->packed_buffer, read_file(input, input->packed_buffer, CHUNK)};
        if (!input->packed.size)
            return 0;
    }
}

static void learn_compression(struct input *input)
{
    const struct bytes head = {input->buffer.items, input->buffer.count};
    input->compression_known = head.size >= COMPRESSION_MAGIC_SIZE;
    input->inflater = inflater_for(head);
    if (input->inflater) {
        input->packed_buffer = memcpy(allocate(MAXIMUM(head.size, CHUNK)), head.data, head.size);
        input->packed = (struct bytes){input->packed_buffer, head.size};
        input->buffer.count = 0;
    }
}

static bool fill(struct input *input)
{
    if (input->start) {
        input->buffer.count -= input->start;
        memmove(input->buffer.items, input->buffer.items + input->start, input->buffer.count);
        input->start = 0;
    }
    ARRAY_RESERVE(input->buffer, input->buffer.count + CHUNK);
    uint8_t *out = input->buffer.items + input->buffer.count;
    const size_t got = (input->inflater ? read_packed : read_file)(input, out, CHUNK);
    input->buffer.count += got;
    if (!input->compression_known)
        learn_compression(input);
    return got;
}

struct bytes input_peek(struct input *input, size_t wanted)
{
    wanted = MINIMUM(wanted, LARGEST_PEEK);
    while ((input->buffer.count - input->start < wanted || !input->compression_known) &&
           !input->fault && fill(input))
        continue;
    if (!input->compression_known && !input_ended(input))
        return (struct bytes){input->buffer.items, 0};
    return (struct bytes){input->buffer.items + input->start, input->buffer.count - input->start};
}

void input_skip(struct input *input, size_t count)
{
    input->start += count;
    input->offset += count;
}

uint64_t input_offset(const struct input *input)
{
    return input->offset;
}

bool input_ended(const struct input *input)
{
    return input->fault || (input->at_end_of_file && !(input->follow && is_regular(input)));
}

const char *input_fault(const struct input *input)
{
    if (!input->fault && input->inflater && input_ended(input) &&
        !inflater_is_complete(input->inflater))
        return "its compressed data ends early";
    return input->fault;
}

static size_t scout_read(struct input *input, uint64_t offset, uint8_t *out, size_t size)
{
    if (!input->scout || input->scout->offset > offset) {
        release(input->scout);
        input->scout = input_from_fd(fcntl(input->fd, F_DUPFD_CLOEXEC, 0), input->name);
    }
    struct input *scout = input->scout;
    for (size_t shown; scout->offset < offset;) {
        if (!(shown = input_peek(scout, 1).size))
            return 0;
        input_skip(scout, (size_t)MINIMUM(shown, offset - scout->offset));
    }
    const struct bytes bytes = input_peek(scout, size);
    size = MINIMUM(size, bytes.size);
    memcpy(out, bytes.data, size);
    return size;
}

size_t input_read_at(struct input *input, uint64_t offset, void *out, size_t size)
{
    if (!is_regular(input) || offset > INT64_MAX)
        return 0;
    if (input->inflater)
        return scout_read(input, offset, out, size);
    const ssize_t got = pread(input->fd, out, size, (off_t)offset);
    return (size_t)MAXIMUM(got, 0);
}

void input_follow(struct input *input, bool follow)
{
    input->follow = follow;
}

bool input_disk_is_full(const struct input *input)
{
    struct statvfs disk;
    return is_regular(input) && fstatvfs(input->fd, &disk) == 0 && disk.f_blocks &&
           !disk.f_bavail && !(disk.f_flag & ST_RDONLY);
}

const char *input_name(const struct input *input)
{
    return input->name;
}

const struct stat *input_status(const struct input *input)
{
    return &input->status;
}

int input_fd(const struct input *input)
{
    return input->fd;
}

uint64_t input_file_offset(const struct input *input)
{
    return input->file_offset;
}
