/* read_ahead.h - a large file's chunks, read and scanned on the other cores.
 *
 * That work depends on nothing but a chunk's own bytes, and the loader takes the chunks in order.
 * So the profile is the same on any number of cores. */
#ifndef PROFTUI_READ_AHEAD_H
#define PROFTUI_READ_AHEAD_H

#include "load/input.h"

/* The margin is room before a chunk's bytes, for a record that began in the one before. */
enum { CHUNK_SIZE = 512 * 1024, CHUNK_MARGIN = 72 * 1024 };

/* The part of a format's decoding that can be done anywhere in the file, on any thread. */
struct chunk_scanner {
    /* `bytes` are the margin's and then the chunk's, and start at `offset` in the file. `scanned`
     * is NULL, or an earlier result whose memory it can use again. */
    void (*scan)(const void *settings, struct bytes bytes, uint64_t offset, void **scanned);
    void (*free)(void *scanned);
    const void *settings;
};

struct chunk {
    uint32_t holders; /* all on the loader's thread */
    bool is_scanned;
    void *scanned;
    void (*free_scanned)(void *scanned);
    uint8_t bytes[CHUNK_MARGIN + CHUNK_SIZE];
};

static inline bool chunk_contains(const struct chunk *chunk, const uint8_t *byte)
{
    return chunk && (uintptr_t)byte - (uintptr_t)chunk->bytes < sizeof chunk->bytes;
}

/* The caller holds it. Its bytes are not set. */
struct chunk *chunk_new(void);
/* Frees it after its last holder. It may be NULL. */
void chunk_release(struct chunk *chunk);

struct read_ahead;

/* Of the whole chunks from `start` to `end`. NULL if they are too few to be worth it. The scanner
 * may be all zeros. */
struct read_ahead *read_ahead_start(int fd, uint64_t start, uint64_t end,
                                    struct chunk_scanner scanner);
/* The caller holds it. NULL after the last, or if it could not be read whole. */
struct chunk *read_ahead_take(struct read_ahead *ahead);
/* As chunk_release, but keeps its memory for another. */
void read_ahead_give_back(struct read_ahead *ahead, struct chunk *chunk);
/* It may be NULL. */
void read_ahead_stop(struct read_ahead *ahead);

#endif
