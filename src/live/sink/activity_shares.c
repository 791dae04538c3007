#include "live/sink/activity_shares.h"

#include <math.h>

/* For so long on either side of a sample, the thread may stand still for the tick. */
#define TICK_MARGIN (MILLISECOND / 20)

enum {
    /* The readings beside the tick are those within this part of it, as 1/N. */
    WINDOW_DIVISOR = 16,
    /* Both the readings and the samples are halved once there are as many of each. */
    LEAST_REMEMBERED = 256,
    /* Fewer beside the tick, or in the minority there, say nothing. */
    LEAST_READINGS = 3,
};

/* If the readings before the tick disagree more, the state may change just before it. */
static const float MOST_DISSENT = 0.2F;
static const float LEAST_POLLING = 0.125F;
/* For a period of several ticks. The harmonics of a loop that is longer still reach 0.16. */
static const float LEAST_DEPENDENCE_OF_LOOP = 0.17F;

void activity_add_reading(struct activity_shares *shares, uint32_t moment, uint16_t activity)
{
    for (int i = 0; i < MOST_POLLING_POINTS; i++)
        phased_answers_add(&shares->polling[i].readings, moment, activity & POLLS_CLOCK);
    for (int i = 0; i < STACK_ZONES; i++)
        phased_answers_add(&shares->zones[i].lock.readings, moment, activity >> i & 1);
}

static void count_reading(struct reading_counts *counts, bool is_counted, bool is_found)
{
    counts->all += (float)is_counted;
    counts->found += (float)(is_counted && is_found);
}

static void halve(struct reading_counts *counts)
{
    *counts = (struct reading_counts){counts->all / 2, counts->found / 2};
}

static bool is_beside_tick(uint64_t distance, uint64_t tick)
{
    return distance >= TICK_MARGIN && distance - TICK_MARGIN < tick / WINDOW_DIVISOR;
}

static void add_to_zone(struct zone_activity *zone, bool has_changed, uint64_t phase, uint64_t tick)
{
    count_reading(&zone->overall, true, has_changed);
    count_reading(&zone->before_tick, is_beside_tick(tick - phase, tick), has_changed);
    count_reading(&zone->after_tick, is_beside_tick(phase, tick), has_changed);
    if (fminf(zone->overall.all, zone->samples) < LEAST_REMEMBERED)
        return;
    halve(&zone->overall);
    halve(&zone->before_tick);
    halve(&zone->after_tick);
    zone->samples /= 2;
    zone->kept_samples /= 2;
}

void activity_settle(struct activity_shares *shares, const uint64_t *times, uint32_t count,
                     uint64_t tick)
{
    struct phase_sums moments[MOST_PENDING_MOMENTS];
    /* This leaves the phases of a single tick. */
    for (uint32_t points = MOST_POLLING_POINTS; points > 0; points--) {
        for (uint32_t i = 0; i < count; i++)
            moments[i] = phase_of(times[i], points * tick);
        phase_lock_settle(&shares->polling[points - 1], moments, count);
    }
    for (struct zone_activity *zone = shares->zones; zone < shares->zones + STACK_ZONES; zone++) {
        const struct phased_answers *readings = &zone->lock.readings;
        for (uint32_t i = 0; i < count; i++)
            if (readings->pending >> i & 1)
                add_to_zone(zone, readings->pending_yes >> i & 1,
                            (times[i] + tick - shares->sample_time % tick) % tick, tick);
        phase_lock_settle(&zone->lock, moments, count);
    }
}

void activity_add_sample(struct activity_shares *shares, uint64_t time, uint64_t weight)
{
    shares->sample_time = time;
    for (int i = 0; i < MOST_POLLING_POINTS; i++)
        phase_lock_add_time(&shares->polling[i], weight);
    for (struct zone_activity *zone = shares->zones; zone < shares->zones + STACK_ZONES; zone++) {
        phase_lock_add_time(&zone->lock, weight);
        if (zone->lock.readings.count == 0 && !zone->lock.readings.pending)
            *zone = (struct zone_activity){.lock = zone->lock};
        zone->samples++;
    }
}

static bool is_steady_before_tick(const struct zone_activity *zone)
{
    const struct reading_counts before = zone->before_tick;
    const float dissent = fminf(before.found, before.all - before.found);
    return dissent < fmaxf(MOST_DISSENT * before.all, LEAST_READINGS);
}

static bool mostly_changes(struct reading_counts counts)
{
    return counts.found > counts.all / 2;
}

/* Then its polling tells whether it is in step, and more surely than the zones would. */
static bool often_polls(const struct activity_shares *shares)
{
    return shares->polling[0].readings.mean > LEAST_POLLING;
}

bool activity_is_unlike_samples(const struct activity_shares *shares, uint16_t activity)
{
    for (int i = 0; i < STACK_ZONES && !often_polls(shares); i++) {
        const struct zone_activity *zone = &shares->zones[i];
        const bool changes = activity >> i & 1;
        if (changes != mostly_changes(zone->before_tick) &&
            changes != mostly_changes(zone->after_tick) &&
            fminf(zone->before_tick.all, zone->after_tick.all) >= LEAST_READINGS &&
            is_steady_before_tick(zone) && is_phase_locked(&zone->lock))
            return true;
    }
    return false;
}

bool activity_polls_in_step(const struct activity_shares *shares)
{
    for (int i = 0; i < MOST_POLLING_POINTS; i++)
        if (is_phase_locked(&shares->polling[i]) &&
            (i == 0 ||
             dependence_on_phase(&shares->polling[i].readings) > LEAST_DEPENDENCE_OF_LOOP))
            return true;
    return false;
}

/* The most that leaves neither state with more than its time, if the samples are like `beside`. */
static float part_to_keep(struct reading_counts overall, struct reading_counts beside)
{
    const float usual = overall.found / overall.all;
    const float sampled = beside.all > 0 ? beside.found / beside.all : usual;
    return sampled > usual ? usual / sampled : sampled < usual ? (1 - usual) / (1 - sampled) : 1;
}

/* Work that is due on the tick may start just before it. But if the stack falls still after the
 * tick, or changes only where a handler would run, the tick itself is the likely cause. */
static bool may_change_before_tick(const struct zone_activity *zone, bool is_deep)
{
    return !is_steady_before_tick(zone) || (!is_deep && mostly_changes(zone->after_tick));
}

static bool has_had_its_share(const struct zone_activity *zone, bool is_deep)
{
    if (!is_phase_locked(&zone->lock))
        return false;
    float part = part_to_keep(zone->overall, zone->before_tick);
    if (may_change_before_tick(zone, is_deep))
        part = fminf(part, part_to_keep(zone->overall, zone->after_tick));
    return zone->kept_samples >= zone->samples * part;
}

bool activity_keep_sample(struct activity_shares *shares)
{
    for (int i = 0; i < STACK_ZONES && !often_polls(shares); i++)
        if (has_had_its_share(&shares->zones[i], i == DEEP_ZONE))
            return false;
    for (int i = 0; i < STACK_ZONES; i++)
        shares->zones[i].kept_samples++;
    return true;
}
