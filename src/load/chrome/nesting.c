#include "load/chrome/nesting.h"

/* Writers round starts and durations to microseconds, each on its own. */
enum { ROUNDING = 1000 };
/* How many calls can go on past the end of the one that they started in. */
enum { MOST_CARRIED = 32 };

static void run_until(struct nesting *nesting, int64_t time)
{
    if (nesting->open.count && time > nesting->clock)
        samples_add_span(&nesting->profile->samples, nesting->series,
                         ARRAY_LAST(nesting->open).stack, (uint64_t)nesting->clock, (uint64_t)time,
                         0);
    nesting->clock = MAXIMUM(nesting->clock, time);
}

static void enter(struct nesting *nesting, struct nested_call entered)
{
    struct profile *profile = nesting->profile;
    const size_t depth = nesting->open.count;
    stack_id caller = depth ? ARRAY_LAST(nesting->open).stack : STACK_ROOT;
    if (depth && depth % (DEEPEST_STACK - 1) == 0) {
        caller = stacks_intern(&profile->stacks, STACK_ROOT,
                               profile_named_frame(profile, NO_MODULE, TRUNCATED_NAME));
        nesting->too_deep++;
    }
    entered.call.start = nesting->clock;
    entered.stack = stacks_intern(&profile->stacks, caller, entered.frame);
    entered.first_to_end =
        depth && nesting->open.items[ARRAY_LAST(nesting->open).first_to_end].call.end <
                     entered.call.end
            ? ARRAY_LAST(nesting->open).first_to_end
            : (uint32_t)depth;
    ARRAY_PUSH(nesting->open, entered);
}

static const struct nested_call *first_to_end(const struct nesting *nesting)
{
    return &nesting->open.items[ARRAY_LAST(nesting->open).first_to_end];
}

static void leave_first_to_end(struct nesting *nesting)
{
    const size_t depth = ARRAY_LAST(nesting->open).first_to_end;
    const size_t inner_count = nesting->open.count - depth - 1;
    run_until(nesting, first_to_end(nesting)->call.end);
    for (size_t at = nesting->open.count; at-- > depth;) {
        const struct nested_call *left = &nesting->open.items[at];
        const uint64_t from = (uint64_t)left->call.start, to = (uint64_t)nesting->clock;
        trace_add(nesting->profile, (struct span){from, to, to - from, nesting->series, left->stack,
                                                  .kind = SPAN_CALL});
    }
    nesting->open.count = depth;
    for (size_t i = 0; i < MINIMUM(inner_count, MOST_CARRIED); i++)
        enter(nesting, nesting->open.items[depth + 1 + i]);
    nesting->cut_short += inner_count - MINIMUM(inner_count, MOST_CARRIED);
}

/* Whether the open call is over by the time of the new one. */
static bool precedes(const struct nesting *nesting, const struct event_call *open,
                     const struct event_call *next)
{
    const int64_t inside = open->end - next->start, outside = next->end - open->end;
    if (inside < 0)
        return true;
    if (open->depth && next->depth && outside <= 0)
        return !inside && next->depth <= open->depth;
    if (!inside && !outside)
        return !(nesting->callees_come_first && next->position < open->position);
    return inside <= ROUNDING && outside > inside;
}

void nesting_add(struct nesting *nesting, struct event_call call, frame_id frame)
{
    while (nesting->open.count && precedes(nesting, &first_to_end(nesting)->call, &call))
        leave_first_to_end(nesting);
    run_until(nesting, call.start);
    const int64_t limit = nesting->open.count ? first_to_end(nesting)->call.end : call.end;
    if (call.end > limit && call.end - limit <= ROUNDING)
        call.end = limit;
    enter(nesting, (struct nested_call){.call = call, .frame = frame});
    samples_add(&nesting->profile->samples, nesting->series, ARRAY_LAST(nesting->open).stack,
                (uint64_t)nesting->clock, 0, nesting->counts_calls);
}

void nesting_finish(struct nesting *nesting)
{
    while (nesting->open.count)
        leave_first_to_end(nesting);
}

void nesting_free(struct nesting *nesting)
{
    ARRAY_FREE(nesting->open);
}
