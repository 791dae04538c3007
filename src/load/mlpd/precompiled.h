/* precompiled.h - how much of a trace's time may be in precompiled (AOT) code.
 *
 * Such a method reports no calls, so its time counts in its caller. It is announced like any other
 * when it is first called, which tells that caller. */
#ifndef PROFTUI_MLPD_PRECOMPILED_H
#define PROFTUI_MLPD_PRECOMPILED_H

#include "load/mlpd/calls.h"

struct first_call {
    uint64_t time;
    frame_id method, caller; /* the latter is NO_ID until it is known */
};

/* All zeros is an empty list. */
struct first_calls {
    ARRAY(struct first_call) list;
    size_t next;      /* the first that a call may still be found around */
    bool calls_began; /* since the latest announcement */
};

/* Takes in an EVENT_JIT. Mono writes a thread's just ahead of the buffer that they fall in. */
void first_calls_announce(struct first_calls *first, struct methods *methods,
                          const struct mono_event *event);
/* The thread's innermost call has run until `time`. */
void first_calls_find_callers(struct first_calls *first, const struct call_stack *calls,
                              uint64_t time);
/* The self time of the callers of methods that were announced but never entered. */
uint64_t time_around_precompiled(const struct first_calls *first, const struct profile *profile,
                                 metric_id time);

#endif
