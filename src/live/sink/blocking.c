#include "live/sink/state.h"

/* A sample this soon before a look is taken to be of the hold that the look saw. One after it is
 * not: a holder that the look has delayed lets go at once. */
#define NEARNESS (MILLISECOND / 5)
#define SAMPLES_KEPT (2 * SECOND)
#define LONGEST_WAIT_FOR_SAMPLE (3 * SECOND)
/* The kernel's usual tick, which limits the timer. */
#define TICK (4 * MILLISECOND)

/* Among fewer, the holds that are most likely to be sampled would get too much. */
enum { FEWEST_STAND_INS = 8 };
/* They stand for at most this part more than their chances predict, as 1/N. For the rest of the
 * time the holder was not running. */
enum { SURPLUS_SHARE = 2 };

static struct holder_samples *samples_of(const struct blocking *blocking, int32_t tid)
{
    ARRAY_EACH (holder, blocking->holders)
        if (holder->tid == tid)
            return holder;
    return NULL;
}

void blocking_add_sighting(struct sink *sink, struct lock_waiter *waiter,
                           struct hold_sighting sighting)
{
    struct blocking *blocking = &sink->waits.blocking;
    ARRAY_PUSH(waiter->sightings, sighting);
    if (sighting.tid == UNKNOWN_NUMBER)
        return;
    struct holder_samples *holder = samples_of(blocking, sighting.tid);
    for (size_t i = 0; !holder && i < blocking->holders.count; i++)
        if (blocking->holders.items[i].last_hold + SAMPLES_KEPT < sighting.time)
            (holder = &blocking->holders.items[i])->recent.count = 0;
    if (!holder) {
        ARRAY_PUSH(blocking->holders, (struct holder_samples){0});
        holder = &ARRAY_LAST(blocking->holders);
    }
    holder->tid = sighting.tid;
    holder->last_hold = sighting.time;
}

void blocking_add_sample(struct blocking *blocking, const struct live_event *sample, stack_id stack)
{
    struct holder_samples *holder = samples_of(blocking, sample->tid);
    if (!holder)
        return;
    if (holder->recent.count && holder->recent.items->time + 2 * SAMPLES_KEPT < sample->time) {
        size_t kept = 0;
        ARRAY_EACH (recent, holder->recent)
            if (recent->time + SAMPLES_KEPT >= sample->time)
                holder->recent.items[kept++] = *recent;
        holder->recent.count = kept;
    }
    ARRAY_PUSH(holder->recent, (struct dated_stack){sample->time, stack});
}

void blocking_add_wait(struct lock_waiter *waiter, const char *object, uint64_t duration)
{
    ARRAY_EACH (wait, waiter->waits)
        if (wait->object == object) {
            wait->duration += duration;
            return;
        }
    ARRAY_PUSH(waiter->waits, (struct lock_time){object, duration});
}

/* `hold->weight` is nanoseconds by now. */
static void charge(struct sink *sink, const struct hold_sighting *hold, enum unsampled_kind kind)
{
    if (hold->weight)
        sink_add_activity(
            sink, hold->pid, hold->tid,
            (struct activity_record){.stack = hold->stack,
                                     .state = hold->state,
                                     .from = hold->time - MINIMUM(hold->time, hold->weight),
                                     .to = hold->time,
                                     .duration = hold->weight,
                                     .unsampled = kind,
                                     .object = hold->object,
                                     .is_blocking = true});
}

static bool is_same_holder(const struct hold_sighting *a, const struct hold_sighting *b)
{
    return a->tid == b->tid && a->object == b->object;
}

static void add_to_unsampled(struct lock_waiter *waiter, struct hold_sighting hold)
{
    ARRAY_EACH (earlier, waiter->unsampled)
        if (is_same_holder(earlier, &hold)) {
            earlier->weight += hold.weight;
            return;
        }
    ARRAY_PUSH(waiter->unsampled, hold);
}

/* The holder was seen to run with the lock from `start` until `hold.time`. */
static void charge_running_holder(struct sink *sink, struct lock_waiter *waiter,
                                  struct hold_sighting hold, uint64_t start)
{
    const struct holder_samples *holder = samples_of(&sink->waits.blocking, hold.tid);
    size_t end = holder ? holder->recent.count : 0;
    while (end && holder->recent.items[end - 1].time > hold.time)
        end--;
    size_t first = end;
    while (first && holder->recent.items[first - 1].time >= start)
        first--;
    const uint64_t span = hold.time - start;
    const uint64_t period =
        MAXIMUM(plan_period(sink->plan),
                sink->plan->method == METHOD_TIMER || sink->python.outside_time ? TICK : 0);
    /* One that is long enough for a sample, and has none, was queued or in the kernel. */
    if (first == end && span >= period)
        charge(sink, &hold, UNSAMPLED_ANYWHERE);
    else if (first == end)
        add_to_unsampled(waiter, hold);
    uint64_t left = hold.weight;
    for (size_t i = first; i < end; i++) {
        hold.stack = holder->recent.items[i].stack;
        hold.time = holder->recent.items[i].time;
        left -= hold.weight = left / (end - i);
        charge(sink, &hold, UNSAMPLED_LIKE_SAMPLE);
        hold.weight = span < period ? hold.weight * (period - span) / span : 0;
        if (hold.weight)
            ARRAY_PUSH(waiter->stand_ins, hold);
    }
}

