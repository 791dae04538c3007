#include "load/mlpd/calls.h"

enum { BATCH = 2048 };
/* From here on each call is a batch of its own, and so stands at its depth. */
enum { GREAT_DEPTH = DEEPEST_STACK - BATCH - 1 };
/* How far down a leave looks for its enter. */
enum { DEEPEST_MATCH = 1024 };

void calls_start(struct call_stack *calls, struct call_sums *call_sums, series_id series)
{
    *calls = (struct call_stack){.call_sums = call_sums, .series = series};
    ARRAY_PUSH(calls->list, (struct traced_call){0});
    ARRAY_PUSH(calls->stacks, STACK_ROOT);
}

void calls_free(struct call_stack *calls)
{
    ARRAY_FREE(calls->list);
    ARRAY_FREE(calls->stacks);
    ARRAY_FREE(calls->starts);
}

/* The innermost of the old calls that are still open, or 1. */
static uint32_t first_of_batch(const struct call_stack *calls)
{
    uint32_t at = calls->innermost;
    while (at > calls->old)
        at = calls->list.items[at].caller;
    return MAXIMUM(at, 1);
}

static void enter_batch(struct call_stack *calls, const struct call_batch *batch)
{
    const stack_id *stacks = call_sums_add(calls->call_sums, batch);
    struct traced_call *list = calls->list.items;
    ARRAY_EXTEND(calls->stacks, calls->depth + 1U);
    /* The open calls move down to their depths, outermost first. Their positions are noted first.
     */
    uint32_t *positions = calls->stacks.items;
    for (uint32_t depth = calls->depth, at = calls->innermost; depth >= batch->first; depth--) {
        positions[depth] = at;
        at = list[at].caller;
    }
    for (uint32_t depth = batch->first; depth <= calls->depth; depth++) {
        const uint32_t at = positions[depth];
        list[depth] = (struct traced_call){list[at].method, list[at].path, 0, depth - 1};
        calls->stacks.items[depth] = stacks[at - batch->first];
    }
}

static void end_batch(struct call_stack *calls)
{
    if (calls->list.count <= 1)
        return;
    const uint32_t first = first_of_batch(calls);
    const struct call_batch batch = {calls->list,    first,
                                     calls->old + 1, calls->stacks.items[first - 1],
                                     calls->series,  calls->window};
    enter_batch(calls, &batch);
    calls->old = calls->innermost = calls->depth;
    calls->list.count = calls->depth + 1U;
}

stack_id calls_current(struct call_stack *calls)
{
    end_batch(calls);
    return calls->depth ? calls->stacks.items[calls->depth] : STACK_ROOT;
}

static void move_window(struct call_stack *calls, uint64_t time)
{
    struct samples *samples = &calls->call_sums->methods->profile->samples;
    const stack_id stack = calls_current(calls);
    if (calls->depth && calls->window.end && time > calls->clock)
        samples_add_span(samples, calls->series, stack, calls->clock, time, 0);
    const uint64_t bucket_end = samples_bucket_end(samples, time);
    calls->clock = time;
    calls->window = (struct call_window){time, MINIMUM(bucket_end, time + UINT32_MAX)};
}

static void run_until(struct call_stack *calls, uint64_t time)
{
    time = MAXIMUM(time, calls->clock);
    if (time >= calls->window.end)
        move_window(calls, time);
    calls->list.items[calls->innermost].self += (uint32_t)(time - calls->clock);
    calls->clock = time;
}

void calls_advance(struct call_stack *calls, uint64_t time)
{
    if (calls->depth && calls->window.end)
        run_until(calls, time);
    end_batch(calls);
}

void calls_skip_gap(struct call_stack *calls)
{
    end_batch(calls);
    calls->clock = calls->window.end = 0;
}

void calls_shrink(struct call_stack *calls)
{
    end_batch(calls);
    calls->list.capacity = calls->list.count;
    calls->list.items = reallocate(calls->list.items, calls->list.count, sizeof *calls->list.items);
}

static inline struct traced_call new_call(const struct traced_call *list, uint32_t caller,
                                          uint64_t method, uint64_t seed)
{
    return (struct traced_call){method, hash_number(list[caller].path + (method ^ seed)), 0,
                                caller};
}

static void enter(struct call_stack *calls, uint64_t method)
{
    if (calls->list.count > calls->old + BATCH || calls->depth >= GREAT_DEPTH ||
        calls->old >= GREAT_DEPTH)
        end_batch(calls);
    if (calls->list.count >= UINT32_MAX - BATCH)
        out_of_memory();
    const struct traced_call call = new_call(calls->list.items, calls->innermost, method,
                                             calls->call_sums->methods->paths.seed);
    calls->innermost = (uint32_t)calls->list.count;
    ARRAY_PUSH(calls->list, call);
    calls->depth++;
    calls->deepest = MAXIMUM(calls->deepest, calls->depth);
}

/* Precompiled code is unwound without having been entered, so a leave may match nothing. */
static void leave(struct call_stack *calls, uint64_t method)
{
    const struct traced_call *list = calls->list.items;
    uint32_t at = calls->innermost;
    for (uint32_t closed = 1; at && closed <= DEEPEST_MATCH; closed++, at = list[at].caller) {
        if (list[at].method == method) {
            calls->innermost = list[at].caller;
            calls->depth -= closed;
            return;
        }
    }
}

