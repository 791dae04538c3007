/* nesting.h - one thread's calls, in order of their start, into stacks with self times.
 *
 * A call is inside those that are open when it starts. One that outlasts its caller goes on under
 * the next caller out, so that each keeps its whole duration:
 *
 *     parse    [-------]            parse;include   from 4 to 8
 *     include      [-------]        include         from 8 to 12
 */
#ifndef PROFTUI_CHROME_NESTING_H
#define PROFTUI_CHROME_NESTING_H

#include "load/chrome/sorter.h"
#include "model/profile.h"

struct nested_call {
    struct event_call call;
    frame_id frame;
    stack_id stack;
    uint32_t first_to_end; /* of this and its callers: its depth */
};

/* Start with the first four set. Times must not be negative. */
struct nesting {
    struct profile *profile;
    series_id series;
    bool callees_come_first; /* in the file */
    bool counts_calls;
    ARRAY(struct nested_call) open;
    int64_t clock;
    uint64_t cut_short; /* calls that overlapped too many others to go on */
    uint64_t too_deep;  /* stacks that were begun again under "[truncated]" */
};

void nesting_add(struct nesting *nesting, struct event_call call, frame_id frame);
/* Ends the calls that are open, each at its own time. */
void nesting_finish(struct nesting *nesting);
void nesting_free(struct nesting *nesting);

#endif
