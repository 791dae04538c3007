/* queue.h - records held back until they can be applied in the order of their times.
 *
 * Each CPU has a buffer of its own, so a sample can be written before the mapping that it needs.
 * Past a budget the oldest records are let go unasked, so memory does not follow the file. */
#ifndef PROFTUI_PERF_QUEUE_H
#define PROFTUI_PERF_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "load/read_ahead.h"

struct queued {
    uint64_t time;
    uint32_t block, offset, size;
};

struct queue_block {
    struct chunk *chunk;
    uint32_t used, waiting; /* bytes, and records */
    bool has_copies;
};

/* All zeros is an empty queue. */
struct perf_queue {
    ARRAY(struct queued) entries; /* taken up to `next`, then released up to `released` */
    size_t next, released, waiting_bytes;
    ARRAY(struct queued) scratch;
    ARRAY(struct queue_block) blocks;
    ARRAY(uint32_t) emptied_blocks; /* whose records are still in use, until the next is added */
    ARRAY(uint32_t) spare_blocks;
    uint32_t open_block;
    uint64_t latest, latest_of_last_round;
};

/* The record is no larger than a record can be. If it lies in the chunk, which may be NULL, that is
 * held. Otherwise it is copied. */
void perf_queue_add(struct perf_queue *queue, uint64_t time, struct bytes record,
                    struct chunk *chunk);
/* Releases every record up to and including `time`. */
void perf_queue_release(struct perf_queue *queue, uint64_t time);
/* The writer has been through every buffer, which vouches for the round before this one. */
void perf_queue_end_round(struct perf_queue *queue);
/* The oldest released record, or NULL. Good until the next is added. */
const uint8_t *perf_queue_take(struct perf_queue *queue);
/* The released record after that many more, or NULL. */
const uint8_t *perf_queue_peek(const struct perf_queue *queue, size_t ahead);
void perf_queue_free(struct perf_queue *queue);

static inline bool perf_queue_has_released(const struct perf_queue *queue)
{
    return queue->next < queue->released;
}

#endif
