#include "live/sink/state.h"

#define SETTLING_INTERVAL (500 * MILLISECOND)
/* A top-up waits this long for unsampled time from threads of the same start routine. */
#define LONGEST_WAIT (10 * SECOND)

enum {
    /* By chance, a thread runs this many periods without a sample once in 3,000 times. */
    MOST_MISSED_PERIODS = 8,
    /* A sample gets this part of the reserve. A larger part would bring the bias back. */
    RESERVE_DIVISOR = 16,
    OFFSET_IN_PAGE = 0xfff,
};

static stack_id stack_of_routine(struct sink *sink, int32_t pid, uint64_t routine)
{
    struct native *native = sink->native;
    const frame_id frame =
        native_frame(native, tasks_process(&native->tasks, pid)->space, routine, false);
    return frame == native->unknown ? STACK_ROOT
                                    : stacks_intern(&sink->profile->stacks, STACK_ROOT, frame);
}

static struct sample_gap gap_before(const struct live_event *event, uint64_t duration)
{
    return (struct sample_gap){event->pid, event->tid, event->time - MINIMUM(duration, event->time),
                               event->time, duration};
}

void ticks_take_look(struct sink *sink, const struct live_event *event)
{
    const struct observation_event *seen = event_body(event);
    if (!sink->plan->sampling.tick || seen->observed == SEEN_ENDED)
        return;
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    tick_lock_add_look(&thread->tick_lock, event->time, seen, sink->plan->sampling.tick);
    call_sites_take_look(sink, event);
    if (seen->observed != SEEN_STILL_WAITING)
        thread->is_idle = seen->returns_on_waking;
    if (thread->is_idle)
        thread->last_idle_time = event->time;
}

void ticks_expect(const struct sink *sink, struct live_thread *thread, uint64_t missing)
{
    /* A thread that lacks more may have no timer. */
    thread->unreported_time =
        MINIMUM(missing, thread->tick_reserve + MOST_MISSED_PERIODS * plan_period(sink->plan));
}

static uint64_t even_weight(struct sink *sink, struct live_thread *thread, uint64_t gain)
{
    const uint64_t weight =
        MINIMUM(thread->tick_reserve + gain,
                plan_period(sink->plan) + thread->tick_reserve / RESERVE_DIVISOR);
    thread->tick_reserve += gain - weight;
    sink->cpu.in_tick_reserves += gain - weight;
    return weight;
}

static bool is_in_step(const struct sink *sink, const struct live_thread *thread,
                       enum significance significance)
{
    return is_locked_to_ticks(&thread->tick_lock, plan_period(sink->plan),
                              sink->plan->sampling.tick, significance);
}

uint64_t ticks_weigh(struct sink *sink, struct live_thread *thread, const struct live_event *event)
{
    const struct sample_event *sample = event_body(event);
    const uint64_t period = plan_period(sink->plan), gain = sample->weight;
    find_process(&sink->processes, event->pid)->has_agent = true;
    const uint64_t awake = event->time - MINIMUM(event->time, thread->last_idle_time),
                   since = MAXIMUM(thread->tick_lock.last_sample_time, thread->last_idle_time);
    tick_lock_add_sample(&thread->tick_lock, event, period, sink->plan->sampling.tick);
    const bool has_missed_ticks = gain > MOST_MISSED_PERIODS * period,
               may_be_long_call = sample->tick.is_in_call && awake > period;
    const uint64_t kept = !has_missed_ticks  ? gain
                          : may_be_long_call ? MINIMUM(gain, awake)
                                             : period;
    if (kept < gain) {
        sink->cpu.in_step_with_ticks += gain - kept;
        cpu_add_late_report(sink, thread, gap_before(event, gain - kept),
                            stack_of_routine(sink, event->pid, sample->tick.routine));
    }
    if (may_be_long_call)
        return kept - cpu_take_from_remainder(sink, thread, since, kept);
    return !kept || is_in_step(sink, thread, CONVINCING) ? kept : even_weight(sink, thread, kept);
}

bool ticks_add_sample(struct sink *sink, struct live_thread *thread, const struct live_event *event,
                      struct resolved_sample resolved)
{
    const struct sample_event *sample = event_body(event);
    const bool is_locked = is_in_step(sink, thread, CONVINCING);
    const stack_id if_locked = burst_points_add(&thread->burst_points, sink->profile,
                                                thread->tick_lock.burst_point, resolved.stack),
                   known = call_sites_add_sample(sink, event, resolved.stack,
                                                 is_locked ? if_locked : resolved.stack);
    if (is_locked)
        held_samples_sift(sink, thread, stack_of_routine(sink, event->pid, sample->tick.routine));
    if (known != resolved.stack) {
        held_samples_discard(sink, &(struct held_sample){resolved, known},
                             stack_of_routine(sink, event->pid, sample->tick.routine));
        return false;
    }
    /* A first sample may get a top-up, which cannot be taken back. */
    if (!is_locked && !sample->tick.is_first && is_in_step(sink, thread, SUSPICIOUS)) {
        held_samples_add(sink, thread, (struct held_sample){resolved, if_locked});
    } else {
        held_samples_accept(sink, thread);
        sink_add_sample(sink, &resolved);
    }
    return true;
}

