#include "live/heap/turns.h"

static uint64_t *latest_time(struct turns *turns, int32_t pid)
{
    uint32_t place = idmap_get(&turns->place_of_pid, (uint32_t)pid);
    if (place == NO_ID) {
        idmap_put(&turns->place_of_pid, (uint32_t)pid, place = (uint32_t)turns->latest_times.count);
        ARRAY_PUSH(turns->latest_times, 0);
    }
    return &turns->latest_times.items[place];
}

static int by_time(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->first, b->first);
}

void turns_fetch(struct turns *turns, struct preload *preload)
{
    turns->since = preload_time(preload);
    turns->list.count = turns->latest_times.count = 0;
    idmap_free(&turns->place_of_pid);
    for (const struct agent_message *message; (message = preload_next(preload));) {
        const bool is_time = message->kind == AGENT_TIME && message->size == sizeof(uint64_t);
        if (is_time || !turns->list.count || ARRAY_LAST(turns->list).first->pid != message->pid) {
            /* A process can have a clock of its own, and its messages must keep their order. */
            uint64_t *time = latest_time(turns, message->pid);
            if (is_time)
                *time = MAXIMUM(*time, *(const uint64_t *)(message + 1));
            ARRAY_PUSH(turns->list,
                       (struct turn){MINIMUM(*time, preload_time(preload)), message, NULL});
        }
        ARRAY_LAST(turns->list).end = message_after(message);
    }
    ARRAY_SORT(turns->list, by_time);
}

void turns_free(struct turns *turns)
{
    ARRAY_FREE(turns->list);
    ARRAY_FREE(turns->latest_times);
    idmap_free(&turns->place_of_pid);
}