/* False if it is to wait for more samples. */
static bool charge_stand_ins(struct sink *sink, struct lock_waiter *waiter,
                             const struct hold_sighting *hold, uint64_t time)
{
    uint64_t shares = 0, count = 0;
    ARRAY_EACH (stand_in, waiter->stand_ins) {
        shares += is_same_holder(stand_in, hold) ? stand_in->weight : 0;
        count += is_same_holder(stand_in, hold);
    }
    if (count < FEWEST_STAND_INS && sink->sampled != NO_ID &&
        time < hold->time + LONGEST_WAIT_FOR_SAMPLE)
        return false;
    struct hold_sighting rest = *hold;
    const uint64_t explained = MINIMUM(hold->weight, shares + shares / SURPLUS_SHARE);
    ARRAY_EACH (stand_in, waiter->stand_ins) {
        struct hold_sighting part = *stand_in;
        part.weight =
            is_same_holder(stand_in, hold) ? scale_share(explained, stand_in->weight, shares) : 0;
        charge(sink, &part, UNSAMPLED_LIKE_SAMPLE);
    }
    rest.weight -= explained;
    charge(sink, &rest, UNSAMPLED_ANYWHERE);
    return true;
}

static void charge_unsampled(struct sink *sink, struct lock_waiter *waiter, uint64_t time)
{
    size_t kept = 0;
    ARRAY_EACH (hold, waiter->unsampled)
        if (!charge_stand_ins(sink, waiter, hold, time))
            waiter->unsampled.items[kept++] = *hold;
    waiter->unsampled.count = kept;
    kept = 0;
    ARRAY_EACH (stand_in, waiter->stand_ins) {
        bool is_awaited = false;
        ARRAY_EACH (hold, waiter->unsampled)
            is_awaited |= is_same_holder(stand_in, hold);
        if (is_awaited)
            waiter->stand_ins.items[kept++] = *stand_in;
    }
    waiter->stand_ins.count = kept;
}

/* Makes the weights of each object's sightings add up to the time that was waited for it. */
static void scale_sightings(struct sink *sink, struct lock_waiter *waiter, uint64_t time)
{
    ARRAY_EACH (sighting, waiter->sightings)
        blocking_add_wait(waiter, sighting->object, 0);
    ARRAY_EACH (wait, waiter->waits) {
        uint64_t weights = 0;
        ARRAY_EACH (sighting, waiter->sightings)
            weights += sighting->object == wait->object ? sighting->weight : 0;
        ARRAY_EACH (sighting, waiter->sightings)
            if (weights && sighting->object == wait->object)
                sighting->weight = scale_share(wait->duration, sighting->weight, weights);
        if (!weights)
            charge(sink,
                   &(struct hold_sighting){time, wait->duration, wait->object, UNKNOWN_NUMBER,
                                           .tid = UNKNOWN_NUMBER},
                   UNSAMPLED_ANYWHERE);
    }
    waiter->waits.count = 0;
}

void blocking_settle(struct sink *sink, struct lock_waiter *waiter, uint64_t time)
{
    const size_t count = waiter->sightings.count;
    scale_sightings(sink, waiter, MINIMUM(time, monotonic_now()));
    for (size_t i = 0; i < count;) {
        struct hold_sighting hold = waiter->sightings.items[i++];
        const uint64_t start = hold.time;
        for (; i < count; i++) {
            const struct hold_sighting *next = &waiter->sightings.items[i];
            if (!next->goes_on || !is_same_holder(next, &hold) || next->state != hold.state ||
                next->stack != hold.stack)
                break;
            hold.time = next->time;
            hold.weight += next->weight;
        }
        /* Only if the waiter slept through the time before the look was the lock held then. */
        const bool is_brief = !hold.goes_on && hold.mean_sleep && hold.mean_sleep < NEARNESS;
        const uint64_t held_since = is_brief ? start : start - MINIMUM(start, NEARNESS);
        if (hold.state == THREAD_RUNNING && hold.tid != UNKNOWN_NUMBER && !hold.is_of_process &&
            held_since < hold.time)
            charge_running_holder(sink, waiter, hold, held_since);
        else
            charge(sink, &hold, UNSAMPLED_ANYWHERE);
    }
    charge_unsampled(sink, waiter, time);
    /* The rest of the wait that it is in belongs to the last holder that was seen. */
    if (count) {
        waiter->sightings.items[0] = waiter->sightings.items[count - 1];
        waiter->sightings.items[0].weight = 1;
        waiter->sightings.count = 1;
    }
}

void lock_waiter_free(struct lock_waiter *waiter)
{
    ARRAY_FREE(waiter->sightings);
    ARRAY_FREE(waiter->waits);
    ARRAY_FREE(waiter->unsampled);
    ARRAY_FREE(waiter->stand_ins);
}

void blocking_free(struct blocking *blocking)
{
    ARRAY_EACH (holder, blocking->holders)
        ARRAY_FREE(holder->recent);
    ARRAY_FREE(blocking->holders);
}
