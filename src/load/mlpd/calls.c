#include "load/mlpd/calls.h"

/* How far down a leave looks for its enter. */
enum { DEEPEST_MATCH = 1024 };

void calls_start(struct call_stack *calls, series_id series)
{
    *calls = (struct call_stack){.series = series, .first_unreported = 1};
    calls->open = array_grow(NULL, &calls->capacity, 1, sizeof *calls->open);
    calls->open[0] = (struct open_call){.stack = STACK_ROOT};
}

void calls_free(struct call_stack *calls)
{
    free(calls->open);
}

static void report(struct call_stack *calls, struct samples *samples, struct open_call *call)
{
    if (call->self || call->entries)
        samples_add(samples, calls->series, call->stack, calls->window_start, call->self,
                    call->entries);
    call->self = call->entries = 0;
}

static void report_open_calls(struct call_stack *calls, struct samples *samples)
{
    for (size_t depth = MAXIMUM(calls->first_unreported, 1); depth <= calls->depth; depth++)
        report(calls, samples, &calls->open[depth]);
    calls->first_unreported = calls->depth;
}

static void move_window(struct call_stack *calls, struct samples *samples, uint64_t time)
{
    report_open_calls(calls, samples);
    if (calls->depth && calls->window_end && time > calls->clock)
        samples_add_span(samples, calls->series, calls->open[calls->depth].stack, calls->clock,
                         time, 0);
    calls->clock = calls->window_start = time;
    calls->window_end = samples_bucket_end(samples, time);
}

void calls_advance(struct call_stack *calls, struct samples *samples, uint64_t time)
{
    if (calls->depth && calls->window_end)
        move_window(calls, samples, MAXIMUM(time, calls->clock));
}

void calls_skip_gap(struct call_stack *calls, struct samples *samples)
{
    report_open_calls(calls, samples);
    calls->clock = calls->window_end = 0;
}

static void enter(struct call_stack *calls, struct methods *methods, uint64_t method)
{
    if (calls->depth == calls->deepest && ++calls->deepest == calls->capacity)
        calls->open =
            array_grow(calls->open, &calls->capacity, calls->deepest + 1, sizeof *calls->open);
    const stack_id parent = calls->depth % DEEPEST_STACK || !calls->depth
                                ? calls->open[calls->depth].stack
                                : methods_named_stack(methods, TRUNCATED_NAME);
    const stack_id stack =
        stacks_intern(&methods->profile->stacks, parent, methods_frame(methods, method));
    calls->open[++calls->depth] = (struct open_call){method, 0, stack, 1};
}

/* Precompiled code is unwound without having been entered, so a leave may match nothing. */
static void leave(struct call_stack *calls, struct samples *samples, uint64_t method)
{
    const size_t bottom = calls->depth - MINIMUM(calls->depth, DEEPEST_MATCH);
    size_t depth = calls->depth;
    while (depth > bottom && calls->open[depth].method != method)
        depth--;
    if (depth == bottom)
        return;
    for (; calls->depth >= depth; calls->depth--)
        report(calls, samples, &calls->open[calls->depth]);
    calls->first_unreported = MINIMUM(calls->first_unreported, calls->depth);
}

void calls_apply(struct call_stack *calls, struct methods *methods, const struct call_event *events,
                 size_t count)
{
    struct samples *samples = &methods->profile->samples;
    for (const struct call_event *event = events; event < events + count; event++) {
        const uint64_t time = MAXIMUM(event->time, calls->clock);
        if (time >= calls->window_end)
            move_window(calls, samples, time);
        calls->open[calls->depth].self += time - calls->clock;
        calls->clock = time;
        if (event->enters)
            enter(calls, methods, event->method);
        else
            leave(calls, samples, event->method);
    }
}
