/* call_sums.h - batches of calls into the profile: finds their stacks, and sums them by stack.
 *
 * Call call_sums_flush before the profile is read. */
#ifndef PROFTUI_MLPD_CALL_SUMS_H
#define PROFTUI_MLPD_CALL_SUMS_H

#include "load/mlpd/methods.h"

struct traced_call {
    uint64_t method;
    uint64_t path;   /* a hash of the methods down to here */
    uint32_t self;   /* within the batch */
    uint32_t caller; /* an earlier call in the list */
};

typedef ARRAY(struct traced_call) call_list;

/* A stretch of time inside one bucket, short enough for 32-bit sums. */
struct call_window {
    uint64_t start, end;
};

/* The calls of a list from `first` on. Those before `first_new` were open when it began, and are
 * not counted again. They, and any call past DEEPEST_STACK, stand at their depth. */
struct call_batch {
    call_list list;
    uint32_t first, first_new;
    stack_id caller_stack; /* of the call before `first` */
    series_id series;
    struct call_window window;
};

struct call_sum {
    uint32_t self, count;
};

/* One thread's sums in one window. Most calls repeat a stack, and a sum costs far less than a row.
 */
struct window_sums {
    series_id series;
    struct call_window window;
    uint64_t last_use;
    ARRAY(struct call_sum) sums; /* by stack */
    ARRAY(stack_id) used;
};

/* Calls in a row of which each made the next, as positions in the batch. */
struct descent {
    uint32_t first, last;
};

enum { OPEN_WINDOWS = 4 };

/* Start with only `methods` set. */
struct call_sums {
    struct methods *methods;
    struct window_sums windows[OPEN_WINDOWS];
    uint64_t batches;
    ARRAY(stack_id) stacks;
    ARRAY(struct descent) descents, missed;
    ARRAY(struct stack_walk) walks;
    ARRAY(frame_id) frames;
    ARRAY(uint32_t) unknown;
};

/* It may be freed more than once. */
void call_sums_free(struct call_sums *call_sums);

/* Enters a batch. Returns the stacks of its calls from `first` on, good until the next. */
const stack_id *call_sums_add(struct call_sums *call_sums, const struct call_batch *batch);
void call_sums_flush(struct call_sums *call_sums);

#endif
