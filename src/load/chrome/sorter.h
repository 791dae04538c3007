/* sorter.h - a trace's calls in order of their start, in bounded memory.
 *
 * Many writers give a call when it ends, so the outermost comes last, and no stack is known before
 * the whole file is read. Calls are sorted in runs, which go to a temporary file and are merged. */
#ifndef PROFTUI_CHROME_SORTER_H
#define PROFTUI_CHROME_SORTER_H

#include <stdbool.h>

#include "base/array.h"

struct event_call {
    int64_t start, end;
    uint32_t track, name;
    uint32_t position; /* in the file, among the calls */
    uint32_t depth;    /* from 1, for one that a B and an E event enclose; or 0 */
};

/* Which of two calls that start together on one track is the outer. */
enum tie_rule { EARLIER_IN_FILE, LONGER_THEN_EARLIER, LONGER_THEN_LATER };

struct sorted_run;

/* All zeros is an empty one. */
struct sorter {
    enum tie_rule rule; /* it may change until `has_sorted` */
    bool has_sorted;
    int error; /* the errno of the temporary file; nothing more is kept after one */

    ARRAY(struct event_call) calls;
    ARRAY(struct sorted_run *) runs; /* a heap, once it is finished */
    int fd_plus_one;
    uint64_t stored_count;
};

void sorter_add(struct sorter *sorter, struct event_call call);
/* After the last has been added. */
void sorter_finish(struct sorter *sorter);
/* NULL when none is left. Good until the next drop. */
const struct event_call *sorter_first(const struct sorter *sorter);
void sorter_drop_first(struct sorter *sorter);
void sorter_free(struct sorter *sorter);

#endif