static struct routine_pool *pool_of(struct sink *sink, int32_t pid, uint64_t routine)
{
    struct tick_weights *ticks = &sink->ticks;
    /* The rest of the address changes from one process to the next. */
    const uint64_t key = hash_pair((uintptr_t)tasks_process(&sink->native->tasks, pid)->program,
                                   routine & OFFSET_IN_PAGE);
    uint32_t id = idmap_get(&ticks->pool_of_routine, key);
    if (id == NO_ID) {
        idmap_put(&ticks->pool_of_routine, key, id = (uint32_t)ticks->pools.count);
        ARRAY_PUSH(ticks->pools, (struct routine_pool){0});
    }
    return &ticks->pools.items[id];
}

void ticks_add_first_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                            uint64_t weight)
{
    const struct sample_event *sample = event_body(event);
    const uint64_t period = plan_period(sink->plan);
    struct routine_pool *pool = pool_of(sink, event->pid, sample->tick.routine);
    if (weight < period)
        ARRAY_PUSH(pool->top_ups, (struct owed_time){gap_before(event, period - weight), stack});
}

void ticks_take_unsampled(struct sink *sink, const struct live_event *event)
{
    const struct unsampled_event *unsampled = event_body(event);
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    uint64_t duration = unsampled->duration;
    /* The program before an exec has reported its part. A smaller clock is another process's. */
    if (unsampled->is_start_up && thread->explained_time <= duration)
        duration -= thread->explained_time;
    duration += unsampled->is_start_up ? 0 : thread->tick_reserve;
    thread->tick_reserve = thread->unreported_time = 0;
    find_process(&sink->processes, event->pid)->has_agent = true;
    const struct owed_time remainder = {gap_before(event, duration),
                                        stack_of_routine(sink, event->pid, unsampled->routine)};
    if (!unsampled->is_start_up && duration > MOST_MISSED_PERIODS * plan_period(sink->plan)) {
        cpu_add_late_report(sink, thread, remainder.gap, remainder.stack);
        return;
    }
    cpu_count_explained(sink, thread, duration);
    struct routine_pool *pool = pool_of(sink, event->pid, unsampled->routine);
    if (unsampled->is_start_up)
        cpu_add_unsampled(sink, remainder.gap, STACK_ROOT, UNSAMPLED_START_UP);
    else
        ARRAY_PUSH(pool->remainders, remainder);
}

static void settle_pool(struct sink *sink, struct routine_pool *pool, uint64_t time)
{
    uint64_t wanted = 0, available = 0;
    ARRAY_EACH (top_up, pool->top_ups)
        wanted += top_up->gap.duration;
    ARRAY_EACH (remainder, pool->remainders)
        available += remainder->gap.duration;
    if (available < wanted && time != NO_TIME && time < pool->top_ups.items->gap.to + LONGEST_WAIT)
        return;
    const uint64_t paid = MINIMUM(wanted, available);
    ARRAY_EACH (top_up, pool->top_ups) {
        const struct sample_gap gap = top_up->gap;
        const uint64_t duration = scale_share(gap.duration, paid, wanted);
        sink->cpu.sampled += duration;
        if (duration)
            sink_add_activity(sink, gap.pid, gap.tid,
                              (struct activity_record){.stack = top_up->stack,
                                                       .state = THREAD_RUNNING,
                                                       .unsampled = UNSAMPLED_LIKE_SAMPLE,
                                                       .from = gap.from,
                                                       .to = gap.to,
                                                       .duration = duration});
    }
    ARRAY_EACH (remainder, pool->remainders) {
        remainder->gap.duration = scale_share(remainder->gap.duration, available - paid, available);
        cpu_add_unsampled(sink, remainder->gap, remainder->stack, UNSAMPLED_ANYWHERE);
    }
    ARRAY_FREE(pool->top_ups);
    ARRAY_FREE(pool->remainders);
}

void ticks_settle(struct sink *sink, uint64_t time)
{
    struct tick_weights *ticks = &sink->ticks;
    if (time != NO_TIME && time < ticks->next_settling)
        return;
    ticks->next_settling = time + SETTLING_INTERVAL;
    ARRAY_EACH (pool, ticks->pools)
        settle_pool(sink, pool, time);
}

void ticks_keep_threads(struct sink *sink)
{
    struct tasks *tasks = &sink->native->tasks;
    ARRAY_EACH (held, sink->held)
        tasks_find(tasks, held->sample.pid, held->sample.tid);
    ARRAY_EACH (pool, sink->ticks.pools) {
        ARRAY_EACH (top_up, pool->top_ups)
            tasks_find(tasks, top_up->gap.pid, top_up->gap.tid);
        ARRAY_EACH (remainder, pool->remainders)
            tasks_find(tasks, remainder->gap.pid, remainder->gap.tid);
    }
}

void tick_weights_free(struct tick_weights *ticks)
{
    ARRAY_EACH (pool, ticks->pools) {
        ARRAY_FREE(pool->top_ups);
        ARRAY_FREE(pool->remainders);
    }
    ARRAY_FREE(ticks->pools);
    idmap_free(&ticks->pool_of_routine);
}
