#include "live/event_stream.h"

bool stream_add_recorder(struct event_stream *stream, struct recorder_job job,
                         struct event_buffer first, struct error *error)
{
    struct recorder *recorder = recorder_start(job, first, error);
    if (recorder)
        ARRAY_PUSH(stream->feeds, (struct recorder_feed){.recorder = recorder});
    return recorder;
}

static bool comes_first(const struct sorted_events *a, const struct sorted_events *b)
{
    return a->next->time != b->next->time ? a->next->time < b->next->time : a->order < b->order;
}

static void sift_down(struct event_stream *stream, size_t place)
{
    struct sorted_events *heap = stream->merge.items;
    for (size_t child; (child = 2 * place + 1) < stream->merge.count; place = child) {
        child += child + 1 < stream->merge.count && comes_first(&heap[child + 1], &heap[child]);
        if (comes_first(&heap[place], &heap[child]))
            return;
        const struct sorted_events parent = heap[place];
        heap[place] = heap[child];
        heap[child] = parent;
    }
}

static const struct live_event *take_earliest(struct event_stream *stream)
{
    struct sorted_events *first = stream->merge.items;
    const struct live_event *event = first->next;
    if ((first->next = event_after(event)) == first->end)
        *first = stream->merge.items[--stream->merge.count];
    sift_down(stream, 0);
    return event;
}

static void add_to_merge(struct event_stream *stream, const struct event_buffer *buffer)
{
    if (!buffer->words.count)
        return;
    const struct live_event *next = (const void *)buffer->words.items,
                            *end = (const void *)(buffer->words.items + buffer->words.count);
    while (next != end) {
        struct sorted_events sorted = {.next = next, .order = stream->merge.count};
        for (uint64_t time = 0; next != end && next->time >= time; next = event_after(next))
            time = next->time;
        sorted.end = next;
        ARRAY_PUSH(stream->merge, sorted);
    }
}

size_t stream_begin_round(struct event_stream *stream, uint64_t end)
{
    struct event_buffer too_late = {0};
    while (stream->merge.count) {
        const struct live_event *event = take_earliest(stream);
        event_add(&too_late, *event, event_body(event), event->size);
    }
    ARRAY_FREE(stream->held_over.words);
    stream->held_over = too_late;
    add_to_merge(stream, &stream->held_over);

    size_t words = 0;
    stream->round_time = monotonic_now();
    stream->is_last_round = end;
    ARRAY_EACH (feed, stream->feeds) {
        if (end)
            recorder_stop(feed->recorder, end);
        recorder_take(feed->recorder, &feed->events);
        add_to_merge(stream, &feed->events);
        words += feed->events.words.count;
    }
    for (size_t place = stream->merge.count / 2; place-- > 0;)
        sift_down(stream, place);
    return words * sizeof(uint64_t);
}

const struct live_event *stream_next(struct event_stream *stream)
{
    const bool is_due =
        stream->merge.count &&
        (stream->is_last_round || stream->merge.items->next->time <= stream->round_time);
    return is_due ? take_earliest(stream) : NULL;
}

void stream_free(struct event_stream *stream)
{
    ARRAY_EACH (feed, stream->feeds) {
        recorder_free(feed->recorder);
        ARRAY_FREE(feed->events.words);
    }
    ARRAY_FREE(stream->feeds);
    ARRAY_FREE(stream->held_over.words);
    ARRAY_FREE(stream->merge);
}
