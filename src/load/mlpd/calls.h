/* calls.h - one thread's enters and leaves as self time and calls for each stack. */
#ifndef PROFTUI_MLPD_CALLS_H
#define PROFTUI_MLPD_CALLS_H

#include "load/mlpd/methods.h"

/* Time and its entry gather here, and reach the profile when it is left or a time bucket ends. */
struct open_call {
    uint64_t method, self;
    stack_id stack;
    uint32_t entries;
};

/* All zeros is a thread that has made no call. */
struct call_stack {
    struct open_call *open; /* from 1 to `depth`; 0 stands for no call at all */
    size_t depth, deepest, capacity;
    size_t first_unreported;
    series_id series;
    uint64_t clock;                    /* time is accounted for up to here */
    uint64_t window_start, window_end; /* what has gathered lies between, in one bucket */
};

/* Before the first call. */
void calls_start(struct call_stack *calls, series_id series);
void calls_apply(struct call_stack *calls, struct methods *methods, const struct call_event *events,
                 size_t count);
/* The innermost call has run until `time`. Reports all that has gathered. */
void calls_advance(struct call_stack *calls, struct samples *samples, uint64_t time);
/* Events were lost: the time until the next one belongs to no known call. */
void calls_skip_gap(struct call_stack *calls, struct samples *samples);
void calls_free(struct call_stack *calls);

#endif
