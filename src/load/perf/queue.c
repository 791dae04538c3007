#include "load/perf/queue.h"

#include <string.h>

enum {
    BLOCK_SIZE = CHUNK_SIZE,
    /* What perf's default buffers hold when 128 busy CPUs wake it. */
    MOST_WAITING_BYTES = 32 << 20,
    /* One record with a damaged time can keep a whole block. */
    MOST_BLOCKS = 2 * MOST_WAITING_BYTES / BLOCK_SIZE,
    LOOK_AHEAD = 6,
    CACHE_LINE = 64,
    USUAL_SIZE = 6 * CACHE_LINE,
};

static size_t end_of_run(const struct queued *entries, size_t start, size_t count)
{
    size_t end = MINIMUM(start + 1, count);
    while (end < count && entries[end - 1].time <= entries[end].time)
        end++;
    return end;
}

/* Each buffer's records are in order already, so merge those runs. Ties keep their order. */
static void sort_by_time(struct queued *entries, struct queued *scratch, size_t count)
{
    struct queued *from = entries, *to = scratch;
    while (end_of_run(from, 0, count) < count) {
        for (size_t out = 0; out < count;) {
            const size_t middle = end_of_run(from, out, count);
            const size_t end = end_of_run(from, middle, count);
            for (size_t left = out, right = middle; out < end; out++) {
                const bool takes_left =
                    right == end || (left < middle && from[left].time <= from[right].time);
                to[out] = from[takes_left ? left++ : right++];
            }
        }
        struct queued *merged = to;
        to = from;
        from = merged;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

static void sort_held(struct perf_queue *queue)
{
    struct queued *entries = queue->entries.items;
    queue->entries.count -= queue->next;
    queue->released -= queue->next;
    memmove(entries, entries + queue->next, queue->entries.count * sizeof *entries);
    queue->next = 0;
    const size_t held = queue->entries.count - queue->released;
    ARRAY_RESERVE(queue->scratch, held);
    sort_by_time(entries + queue->released, queue->scratch.items, held);
}

static void release_older_half(struct perf_queue *queue)
{
    sort_held(queue);
    queue->released += (queue->entries.count - queue->released + 1) / 2;
}

static void empty_block(struct queue_block *block)
{
    chunk_release(block->chunk);
    *block = (struct queue_block){0};
}

/* With no chunk, it is one for copies. */
static void open_block(struct perf_queue *queue, struct chunk *chunk)
{
    if (queue->blocks.count && !queue->blocks.items[queue->open_block].waiting) {
        empty_block(&queue->blocks.items[queue->open_block]);
    } else if (queue->spare_blocks.count) {
        queue->open_block = queue->spare_blocks.items[--queue->spare_blocks.count];
    } else {
        if (queue->blocks.count >= MOST_BLOCKS && !perf_queue_has_released(queue))
            release_older_half(queue);
        queue->open_block = (uint32_t)queue->blocks.count;
        ARRAY_PUSH(queue->blocks, (struct queue_block){0});
    }
    if (chunk)
        chunk->holders++;
    queue->blocks.items[queue->open_block] =
        (struct queue_block){chunk ? chunk : chunk_new(), .has_copies = !chunk};
}

static bool fits_block(struct queue_block block, struct bytes record, const struct chunk *chunk)
{
    return chunk ? block.chunk == chunk
                 : block.has_copies && block.used + record.size <= BLOCK_SIZE;
}

void perf_queue_add(struct perf_queue *queue, uint64_t time, struct bytes record,
                    struct chunk *chunk)
{
    for (; queue->emptied_blocks.count; queue->emptied_blocks.count--) {
        empty_block(&queue->blocks.items[ARRAY_LAST(queue->emptied_blocks)]);
        ARRAY_PUSH(queue->spare_blocks, ARRAY_LAST(queue->emptied_blocks));
    }
    if (queue->waiting_bytes > MOST_WAITING_BYTES && !perf_queue_has_released(queue))
        release_older_half(queue);
    const bool is_copied = !chunk_contains(chunk, record.data);
    chunk = is_copied ? NULL : chunk;
    if (!queue->blocks.count || !fits_block(queue->blocks.items[queue->open_block], record, chunk))
        open_block(queue, chunk);
    struct queue_block *block = &queue->blocks.items[queue->open_block];
    if (is_copied)
        record.data = memcpy(block->chunk->bytes + block->used, record.data, record.size);
    block->used += (uint32_t)record.size;
    ARRAY_PUSH(queue->entries, (struct queued){time, queue->open_block,
                                               (uint32_t)(record.data - block->chunk->bytes),
                                               (uint32_t)record.size});
    block->waiting++;
    queue->waiting_bytes += record.size;
    queue->latest = MAXIMUM(queue->latest, time);
}

void perf_queue_release(struct perf_queue *queue, uint64_t time)
{
    if (queue->released == queue->entries.count)
        return;
    sort_held(queue);
    while (queue->released < queue->entries.count &&
           queue->entries.items[queue->released].time <= time)
        queue->released++;
}

void perf_queue_end_round(struct perf_queue *queue)
{
    if (queue->latest_of_last_round)
        perf_queue_release(queue, queue->latest_of_last_round);
    /* Only this round's times count towards the next, so one damaged time does no lasting harm. */
    queue->latest_of_last_round = queue->latest;
    queue->latest = 0;
}

const uint8_t *perf_queue_peek(const struct perf_queue *queue, size_t ahead)
{
    if (queue->next + ahead >= queue->released)
        return NULL;
    const struct queued entry = queue->entries.items[queue->next + ahead];
    return queue->blocks.items[entry.block].chunk->bytes + entry.offset;
}

const uint8_t *perf_queue_take(struct perf_queue *queue)
{
    if (!perf_queue_has_released(queue))
        return NULL;
    /* A round is larger than the CPU's cache. */
    if (queue->next + LOOK_AHEAD < queue->released) {
        const struct queued later = queue->entries.items[queue->next + LOOK_AHEAD];
        for (size_t at = later.offset;
             at < MINIMUM(later.offset + USUAL_SIZE, CHUNK_MARGIN + CHUNK_SIZE); at += CACHE_LINE)
            __builtin_prefetch(queue->blocks.items[later.block].chunk->bytes + at);
    }
    const struct queued entry = queue->entries.items[queue->next++];
    struct queue_block *block = &queue->blocks.items[entry.block];
    queue->waiting_bytes -= entry.size;
    if (!--block->waiting && entry.block != queue->open_block)
        ARRAY_PUSH(queue->emptied_blocks, entry.block);
    return block->chunk->bytes + entry.offset;
}

void perf_queue_free(struct perf_queue *queue)
{
    ARRAY_EACH (block, queue->blocks)
        chunk_release(block->chunk);
    ARRAY_FREE(queue->entries);
    ARRAY_FREE(queue->scratch);
    ARRAY_FREE(queue->blocks);
    ARRAY_FREE(queue->emptied_blocks);
    ARRAY_FREE(queue->spare_blocks);
}
