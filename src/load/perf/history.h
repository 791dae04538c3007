/* history.h - each thread's latest samples, which say where it was when it lost the processor. */
#ifndef PROFTUI_PERF_HISTORY_H
#define PROFTUI_PERF_HISTORY_H

#include "model/profile.h"

struct past_sample {
    uint64_t time;
    stack_id stack;
};

struct thread_history {
    ARRAY(struct past_sample) samples;
};

/* All zeros is an empty one. */
struct history {
    ARRAY(struct thread_history) threads;
};

void history_add(struct history *history, thread_id thread, uint64_t time, stack_id stack);
/* The latest up to that time, or else the first one after; or all zeros. */
struct past_sample history_at(const struct history *history, thread_id thread, uint64_t time);
/* Keeps what history_at needs from that time on, and nothing at all for NO_TIME. */
void history_forget(struct history *history, thread_id thread, uint64_t time);
void history_free(struct history *history);

#endif
