#include "model/trace.h"

#include <string.h>

#include "base/system.h"
#include "model/stalls.h"

/* What is kept on each side of an old stall. */
#define MARGIN (10 * MILLISECOND)

enum { MOST_OLD_STALLS = 500, LENGTH_CLASSES = 16 * 61 };

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct span *)right)->to, ((const struct span *)left)->to);
}

/* Sixteen to each doubling. */
static unsigned length_class(uint64_t length)
{
    const unsigned shift = length < 32 ? 0 : 59 - (unsigned)__builtin_clzll(length);
    return 16 * shift + (unsigned)(length >> shift);
}

/* A caller is never shorter than its callee, so what is left is still a tree. */
static void drop_short_calls(struct trace *trace, size_t most)
{
    size_t counts[LENGTH_CLASSES] = {0}, kept = 0;
    ARRAY_EACH (call, trace->calls)
        counts[length_class(call->to - call->from)]++;
    unsigned longest_dropped = LENGTH_CLASSES - 1;
    for (size_t longer = 0; longest_dropped && (longer += counts[longest_dropped]) <= most;)
        longest_dropped--;
    ARRAY_EACH (call, trace->calls) {
        if (length_class(call->to - call->from) > longest_dropped)
            trace->calls.items[kept++] = *call;
        else
            trace->shortest_call = MAXIMUM(trace->shortest_call, call->to - call->from + 1);
    }
    trace->calls.count = kept;
}

/* The longest, for as long as their spans fit in `room`. One that does not fit keeps only its
 * start. */
static moment_list choose_old_stalls(const struct profile *profile, const struct trace *trace,
                                     uint64_t before, size_t room, uint64_t **detail_ends)
{
    struct tracks tracks = tracks_of(profile, trace);
    moment_list stalls = find_stalls(profile, trace, &tracks);
    *detail_ends = allocate_zeroed(MOST_OLD_STALLS, sizeof **detail_ends);
    const size_t most_each = room / 8;
    size_t kept = 0;
    ARRAY_EACH (stall, stalls) {
        if (stall->from >= before || kept == MOST_OLD_STALLS || !room)
            continue;
        const struct track part =
            track_between(&tracks, moment_thread(profile, *stall),
                          stall->from - MINIMUM(stall->from, MARGIN), stall->to + MARGIN);
        const size_t taken = MINIMUM(part.count, MINIMUM(room, most_each));
        room -= taken;
        (*detail_ends)[kept] =
            taken && taken < part.count ? part.items[taken - 1].to : stall->to + MARGIN;
        stalls.items[kept++] = *stall;
    }
    stalls.count = kept;
    tracks_free(&tracks);
    return stalls;
}

static void drop_old_spans(const struct profile *profile, struct trace *trace, size_t recent,
                           size_t old)
{
    ARRAY_SORT(trace->spans, latest_first);
    const uint64_t whole_from = MAXIMUM(trace->spans.items[recent].to, trace->whole_from);
    uint64_t *detail_ends;
    const moment_list stalls = choose_old_stalls(profile, trace, whole_from, old, &detail_ends);
    size_t kept = recent;
    for (size_t i = recent; i < trace->spans.count && kept < recent + old + old / 2; i++) {
        const struct span *span = &trace->spans.items[i];
        const thread_id thread = profile->samples.series.items[span->series].thread;
        for (size_t k = 0; k < stalls.count; k++) {
            if (span->from <= detail_ends[k] && span->to + MARGIN >= stalls.items[k].from &&
                thread == moment_thread(profile, stalls.items[k])) {
                trace->spans.items[kept++] = *span;
                break;
            }
        }
    }
    free(detail_ends);
    trace->spans.count = kept;
    trace->whole_from = whole_from;
    ARRAY_FREE(trace->old_stalls);
    trace->old_stalls = stalls;
}

void trace_add(struct profile *profile, struct span span)
{
    struct trace *trace = &profile->samples.trace;
    if (!trace->budget || span.to == NO_TIME)
        return;
    const struct samples *samples = &profile->samples;
    span.to = MAXIMUM(
        MINIMUM(clock_place(&samples->clock, MINIMUM(span.to, LATEST_TIME)), samples->last_time),
        samples->first_time);
    span.from =
        MAXIMUM(MINIMUM(clock_place(&samples->clock, MINIMUM(span.from, LATEST_TIME)), span.to),
                samples->first_time);
    if (span.kind != SPAN_CALL) {
        if (trace->spans.count >= trace->budget)
            drop_old_spans(profile, trace, trace->budget / 2, trace->budget / 6);
        ARRAY_PUSH(trace->spans, span);
        return;
    }
    if (trace->calls.count >= trace->budget)
        drop_short_calls(trace, trace->budget / 2);
    if (span.to - span.from >= trace->shortest_call)
        ARRAY_PUSH(trace->calls, span);
}

struct trace trace_reduced(const struct profile *profile, size_t budget)
{
    struct trace copy = profile->samples.trace;
    copy.spans.items = copy_bytes(copy.spans.items,
                                  (copy.spans.capacity = copy.spans.count) * sizeof(struct span));
    copy.calls.items = copy_bytes(copy.calls.items,
                                  (copy.calls.capacity = copy.calls.count) * sizeof(struct span));
    copy.old_stalls.items =
        copy_bytes(copy.old_stalls.items,
                   (copy.old_stalls.capacity = copy.old_stalls.count) * sizeof(struct moment));
    if (copy.spans.count > budget)
        drop_old_spans(profile, &copy, budget / 2, budget / 3);
    if (copy.calls.count > budget / 4)
        drop_short_calls(&copy, budget / 4);
    return copy;
}

static void delay(uint64_t *from, uint64_t *to, int64_t shift)
{
    *from = clock_place(&(struct clock){.shift = shift}, *from);
    *to = clock_place(&(struct clock){.shift = shift}, *to);
}

void trace_delay(struct trace *trace, const int64_t *delays)
{
    ARRAY_EACH (span, trace->spans)
        delay(&span->from, &span->to, delays[span->series]);
    ARRAY_EACH (call, trace->calls)
        delay(&call->from, &call->to, delays[call->series]);
    ARRAY_EACH (stall, trace->old_stalls)
        delay(&stall->from, &stall->to, delays[stall->series]);
}

void trace_move_series(struct trace *trace, const series_id *moved)
{
    ARRAY_EACH (span, trace->spans)
        span->series = moved[span->series];
    ARRAY_EACH (call, trace->calls)
        call->series = moved[call->series];
    ARRAY_EACH (stall, trace->old_stalls)
        stall->series = moved[stall->series];
}

void trace_free(struct trace *trace)
{
    ARRAY_FREE(trace->spans);
    ARRAY_FREE(trace->calls);
    ARRAY_FREE(trace->old_stalls);
}
