/* site_share.h - what the samples and the readings of a thread say of one site
 * (call_site_shares.h), and so how many of its samples may be kept.
 *
 * Another processor may not see a brief call at all, so a surplus must be confirmed. Either the
 * readings depend on the phase of the tick, or those taken at a standstill show the surplus too. */
#ifndef PROFTUI_SINK_SITE_SHARE_H
#define PROFTUI_SINK_SITE_SHARE_H

#include "live/events.h"
#include "live/sink/site_comparison.h"
#include "live/sink/tick_phases.h"

struct site_readings {
    struct reading_counts any, at_standstill;
};

/* Start with all zeros but the first two. */
struct site_share {
    uint64_t address;
    uint16_t value;
    bool is_hit;      /* by the sample in hand */
    uint64_t history; /* a bit for each recent sample, set for a hit; the latest is bit 0 */
    /* Readings pass through these in turn. The first may be of a wait for a processor. */
    struct site_readings unconfirmed, since_sample, in_block;
    struct reading_counts in_waits; /* the ones that were; `all` counts only those after a hit */
    float hits, kept_hits, hits_in_block;
    struct site_comparison recent, at_standstill;
    struct phased_answers by_phase;
};

/* How a thread's recent readings divide. */
struct thread_fractions {
    float running;
    float preempted; /* at most: it waited for a processor, but had not slept */
};

/* `moment` counts the thread's readings that are not yet confirmed. `is_elsewhere` says that it
 * was doing something that no sample finds it at. */
void site_add_reading(struct site_share *share, struct call_site_reading reading, uint32_t moment,
                      bool is_elsewhere);
/* For those readings. Only the `count` moments that are given can show a dependence on the phase.
 */
void site_confirm_readings(struct site_share *share, bool are_of_running,
                           const struct phase_sums *moments, uint32_t count);
void site_add_hit(struct site_share *share);
/* After each sample of the thread, whether it was a hit or not. */
void site_end_sample(struct site_share *share, bool is_long_call);
void site_end_block(struct site_share *share, struct thread_fractions parts);
/* Counts the latest hit as kept, unless the site has had its share. */
bool site_keep_hit(struct site_share *share);

bool site_is_suspected(const struct site_share *share);
bool site_needs_standstill(const struct site_share *share);
/* It seems to have a surplus, which could be neither confirmed nor cleared. */
bool site_is_doubtful(const struct site_share *share);

#endif
