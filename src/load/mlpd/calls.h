/* calls.h - one thread's enters and leaves as self time and calls for each stack.
 *
 * This keeps the open calls and the clock, and touches the profile only when a window ends. It
 * gathers the calls in batches for the call sums. */
#ifndef PROFTUI_MLPD_CALLS_H
#define PROFTUI_MLPD_CALLS_H

#include "load/mlpd/call_sums.h"
#include "load/mlpd/scanner.h"

/* All zeros is a thread that has made no call. */
struct call_stack {
    struct call_sums *call_sums;
    series_id series;
    /* Call 0 stands for none. Up to `old` come those that were open when the batch began, each at
     * its depth, and then the new ones. */
    call_list list;
    uint32_t old, innermost;
    uint32_t depth, deepest;
    ARRAY(stack_id) stacks;    /* of the old calls */
    uint64_t clock;            /* time is accounted for up to here */
    struct call_window window; /* its end is 0 while the clock is unknown */
    ARRAY(uint64_t) starts; /* of the open calls, by depth less one, if the profile keeps a trace */
};

/* Before the first call. */
void calls_start(struct call_stack *calls, struct call_sums *call_sums, series_id series);
void calls_add(struct call_stack *calls, uint64_t time, uint64_t method, bool enters);
/* These add a stretch of enters and leaves, and move the decoder's bases on. The first scans them
 * as it goes, which is quicker than in two passes, and returns how many bytes it took. */
size_t calls_read(struct call_stack *calls, struct decoder *decoder, struct bytes bytes);
void calls_add_scanned(struct call_stack *calls, struct decoder *decoder, const uint64_t *packed,
                       size_t count);

/* These end the batch, and may be used on a thread that has made no call. */

/* STACK_ROOT outside any call. */
stack_id calls_current(struct call_stack *calls);
/* The innermost call has run at least until `time`. */
void calls_advance(struct call_stack *calls, uint64_t time);
/* Events were lost: the time until the next one belongs to no known call. */
void calls_skip_gap(struct call_stack *calls);
/* The thread has ended: gives back the room for a batch, since a run may have many thousands. */
void calls_shrink(struct call_stack *calls);
void calls_free(struct call_stack *calls);

#endif
