#include "load/perf/history.h"

#include <string.h>

enum { MOST_SAMPLES = 1 << 15 };

static void drop_oldest(struct thread_history *past, size_t count)
{
    past->samples.count -= count;
    memmove(past->samples.items, past->samples.items + count,
            past->samples.count * sizeof *past->samples.items);
}

void history_add(struct history *history, thread_id thread, uint64_t time, stack_id stack)
{
    ARRAY_EXTEND(history->threads, (size_t)thread + 1);
    struct thread_history *past = &history->threads.items[thread];
    if (past->samples.count == MOST_SAMPLES)
        drop_oldest(past, MOST_SAMPLES / 2);
    const struct past_sample last =
        past->samples.count ? ARRAY_LAST(past->samples) : (struct past_sample){0};
    ARRAY_PUSH(past->samples, (struct past_sample){MAXIMUM(time, last.time), stack});
}

static size_t place_of(const struct thread_history *past, uint64_t time)
{
    size_t low = 0;
    for (size_t high = past->samples.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        if (past->samples.items[middle].time <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct past_sample history_at(const struct history *history, thread_id thread, uint64_t time)
{
    if (thread >= history->threads.count || !history->threads.items[thread].samples.count)
        return (struct past_sample){0};
    const struct thread_history *past = &history->threads.items[thread];
    return past->samples.items[place_of(past, time)];
}

void history_forget(struct history *history, thread_id thread, uint64_t time)
{
    if (thread >= history->threads.count)
        return;
    struct thread_history *past = &history->threads.items[thread];
    const size_t stale = place_of(past, time);
    if (time == NO_TIME)
        ARRAY_FREE(past->samples);
    else if (stale > past->samples.count / 2)
        drop_oldest(past, stale);
}

void history_free(struct history *history)
{
    ARRAY_EACH (past, history->threads)
        ARRAY_FREE(past->samples);
    ARRAY_FREE(history->threads);
}
