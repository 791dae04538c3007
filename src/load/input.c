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
#include "load/read_ahead.h"

/* Small enough to stay in the cache between the read and its decoding. */
enum { READ_SIZE = 256 * 1024, TAIL_SIZE = 256 };

struct input {
    char *name;
    int fd;
    struct stat status;
    bool follow, at_end_of_file, compression_known;
    const char *fault;
    uint64_t file_offset, offset;
    uint8_t tail[TAIL_SIZE]; /* ends with the last bytes that were read */
    bool is_rewritten;

    struct bytes unread; /* in the chunk if there is one, and otherwise at the buffer's end */
    ARRAY(uint8_t) buffer;
    struct read_ahead *ahead;
    struct chunk *chunk;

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
    read_ahead_stop(input->ahead);
    chunk_release(input->chunk);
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
            (struct bytes){input->packed_buffer, read_file(input, input->packed_buffer, READ_SIZE)};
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
        input->packed_buffer =
            memcpy(allocate(MAXIMUM(head.size, READ_SIZE)), head.data, head.size);
        input->packed = (struct bytes){input->packed_buffer, head.size};
        input->buffer.count = 0;
    }
}

/* Returns the room after them. */
static uint8_t *move_unread_to_buffer(struct input *input, size_t room)
{
    if (input->chunk)
        ARRAY_RESERVE(input->buffer, input->unread.size);
    if (input->unread.size && input->unread.data != input->buffer.items)
        memmove(input->buffer.items, input->unread.data, input->unread.size);
    chunk_release(input->chunk);
    input->chunk = NULL;
    input->buffer.count = input->unread.size;
    ARRAY_RESERVE(input->buffer, input->buffer.count + room);
    return input->buffer.items + input->buffer.count;
}

static bool fill_from_chunk(struct input *input)
{
    struct chunk *chunk = input->ahead ? read_ahead_take(input->ahead) : NULL;
    if (!chunk) {
        input_stop_reading_ahead(input);
        return false;
    }
    uint8_t *bytes = chunk->bytes + CHUNK_MARGIN;
    keep_tail(input, bytes, CHUNK_SIZE);
    input->file_offset += CHUNK_SIZE;
    if (input->unread.size <= CHUNK_MARGIN) {
        input->unread.data =
            memcpy(bytes - input->unread.size, input->unread.data, input->unread.size);
        read_ahead_give_back(input->ahead, input->chunk);
        input->chunk = chunk;
    } else {
        memcpy(move_unread_to_buffer(input, CHUNK_SIZE), bytes, CHUNK_SIZE);
        input->unread.data = input->buffer.items;
        chunk_release(chunk);
    }
    input->unread.size += CHUNK_SIZE;
    return true;
}

static bool fill(struct input *input)
{
    if (fill_from_chunk(input))
        return true;
    uint8_t *out = move_unread_to_buffer(input, READ_SIZE);
    const size_t got = (input->inflater ? read_packed : read_file)(input, out, READ_SIZE);
    input->buffer.count += got;
    if (!input->compression_known)
        learn_compression(input);
    input->unread = (struct bytes){input->buffer.items, input->buffer.count};
    return got;
}

struct bytes input_peek(struct input *input, size_t wanted)
{
    wanted = MINIMUM(wanted, LARGEST_PEEK);
    while ((input->unread.size < wanted || !input->compression_known) && !input->fault &&
           fill(input))
        continue;
    if (!input->compression_known && !input_ended(input))
        return (struct bytes){input->unread.data, 0};
    return input->unread;
}

void input_skip(struct input *input, size_t count)
{
    input->unread.data += count;
    input->unread.size -= count;
    input->offset += count;
}

void input_read_ahead(struct input *input, const struct chunk_scanner *scanner)
{
    if (is_regular(input) && input->compression_known && !input->inflater)
        input->ahead =
            read_ahead_start(input->fd, input->file_offset, (uint64_t)input->status.st_size,
                             scanner ? *scanner : (struct chunk_scanner){0});
}

void input_stop_reading_ahead(struct input *input)
{
    read_ahead_stop(input->ahead);
    input->ahead = NULL;
}

struct chunk *input_chunk(const struct input *input)
{
    return input->chunk;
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
