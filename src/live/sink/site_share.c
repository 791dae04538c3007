#include "live/sink/site_share.h"

enum {
    /* Any more between two samples are of a thread that stands still. */
    MOST_READINGS_FOR_SAMPLE = 3,
    WEIGHT_REMEMBERED = 2048,
    PHASES_REMEMBERED = 1024,
    /* Of readings at a standstill. With less, a surplus of a tenth could be missed by chance. */
    LEAST_WEIGHT_TO_CLEAR = 256,
    /* Likewise for a large one. */
    LEAST_WEIGHT_TO_JUDGE = 12,
    /* Readings in waits that are presumed to have lacked the site. */
    PRIOR_READINGS = 4,
};

/* Less may be the tick itself and its sample, during which the thread stands still. */
static const float LEAST_DEPENDENCE = 0.03F;
/* In each block without them, so that about every tenth has readings at a standstill again. */
static const float WEIGHT_FORGOTTEN_AT_STANDSTILL = 0.25F;

static bool is_in_step(const struct site_share *share)
{
    return dependence_on_phase(&share->by_phase) > LEAST_DEPENDENCE;
}

static void add_counts(struct reading_counts *to, struct reading_counts counts)
{
    to->all += counts.all;
    to->found += counts.found;
}

void site_add_reading(struct site_share *share, struct call_site_reading reading, uint32_t moment,
                      bool is_elsewhere)
{
    /* The return address of a call that comes and goes in step may have outlasted it. */
    const bool is_stale = is_elsewhere && is_in_step(share);
    const bool is_found = !reading.is_known || (reading.value == share->value && !is_stale);
    const struct reading_counts counts = {1, (float)is_found};
    add_counts(&share->unconfirmed.any, counts);
    if (!reading.is_known)
        return;
    phased_answers_add(&share->by_phase, moment, is_found);
    if (reading.is_at_standstill)
        add_counts(&share->unconfirmed.at_standstill, counts);
}

void site_confirm_readings(struct site_share *share, bool are_of_running,
                           const struct phase_sums *moments, uint32_t count)
{
    if (share->by_phase.count >= PHASES_REMEMBERED)
        phased_answers_halve(&share->by_phase);
    phased_answers_settle(&share->by_phase, moments, count);
    const struct site_readings readings = share->unconfirmed;
    share->unconfirmed = (struct site_readings){0};
    if (are_of_running) {
        add_counts(&share->since_sample.any, readings.any);
        add_counts(&share->since_sample.at_standstill, readings.at_standstill);
    } else {
        share->in_waits.all += share->history & 1 ? readings.any.all : 0;
        share->in_waits.found += readings.any.found;
    }
}

void site_add_hit(struct site_share *share)
{
    share->is_hit = true;
    share->hits++;
    share->hits_in_block++;
}

/* A long system call has many readings for its one sample, so those rule nothing out. */
static struct reading_counts counts_for_sample(struct reading_counts counts, bool is_long_call)
{
    const float all = MINIMUM(counts.all, MOST_READINGS_FOR_SAMPLE);
    return (struct reading_counts){all, is_long_call ? all
                                                     : all * counts.found / MAXIMUM(counts.all, 1)};
}

void site_end_sample(struct site_share *share, bool is_long_call)
{
    const struct site_readings readings = share->since_sample;
    share->since_sample = (struct site_readings){0};
    share->history = share->history << 1 | share->is_hit;
    share->is_hit = false;
    add_counts(&share->in_block.any, counts_for_sample(readings.any, is_long_call));
    add_counts(&share->in_block.at_standstill,
               counts_for_sample(readings.at_standstill, is_long_call));
}

void site_end_block(struct site_share *share, struct thread_fractions parts)
{
    /* A thread that was preempted waits as its samples find it, and one that yields does not. So
     * this is how often the readings in known waits had the site, for each time that a sample had.
     */
    const float likeness = share->in_waits.found / (share->in_waits.all + PRIOR_READINGS);
    const struct reading_parts alike = {parts.running, MINIMUM(likeness, 1) * parts.preempted};
    struct site_comparison *still = &share->at_standstill;
    const struct site_readings readings = share->in_block;
    if (readings.any.all > 0)
        site_comparison_add_block(&share->recent, share->hits_in_block, readings.any, alike);
    if (readings.at_standstill.all > 0 && site_is_suspected(share))
        site_comparison_add_block(still, share->hits_in_block, readings.at_standstill, alike);
    else if (readings.any.all > 0 && still->weight > WEIGHT_FORGOTTEN_AT_STANDSTILL)
        site_comparison_scale(still, 1 - WEIGHT_FORGOTTEN_AT_STANDSTILL / still->weight);
    share->in_block = (struct site_readings){0};
    share->hits_in_block = 0;
    if (share->recent.weight > WEIGHT_REMEMBERED) {
        site_comparison_scale(&share->recent, 0.5F);
        share->hits /= 2;
        share->kept_hits /= 2;
        share->in_waits =
            (struct reading_counts){share->in_waits.all / 2, share->in_waits.found / 2};
    }
}

/* A false alarm costs only the surplus that chance has given, so less than CONVINCING will do. */
static bool has_confirmed_surplus(const struct site_share *share)
{
    return (shows_surplus(&share->recent, SUSPICIOUS) && is_in_step(share)) ||
           (shows_surplus(&share->recent, SUFFICIENT) &&
            shows_surplus(&share->at_standstill, SUGGESTIVE));
}

bool site_keep_hit(struct site_share *share)
{
    if (has_confirmed_surplus(share) &&
        share->kept_hits >= share->hits * confirmed_part(&share->recent))
        return false;
    share->kept_hits++;
    return true;
}

bool site_is_suspected(const struct site_share *share)
{
    return shows_surplus(&share->recent, SUGGESTIVE);
}

/* Until such readings leave no doubt, or no surplus. */
bool site_needs_standstill(const struct site_share *share)
{
    const struct site_comparison *sums = &share->at_standstill;
    return site_is_suspected(share) && !is_in_step(share) && !shows_surplus(sums, CONVINCING) &&
           (sums->weight < LEAST_WEIGHT_TO_CLEAR || shows_surplus(sums, 0));
}

bool site_is_doubtful(const struct site_share *share)
{
    return shows_surplus(&share->recent, CONVINCING) &&
           share->at_standstill.weight < LEAST_WEIGHT_TO_JUDGE && !has_confirmed_surplus(share);
}
