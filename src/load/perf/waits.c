#include "load/perf/waits.h"

#include "base/system.h"
#include "load/perf/saved.h"
#include "model/wall.h"

/* A thread's records are no further out of order than this. */
#define LONGEST_DISORDER SECOND

/* The bits of a task's state in the tracepoint. */
enum { TASK_NOT_RUNNABLE = 0xff, TASK_ENDED = 0x30, TASK_NAME_SIZE = 16 };

static const struct perf_event *first_clock(const struct perf_decoder *decoder)
{
    ARRAY_EACH (event, decoder->events.list)
        if (perf_event_is_clock(event))
            return event;
    return NULL;
}

/* The metric and the clock's can come in either order. */
static void begin_wall(struct perf_decoder *decoder)
{
    const struct perf_event *clock = first_clock(decoder);
    decoder->switches.wall = profile_wall_metric(decoder->profile, clock ? clock->metric : NO_ID);
    decoder->batch.history = &decoder->history;
}

/* ---- Our own records ---- */

uint64_t waits_activity_time(const struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor c = record->body;
    struct saved_activity activity;
    if (!saved_activity_parse(&c, &activity))
        return 0;
    return activity.flags & ACTIVITY_IS_IN_ORDER ? decoder->latest_queued : activity.to;
}

static stack_id stack_of_chain(struct native *native, const struct saved_activity *activity,
                               struct cursor chain)
{
    const struct space *user = tasks_process(&native->tasks, activity->pid)->space, *space = user;
    native->time = native->images.has_jit_dump ? activity->from : NO_TIME;
    native->stack.frames.count = 0;
    native->stack.cut = activity->flags & ACTIVITY_IS_CUT         ? CUT_BY_UNWINDING
                        : activity->flags & ACTIVITY_IS_ESTIMATED ? CALLERS_ESTIMATED
                                                                  : CUT_NOT;
    for (bool is_return = false; cursor_left(&chain) >= sizeof(uint64_t);) {
        const uint64_t address = cursor_u64(&chain);
        if (address >= PERF_CONTEXT_MAX)
            space = address == PERF_CONTEXT_KERNEL ? native->tasks.kernel : user;
        else
            native_add_address(native, space, address, is_return);
        is_return = address < PERF_CONTEXT_MAX;
    }
    return stack_finish(&native->stack, 0);
}

bool waits_apply_activity(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor chain = record->body;
    struct saved_activity activity;
    if (!saved_activity_parse(&chain, &activity))
        return false;
    if (decoder->switches.wall == NO_ID)
        begin_wall(decoder);
    struct tasks *tasks = &decoder->native->tasks;
    struct task *task = tasks_find(tasks, activity.pid, activity.tid);
    struct activity_record added = {activity.duration ? tasks_thread(tasks, task) : task->thread,
                                    STACK_ROOT,
                                    state_of_saved_code(activity.state),
                                    activity.from,
                                    activity.to,
                                    activity.duration,
                                    activity.waits,
                                    activity.flags >> ACTIVITY_UNSAMPLED_SHIFT & 3,
                                    .is_blocking = activity.flags & ACTIVITY_IS_BLOCKING};
    if (activity.flags & ACTIVITY_HAS_OBJECT) {
        const uint64_t size = cursor_u64(&chain);
        const char *name = (const char *)cursor_take(&chain, size);
        if (!name || !memchr(name, 0, (size_t)size))
            return false;
        added.object = profile_string(decoder->profile, name);
    }
    const bool is_in_order = activity.flags & ACTIVITY_IS_IN_ORDER;
    if (cursor_left(&chain) || added.unsampled == UNSAMPLED_LIKE_SAMPLE)
        added.stack = stack_of_chain(decoder->native, &activity, chain);
    else if (added.state == WAITING_CPU && !is_in_order)
        added.stack = history_at(&decoder->history, added.thread, activity.to).stack;
    const struct perf_event *clock = first_clock(decoder);
    const bool is_cpu_time =
        is_in_order && added.state == THREAD_RUNNING && clock && clock->metric != NO_ID;
    if (activity.duration)
        profile_add_activity(decoder->profile, is_cpu_time ? clock->metric : decoder->switches.wall,
                             added);
    history_forget(&decoder->history, added.thread,
                   activity.flags & ACTIVITY_IS_LAST || is_in_order
                       ? NO_TIME
                       : activity.to - MINIMUM(activity.to, LONGEST_DISORDER));
    return true;
}

/* ---- perf's ---- */

static bool is_switch_tracepoint(const struct perf_event *event)
{
    return event->type == PERF_TYPE_TRACEPOINT && event->name &&
           starts_with(event->name, SWITCH_TRACEPOINT);
}

/* At a given frequency, each sample of cycles stands for about the same time. */
static bool is_timed_cycles(const struct perf_event *event)
{
    return event->type == PERF_TYPE_HARDWARE && event->period &&
           (uint32_t)event->config == PERF_COUNT_HW_CPU_CYCLES &&
           perf_event_has(event, EVENT_FREQUENCY);
}

