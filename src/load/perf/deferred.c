#include "load/perf/deferred.h"

enum { MOST_WAITING_BYTES = 32 << 20 };

static void release(struct deferred_samples *deferred, struct waiting_samples *thread,
                    struct cursor user_frames)
{
    for (size_t at = 0; at < thread->records.count;) {
        const struct perf_record record =
            perf_record_at(thread->records.items + at, deferred->order);
        deferred->take(deferred->state, &record, user_frames);
        at += record.body.size;
    }
    deferred->size -= thread->records.count;
    ARRAY_FREE(thread->records);
}

void deferred_hold(struct deferred_samples *deferred, int32_t tid, uint64_t cookie,
                   const struct perf_record *record)
{
    if (deferred->size > MOST_WAITING_BYTES)
        deferred_give_up(deferred);
    uint32_t at = idmap_get(&deferred->by_tid, (uint32_t)tid);
    if (at == NO_ID) {
        at = (uint32_t)deferred->threads.count;
        ARRAY_EXTEND(deferred->threads, (size_t)at + 1);
        idmap_put(&deferred->by_tid, (uint32_t)tid, at);
    }
    struct waiting_samples *thread = &deferred->threads.items[at];
    if (thread->cookie != cookie)
        release(deferred, thread, (struct cursor){0});
    thread->cookie = cookie;
    const size_t end = thread->records.count;
    ARRAY_EXTEND(thread->records, end + record->body.size);
    memcpy(thread->records.items + end, record->body.data, record->body.size);
    deferred->size += record->body.size;
}

bool deferred_complete(struct deferred_samples *deferred, struct cursor body)
{
    const uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
    const size_t size = (size_t)MINIMUM(count, LARGEST_RECORD) * sizeof(uint64_t);
    const uint8_t *frames = cursor_take(&body, size);
    cursor_u32(&body); /* pid */
    const uint32_t at = idmap_get(&deferred->by_tid, cursor_u32(&body));
    if (!body.failed && at != NO_ID && deferred->threads.items[at].cookie == cookie)
        release(deferred, &deferred->threads.items[at], cursor_over(frames, size, deferred->order));
    return !body.failed;
}

void deferred_give_up(struct deferred_samples *deferred)
{
    ARRAY_EACH (thread, deferred->threads)
        release(deferred, thread, (struct cursor){0});
}

void deferred_free(struct deferred_samples *deferred)
{
    ARRAY_EACH (thread, deferred->threads)
        ARRAY_FREE(thread->records);
    ARRAY_FREE(deferred->threads);
    idmap_free(&deferred->by_tid);
}
