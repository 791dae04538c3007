/* run.h - one recorded run: its events, a buffer at a time, on their way into the profile. */
#ifndef PROFTUI_MLPD_RUN_H
#define PROFTUI_MLPD_RUN_H

#include "load/mlpd/activity.h"
#include "load/mlpd/allocations.h"
#include "load/mlpd/header.h"
#include "load/mlpd/precompiled.h"
#include "load/mlpd/shots.h"
#include "load/mlpd/ticks.h"

struct run_metrics {
    metric_id time, samples, allocated, held, throws, lock_wait;
    metric_id wall; /* NO_ID unless the samples are on the wall clock */
};

struct run {
    struct profile *profile;
    struct mlpd_header header;
    struct run_metrics metrics;
    bool had_approximate_samples; /* the profile, from an earlier file */
    struct decoder decoder;
    struct stretches scanned; /* the one in hand, if it was not scanned ahead */
    struct methods methods;
    struct call_sums call_sums;
    struct types types;
    struct mono_threads threads;
    struct allocations allocations;
    struct ticks ticks;
    struct shots shots;
    struct survivors survivors;
    struct first_calls first_calls;
    struct activity activity;

    struct mono_thread *thread; /* whose buffer is being read */
    uint64_t buffer_start;
    uint64_t buffer_time; /* the latest in it so far */
    uint64_t oldest_time, newest_time;
    uint64_t synced_time; /* every thread's calls and locks up to here have been read */
};

RETURNS_MEMORY struct run *run_new(struct load_context *context, const struct mlpd_header *header,
                                   const char *file);
void run_free(struct run *run);

void run_begin_buffer(struct run *run, uint64_t thread, struct bases bases);
/* Takes in the next part of the buffer, up to the first bytes that are no whole event. Returns how
 * many it used. `ahead` has stretches that were scanned already, or is NULL. */
size_t run_read_events(struct run *run, struct bytes bytes, uint64_t offset,
                       struct stretches *ahead);
/* `is_whole` is false if the rest of it was lost. */
void run_end_buffer(struct run *run, bool is_whole);

/* Makes the profile fit to show. Calls still open have run until `calls_until`, and waits for locks
 * until `waits_until`, unless they are known to have run longer. */
void run_settle(struct run *run, uint64_t calls_until, uint64_t waits_until);
/* After the last settle: frees what only reading needs, before queries want the memory. */
void run_finish(struct run *run);

#endif
