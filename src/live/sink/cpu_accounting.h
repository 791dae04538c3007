/* cpu_accounting.h - makes the total of cpu-clock what the kernel counted.
 *
 * Time that no sample saw gets a row of its own. Where a thread's own clock shows it, it goes to
 * that thread. What is still missing from the total of all processes, such as the time of threads
 * that ended before anything saw them, goes to an unknown thread. */
#ifndef PROFTUI_SINK_CPU_ACCOUNTING_H
#define PROFTUI_SINK_CPU_ACCOUNTING_H

#include "live/sink/processes.h"
#include "model/wall.h"

/* Running time with no sample. */
struct sample_gap {
    int32_t pid, tid;
    uint64_t from, to, duration;
};

/* All zeros is a new one. */
struct cpu_accounting {
    uint64_t explained; /* all that events have reported, whether it is in the profile yet or not */
    uint64_t sampled;   /* in the profile, under stacks that were seen */
    uint64_t unsampled, unsampled_in_kernel; /* the first includes the second */
    uint64_t in_step_with_ticks;             /* likewise */
    uint64_t in_tick_reserves;               /* which no sample has got; ended threads' too */
    ARRAY(struct sample_gap) gaps; /* until the next total shows how much was the kernel's */
    struct cpu_time total;         /* the latest */
    uint64_t total_time;
    uint64_t old_total, old_time; /* one whose events have all come by the time that it is used */
    uint64_t remainder_time;      /* up to which the remainder has been added */
    uint64_t remainder;           /* that was added, less what threads have reported of it since */
    bool has_losses;
};

/* An event has reported this much of the thread's time. */
void cpu_count_explained(struct sink *sink, struct live_thread *thread, uint64_t duration);
/* For time that the thread's clock shows, and that no event has reported. */
void cpu_add_gap(struct sink *sink, struct live_thread *thread, struct sample_gap gap);
/* For time that has been reported. `stack` is as much as is known of where it was spent. */
void cpu_add_unsampled(struct sink *sink, struct sample_gap gap, stack_id stack,
                       enum unsampled_kind kind);
/* For unsampled time that a thread reports so late that it may be in the remainder already. */
void cpu_add_late_report(struct sink *sink, struct live_thread *thread, struct sample_gap gap,
                         stack_id stack);
/* For a system call that has used `duration` since that time. What the remainder holds of it
 * becomes the thread's, and is returned, so that the call's sample can leave it out. */
uint64_t cpu_take_from_remainder(struct sink *sink, struct live_thread *thread, uint64_t since,
                                 uint64_t duration);
void cpu_take_total(struct sink *sink, uint64_t time, struct cpu_time total);
/* Brings the profile up to the last total, less what threads will report themselves. */
void cpu_flush(struct sink *sink);
void cpu_finish(struct sink *sink, uint64_t end, struct cpu_time total);
/* Sets the facts and the `unsampled` note. */
void cpu_describe(struct sink *sink);

#endif
