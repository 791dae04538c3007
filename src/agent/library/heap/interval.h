/* interval.h - how many bytes to let pass before the next sample.
 *
 * Unless the user has chosen one, the mean interval starts at almost nothing, so that a small heap
 * is seen whole. It widens while sampling costs more than its share of the time, and as sampled
 * blocks pile up. Each sample says which interval it was drawn with, so estimates stay unbiased. */
#ifndef PROFTUI_AGENT_INTERVAL_H
#define PROFTUI_AGENT_INTERVAL_H

#include "agent/library/agent.h"

/* For each new process. */
void interval_start(void);
uint64_t interval_now(void);
/* From an exponential distribution with that mean; 0 if it is 1. `random` is any word. */
uint64_t interval_draw(uint64_t mean, uint64_t random);
/* A sample has been taken at `time`, and so many sampled blocks are live. */
void interval_review(uint64_t time, uint64_t cost, uint64_t live_samples);

#endif