void waits_start(struct perf_decoder *decoder)
{
    bool has_switches = false, has_off_cpu = false, has_cycles = false;
    ARRAY_EACH (event, decoder->events.list) {
        has_switches |= perf_event_has(event, EVENT_CONTEXT_SWITCH) || is_switch_tracepoint(event);
        has_off_cpu |= event->is_off_cpu;
        has_cycles |= is_timed_cycles(event);
    }
    const bool has_clock = decoder->switches.has_clock = first_clock(decoder);
    decoder->evidence = has_off_cpu && (has_clock || has_cycles) ? WAITS_BY_OFF_CPU
                        : has_switches                           ? WAITS_BY_SWITCHES
                                                                 : NO_WAITS;
    if (decoder->evidence)
        decoder->batch.history = &decoder->history;
    if (decoder->switches.wall != NO_ID || decoder->evidence == WAITS_BY_OFF_CPU ||
        (decoder->evidence && has_clock))
        begin_wall(decoder);
}

static thread_id known_thread(const struct tasks *tasks, uint32_t tid)
{
    const uint32_t task = idmap_get(&tasks->by_tid, tid);
    return task == NO_ID || !tid ? NO_ID : tasks->list.items[task].thread;
}

/* After the common fields: prev_comm, prev_pid, prev_prio, prev_state, next_comm, next_pid and
 * next_prio. The state is a long, so the size tells the machine's. */
static void take_tracepoint(struct perf_decoder *decoder, const struct perf_sample *sample,
                            thread_id thread)
{
    enum { COMMON_SIZE = 8, SIZE_WITH_64_BITS = 64 };
    struct cursor c = sample->raw;
    cursor_take(&c, COMMON_SIZE + TASK_NAME_SIZE);
    const int32_t tid = (int32_t)cursor_u32(&c);
    cursor_u32(&c);
    const uint64_t state = c.size >= SIZE_WITH_64_BITS ? cursor_u64(&c) : cursor_u32(&c);
    cursor_take(&c, TASK_NAME_SIZE);
    const thread_id next = known_thread(&decoder->native->tasks, cursor_u32(&c));
    if (c.failed)
        return;
    if (state & TASK_ENDED)
        switches_forget(&decoder->switches, thread);
    else if (sample->tid > 0)
        switches_leave(&decoder->switches, thread, sample->time, LEFT_BY_TRACEPOINT,
                       !(state & TASK_NOT_RUNNABLE));
    /* In a namespace, the fields have the host's numbers and the sample has not. */
    if (next != NO_ID && (tid == sample->tid || sample->tid == UNKNOWN_NUMBER))
        switches_arrive(&decoder->switches, next, sample->time);
}

void waits_take_sample(struct perf_decoder *decoder, const struct perf_event *event,
                       const struct perf_sample *sample, thread_id thread)
{
    struct switches *switches = &decoder->switches;
    batch_flush(&decoder->batch);
    const stack_id stack = history_at(&decoder->history, thread, NO_TIME).stack;
    history_forget(&decoder->history, thread, NO_TIME - 1);
    const bool is_at_switch =
        is_switch_tracepoint(event) ||
        (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CONTEXT_SWITCHES);
    if (decoder->evidence == WAITS_BY_OFF_CPU) {
        if (event->is_off_cpu)
            switches_add_wait(switches, thread, stack, sample->time, sample->period);
        else if (!switches->has_clock && is_timed_cycles(event))
            samples_add(&decoder->profile->samples,
                        profile_series(decoder->profile, switches->wall, thread), stack,
                        sample->time, SECOND / event->period, 0);
    } else if (is_at_switch) {
        if (perf_event_has_stacks(event))
            switches_set_stack(switches, thread, sample->time, stack);
        if (is_switch_tracepoint(event))
            take_tracepoint(decoder, sample, thread);
    } else if (sample->tid > 0 &&
               (perf_event_is_clock(event) || event->type == PERF_TYPE_HARDWARE)) {
        switches_sample(switches, thread, sample->time, stack,
                        perf_event_is_clock(event) ? sample->period : 0);
    }
}

bool waits_apply_switch(struct perf_decoder *decoder, const struct perf_record *record)
{
    const uint32_t index = perf_record_event(&decoder->events, record);
    if (index == NO_ID)
        return false;
    const struct perf_event *event = &decoder->events.list.items[index];
    const uint64_t time = perf_record_time(event, record);
    int32_t pid, tid;
    /* A processor's idle task is 0, and a thread that has ended has no number. */
    if (decoder->evidence != WAITS_BY_SWITCHES || !time ||
        !perf_record_thread(event, record, &pid, &tid) || tid <= 0)
        return true;
    struct tasks *tasks = &decoder->native->tasks;
    const thread_id thread = tasks_thread(tasks, tasks_find(tasks, pid, tid));
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        switches_leave(&decoder->switches, thread, time, LEFT_BY_RECORD,
                       record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    else
        switches_arrive(&decoder->switches, thread, time);
    return true;
}
