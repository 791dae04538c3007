#include "load/perf/waits.h"

#include "base/system.h"
#include "load/perf/activity.h"
#include "model/wall.h"

/* A thread's records are no further out of order than this. */
#define LONGEST_DISORDER SECOND

void waits_join_clock(struct perf_decoder *decoder)
{
    if (decoder->wall == NO_ID)
        return;
    ARRAY_EACH (event, decoder->events.list) {
        if (perf_event_is_clock(event)) {
            profile_wall_metric(decoder->profile, event->metric);
            return;
        }
    }
}

static void begin_wall(struct perf_decoder *decoder)
{
    if (decoder->wall != NO_ID)
        return;
    decoder->wall = profile_wall_metric(decoder->profile, NO_ID);
    decoder->batch.history = &decoder->history;
    waits_join_clock(decoder);
}

uint64_t waits_activity_time(const struct perf_record *record)
{
    struct cursor c = record->body;
    struct perf_activity activity;
    return perf_activity_parse(&c, &activity) ? activity.to : 0;
}

static stack_id stack_of_chain(struct native *native, const struct perf_activity *activity,
                               struct cursor chain)
{
    const struct space *space = tasks_process(&native->tasks, activity->pid)->space;
    native->time = native->images.has_jit_dump ? activity->from : NO_TIME;
    native->stack.frames.count = 0;
    native->stack.cut = activity->flags & ACTIVITY_IS_CUT ? CUT_BY_UNWINDING : CUT_NOT;
    for (bool is_return = false; cursor_left(&chain) >= sizeof(uint64_t); is_return = true)
        native_add_address(native, space, cursor_u64(&chain), is_return);
    return stack_finish(&native->stack, 0);
}

bool waits_apply_activity(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor chain = record->body;
    struct perf_activity activity;
    if (!perf_activity_parse(&chain, &activity))
        return false;
    begin_wall(decoder);
    struct tasks *tasks = &decoder->native->tasks;
    struct task *task = tasks_find(tasks, activity.pid, activity.tid);
    const thread_id thread = activity.duration ? tasks_thread(tasks, task) : task->thread;
    stack_id stack = STACK_ROOT;
    if (cursor_left(&chain))
        stack = stack_of_chain(decoder->native, &activity, chain);
    else if (activity.state == WAITING_CPU)
        stack = history_at(&decoder->history, thread, activity.to).stack;
    if (activity.duration)
        profile_add_activity(decoder->profile, decoder->wall,
                             (struct activity_record){thread, stack, activity.state, activity.from,
                                                      activity.to, activity.duration,
                                                      activity.waits});
    history_forget(&decoder->history, thread,
                   activity.flags & ACTIVITY_IS_LAST
                       ? NO_TIME
                       : activity.to - MINIMUM(activity.to, LONGEST_DISORDER));
    return true;
}
