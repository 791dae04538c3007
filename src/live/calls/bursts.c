#include "live/calls/bursts.h"

#include <stdio.h>
#include <unistd.h>

#include "live/procfs.h"

#define FIRST_CREDIT (25 * MILLISECOND)
#define LARGEST_CREDIT (100 * MILLISECOND)
#define CREDIT_FOR_BURST (2 * MILLISECOND)
#define QUEUE_READ_INTERVAL (10 * MILLISECOND)
/* Only so much of a long burst says anything of the gap beside it. */
#define LONGEST_BURST (100 * MILLISECOND)

/* The credit's growth, in thousandths of the time. It is slower in a gap, since turning the
 * breakpoints off and on has costs of its own. */
enum { GROWTH_WHILE_ON = 45, GROWTH_WHILE_OFF = 25 };

struct bursts bursts_new(uint64_t hit_cost, uint64_t now)
{
    return (struct bursts){hit_cost,    (uint64_t)MAXIMUM(sysconf(_SC_NPROCESSORS_ONLN), 1),
                           true,        .credit = FIRST_CREDIT,
                           .time = now, .start = now};
}

/* The burst stands for `share` of the gaps beside it, in which the program ran at its own speed. */
static void weigh_burst(struct bursts *bursts, uint64_t share, uint64_t now,
                        struct event_buffer *events)
{
    const uint64_t length = MAXIMUM(bursts->end - bursts->start, 1);
    /* The program's own time is then lost in the error of what the hits cost. */
    const bool is_too_hurried =
        bursts->cost > length / 2 || bursts->hurried_calls > bursts->calls / 2;
    if (share)
        bursts->certainty =
            MAXIMUM(bursts->certainty, is_too_hurried ? COUNT_AT_LEAST : COUNT_ESTIMATED);
    const struct burst_event body = {(double)share /
                                     (double)(is_too_hurried ? length : length - bursts->cost)};
    event_add(events, (struct live_event){EVENT_BURST, .time = now}, &body, sizeof body);
    bursts->start = now;
    bursts->cost = bursts->calls = bursts->hurried_calls = 0;
}

static uint64_t add_hits(struct bursts *bursts, struct hit_counts counts)
{
    const uint64_t cost =
        MAXIMUM(counts.most_in_one_thread, counts.all / bursts->processors) * bursts->hit_cost;
    bursts->cost += cost;
    bursts->calls += counts.calls;
    bursts->hurried_calls += counts.hurried_calls;
    return cost;
}

/* A thread that gets a fifth of a processor is slowed five times as much by the same hits. So the
 * time for which it is queued earns no credit. */
static uint64_t newly_queued(struct bursts *bursts, struct hit_counts counts, uint64_t now)
{
    if (now < bursts->queue_read_time + QUEUE_READ_INTERVAL || !(bursts->tid || counts.busiest_tid))
        return 0;
    const bool is_same = !counts.busiest_tid || counts.busiest_tid == bursts->tid;
    bursts->pid = is_same ? bursts->pid : counts.busiest_pid;
    bursts->tid = is_same ? bursts->tid : counts.busiest_tid;
    char leaf[sizeof "task/-2147483648/schedstat"];
    snprintf(leaf, sizeof leaf, "task/%d/schedstat", bursts->tid);
    struct text line = {0};
    procfs_read(bursts->pid, leaf, &line);
    const uint64_t before = bursts->queued;
    bursts->queued = strtoull(procfs_after_fields(text_string(&line), 1), NULL, 10);
    bursts->queue_read_time = now;
    text_free(&line);
    return is_same ? bursts->queued - MINIMUM(before, bursts->queued) : 0;
}

void bursts_update(struct bursts *bursts, struct hit_counts counts, bool must_pause, uint64_t now,
                   struct event_buffer *events)
{
    const uint64_t cost = add_hits(bursts, counts);
    const int64_t growth = (int64_t)(now - bursts->time - newly_queued(bursts, counts, now)) *
                           (bursts->is_on ? GROWTH_WHILE_ON : GROWTH_WHILE_OFF) / 1000;
    bursts->credit = MINIMUM(bursts->credit + growth - (int64_t)cost, (int64_t)LARGEST_CREDIT);
    bursts->time = now;
    bursts->end = bursts->is_on ? now : bursts->end;
    if (bursts->is_on && (bursts->credit < 0 || must_pause)) {
        bursts->is_on = false;
        bursts->has_run_out |= bursts->credit < 0;
        bursts->was_paused |= must_pause;
        bursts->certainty = MAXIMUM(bursts->certainty, COUNT_ESTIMATED);
    } else if (bursts->is_on ? now - bursts->start > LONGEST_BURST
                             : bursts->credit >= (int64_t)CREDIT_FOR_BURST && !must_pause) {
        const uint64_t gap_after = now - bursts->end;
        weigh_burst(bursts, (bursts->gap_before + gap_after) / 2, now, events);
        bursts->gap_before = gap_after;
        bursts->is_on = true;
    }
}

bool bursts_are_near(const struct bursts *bursts)
{
    return bursts->credit < (int64_t)(FIRST_CREDIT * 2 / 3);
}

void bursts_finish(struct bursts *bursts, struct hit_counts counts, uint64_t end,
                   struct event_buffer *events)
{
    add_hits(bursts, counts);
    const uint64_t gap_after = bursts->is_on ? 0 : end - MINIMUM(end, bursts->end);
    weigh_burst(bursts, bursts->gap_before / 2 + gap_after, monotonic_now(), events);
}
