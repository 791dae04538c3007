/* resident_history.h - the resident size of all watched processes over time, in a few steps. */
#ifndef PROFTUI_RESIDENT_HISTORY_H
#define PROFTUI_RESIDENT_HISTORY_H

#include "live/process_tracker.h"
#include "model/facts.h"

enum { RESIDENT_STEPS = 12 };

/* All zeros is a new one. */
struct resident_history {
    uint64_t start, step;
    uint64_t largest[RESIDENT_STEPS]; /* in each step; 0 where there was no look */
};

void resident_history_add(struct resident_history *history, const struct process_list *processes);
void resident_history_describe(const struct resident_history *history, struct facts *facts);

#endif
