/* call_site_shares.h - keeps the timer from giving a call more time than it can have had.
 *
 * A thread that follows a clock can be in step with the ticks without ever sleeping, which
 * tick_lock.h cannot see. So the observer reads, at random moments, whether the return addresses of
 * recent samples are still in their places (sampled_sites.h, waits/call_site_reader.h). One may
 * stay there after its call has returned, so how often it is found is an upper bound on that call's
 * share.
 *
 * A block of a few samples is compared with the readings among them, so a program may change what
 * it does. If the samples have a call far more often than the readings, the surplus is
 * [not sampled], under the caller. Some samples are in the profile before that is certain, so later
 * ones are discarded in their place.
 *
 * The same readings serve activity_shares.h, whose discarded samples keep no caller. */
#ifndef PROFTUI_SINK_CALL_SITE_SHARES_H
#define PROFTUI_SINK_CALL_SITE_SHARES_H

#include "live/sink/activity_shares.h"
#include "live/sink/processes.h"
#include "live/sink/site_share.h"

struct thread_call_sites {
    int32_t tid;
    uint64_t kept_until;    /* unless it has another sample */
    uint64_t stack_pointer; /* of the last sample; 0 if that was in Python */
    uint64_t sleep_time;    /* of the last look that saw it sleep */
    uint64_t look_time;
    struct schedule schedule; /* these two are of that look */
    bool was_running;
    /* Recent nanoseconds: on a processor, waiting for one where readings were not left out, and
     * waking. */
    float running, unexcluded_waits, waking;
    uint64_t reading_times[MOST_PENDING_MOMENTS]; /* since the totals last changed */
    uint32_t reading_count, standstills;
    uint32_t samples_in_block;
    struct activity_shares activity;
    ARRAY(struct site_share) sites;
    struct idmap by_site;
};

/* Of the threads that have lately had a sample. All zeros is a new one. */
struct call_site_shares {
    ARRAY(struct thread_call_sites) threads;
    struct idmap by_tid;
    uint64_t native_cuts, python_cuts; /* samples that were discarded at a site of that kind */
    uint64_t doubtful_time;            /* of samples with a surplus that could not be confirmed */
};

void call_sites_take_look(struct sink *sink, const struct live_event *event);
/* For EVENT_CALL_SITES. */
void call_sites_take_reading(struct sink *sink, const struct live_event *event);
/* For the sample that has just been resolved to `stack`. `trusted` is the part of that, from the
 * root, which other checks have left. Returns what this one leaves. */
stack_id call_sites_add_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                               stack_id trusted);
/* Tells the observer what to read from now on. */
void call_sites_end_round(struct sink *sink, uint64_t time);
void call_sites_describe(struct sink *sink);
void call_site_shares_free(struct call_site_shares *shares);

#endif
