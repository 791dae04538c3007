#include "load/mlpd/precompiled.h"

#include "symbols/mono/method_names.h"

void first_calls_announce(struct first_calls *first, struct methods *methods,
                          const struct mono_event *event)
{
    if (first->calls_began)
        first->next = first->list.count;
    first->calls_began = false;
    const frame_id frame = methods_frame(methods, event->id);
    if (!mono_name_is_glue(event->name))
        ARRAY_PUSH(first->list, (struct first_call){event->time, frame, NO_ID});
}

void first_calls_find_callers(struct first_calls *first, const struct call_stack *calls,
                              uint64_t time)
{
    first->calls_began = true;
    for (; first->next < first->list.count && first->list.items[first->next].time <= time;
         first->next++)
        if (calls->depth && first->list.items[first->next].time >= calls->clock)
            first->list.items[first->next].caller = methods_frame(
                calls->call_sums->methods, calls->list.items[calls->innermost].method);
}

uint64_t time_around_precompiled(const struct first_calls *first, const struct profile *profile,
                                 metric_id time)
{
    struct {
        uint64_t self;
        bool is_entered;
    } *frames = allocate_zeroed(profile->frames.count, sizeof *frames);
    enum { AHEAD = 32 };
    ARRAY_EACH (row, profile->samples.rows) {
        if (&ARRAY_LAST(profile->samples.rows) - row >= AHEAD)
            __builtin_prefetch(&profile->stacks.nodes.items[row[AHEAD].stack]);
        if (profile->samples.series.items[row->series].metric == time) {
            const frame_id frame = profile->stacks.nodes.items[row->stack].frame;
            frames[frame].self += row->value;
            frames[frame].is_entered = true;
        }
    }
    uint64_t sum = 0;
    ARRAY_EACH (call, first->list)
        if (call->caller != NO_ID && !frames[call->method].is_entered) {
            sum += frames[call->caller].self;
            frames[call->caller].self = 0;
        }
    free(frames);
    return sum;
}