static bool keeps_trace(const struct call_stack *calls)
{
    return calls->call_sums->methods->profile->samples.trace.budget;
}

/* For the calls beyond the present depth, which have just ended. `stack` was the innermost's. */
static void trace_ended_calls(struct call_stack *calls, stack_id stack)
{
    struct profile *profile = calls->call_sums->methods->profile;
    for (; calls->starts.count > calls->depth; calls->starts.count--) {
        const uint64_t start = MINIMUM(ARRAY_LAST(calls->starts), calls->clock);
        if (stack != STACK_ROOT && calls->starts.count < GREAT_DEPTH) {
            samples_mark_time(&profile->samples, calls->clock);
            trace_add(profile, (struct span){start, calls->clock, calls->clock - start,
                                             calls->series, stack, .kind = SPAN_CALL});
            stack = profile->stacks.nodes.items[stack].parent;
        }
    }
}

void calls_add(struct call_stack *calls, uint64_t time, uint64_t method, bool enters)
{
    run_until(calls, time);
    if (!keeps_trace(calls)) {
        (enters ? enter : leave)(calls, method);
    } else if (enters) {
        enter(calls, method);
        ARRAY_PUSH(calls->starts, calls->clock);
    } else {
        /* Finding a stack ends the batch, which is too slow for calls that would not be kept. */
        const uint64_t shortest = calls->call_sums->methods->profile->samples.trace.shortest_call;
        const bool is_short = calls->starts.count &&
                              calls->clock - ARRAY_LAST(calls->starts) < shortest &&
                              calls->list.items[calls->innermost].method == method;
        const stack_id stack = is_short ? STACK_ROOT : calls_current(calls);
        leave(calls, method);
        trace_ended_calls(calls, stack);
    }
}

/* ---- Stretches of calls ---- */

/* Either bytes or packed calls. The functions that take one are compiled once for each. */
struct call_stretch {
    const uint8_t *at, *end;
    bool is_packed;
};

/* Returns where it ends, or NULL after the last. */
__attribute__((always_inline)) static inline const uint8_t *next_call(struct call_stretch stretch,
                                                                      struct scanned_call *event)
{
    if (!stretch.is_packed)
        return scan_call(stretch.at, stretch.end, event);
    if (stretch.at == stretch.end)
        return NULL;
    *event = unpack_call(*(const uint64_t *)(const void *)stretch.at);
    return stretch.at + sizeof(uint64_t);
}

/* Does what calls_add does, for the common case only: inside the window, a leave that matches, and
 * a depth that was reached before. Returns where it stopped. */
__attribute__((always_inline)) static inline const uint8_t *
add_common(struct call_stack *calls, struct decoder *decoder, struct call_stretch stretch)
{
    if (decoder->bases.time != calls->clock || calls->clock >= calls->window.end ||
        decoder->pointer_mask != UINT64_MAX || calls->deepest >= GREAT_DEPTH || keeps_trace(calls))
        return stretch.at;
    const uint64_t seed = calls->call_sums->methods->paths.seed;
    struct traced_call *const list = calls->list.items;
    const uint32_t full = (uint32_t)MINIMUM(calls->list.capacity, calls->old + 1U + BATCH);
    uint32_t count = (uint32_t)calls->list.count, innermost = calls->innermost;
    uint32_t headroom = calls->deepest - calls->depth;
    uint64_t method = decoder->bases.method, time_left = calls->window.end - calls->clock;

    struct scanned_call event;
    for (const uint8_t *after; (after = next_call(stretch, &event)) && event.elapsed < time_left;) {
        const uint64_t next = method + event.method_step;
        struct traced_call *call = &list[innermost];
        if (event.enters && count < full && headroom) {
            list[count] = new_call(list, innermost, next, seed);
            innermost = count++;
            headroom--;
        } else if (!event.enters && call->method == next && innermost) {
            innermost = call->caller;
            headroom++;
        } else {
            break;
        }
        call->self += event.elapsed;
        time_left -= event.elapsed;
        method = next;
        stretch.at = after;
    }
    calls->list.count = count;
    calls->innermost = innermost;
    calls->depth = calls->deepest - headroom;
    decoder->bases.time = calls->clock = calls->window.end - time_left;
    decoder->bases.method = method;
    return stretch.at;
}

__attribute__((always_inline)) static inline const uint8_t *
add_stretch(struct call_stack *calls, struct decoder *decoder, struct call_stretch stretch)
{
    for (struct scanned_call event;;) {
        stretch.at = add_common(calls, decoder, stretch);
        const uint8_t *after = next_call(stretch, &event);
        if (!after)
            return stretch.at;
        stretch.at = after;
        decoder->bases.time += event.elapsed;
        decoder->bases.method += event.method_step;
        calls_add(calls, decoder->bases.time, decoder->bases.method & decoder->pointer_mask,
                  event.enters);
    }
}

size_t calls_read(struct call_stack *calls, struct decoder *decoder, struct bytes bytes)
{
    const struct call_stretch stretch = {bytes.data, bytes.data + bytes.size, false};
    return (size_t)(add_stretch(calls, decoder, stretch) - bytes.data);
}

void calls_add_scanned(struct call_stack *calls, struct decoder *decoder, const uint64_t *packed,
                       size_t count)
{
    add_stretch(
        calls, decoder,
        (struct call_stretch){(const uint8_t *)packed, (const uint8_t *)(packed + count), true});
}
