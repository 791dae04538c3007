/* input.h - the bytes of a profile as a stream: a file or a pipe, plain, gzip, zstd or xz.
 *
 * Bytes are read, never mapped, so a file that shrinks is only a short read. Nothing blocks. */
#ifndef PROFTUI_INPUT_H
#define PROFTUI_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

/* The most that a loader may ask to see at once. */
enum { LARGEST_PEEK = 1 << 30 };

#define STANDARD_INPUT_NAME "standard input"

struct input;
struct chunk;
struct chunk_scanner;

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_start_with(struct bytes bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

/* "-" is standard input. NULL on failure. */
struct input *input_open(const char *path, struct error *error);
/* Takes over the descriptor. */
RETURNS_MEMORY struct input *input_from_fd(int fd, const char *name);
void input_close(struct input *input);

/* The unread bytes: at least `wanted`, unless there are no more for now, and often more. Memory
 * grows with the bytes that arrive, never with `wanted`. Good until the next peek. */
struct bytes input_peek(struct input *input, size_t wanted);
/* Passes bytes that a peek has shown. */
void input_skip(struct input *input, size_t count);
/* Of the first unread byte, after decompression. */
uint64_t input_offset(const struct input *input);
/* After a short peek: whether no more will ever come. Otherwise wait, and peek again. */
bool input_ended(const struct input *input);
/* Why the bytes stopped early, if the stream itself is cut, damaged or unreadable; or NULL. */
const char *input_fault(const struct input *input);

/* Once, after the first peek: a large plain file is then read on other cores, as far as it went
 * when it was opened. See read_ahead.h. The scanner may be NULL. */
void input_read_ahead(struct input *input, const struct chunk_scanner *scanner);
/* Before the scanner's settings go. */
void input_stop_reading_ahead(struct input *input);
/* The one that holds what the last peek showed, or NULL. */
struct chunk *input_chunk(const struct input *input);

/* Reads elsewhere without moving the stream, and sees bytes that were rewritten since. Returns the
 * count read: 0 from a pipe. In a compressed file it decodes up to there, so go forward. */
size_t input_read_at(struct input *input, uint64_t offset, void *out, size_t size);

/* While set, the end of a regular file is not the end of the stream. */
void input_follow(struct input *input, bool follow);

/* Whether the disk that holds it has no room left, which may be why it ends early. */
bool input_disk_is_full(const struct input *input);

const char *input_name(const struct input *input);
/* As of the time it was opened. */
const struct stat *input_status(const struct input *input);
int input_fd(const struct input *input);
/* How many of the file's own bytes have been read. */
uint64_t input_file_offset(const struct input *input);
/* Whether a regular file no longer has the bytes that were read last where they were. A new run can
 * truncate it and outgrow the old one between two looks. */
bool input_is_rewritten(const struct input *input);

#endif
