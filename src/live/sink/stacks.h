/* stacks.h - from a captured stack to its frames, for samples, waits and allocations alike.
 *
 * A copy of the stack may end before the stack does. The callers beyond it then come from
 *
 *   the frame pointers, which the kernel followed at the moment of the sample; or else
 *   a reading of the rest of the stack, made a moment before or after it.
 *
 * A reading is certain if it was made after the sample, and shows the callers that the thread had
 * before it. Otherwise the stack starts at [estimated callers]. With neither, it starts at
 * [truncated]. */
#ifndef PROFTUI_SINK_STACKS_H
#define PROFTUI_SINK_STACKS_H

#include "live/sink/processes.h"
#include "load/native/native.h"
#include "load/perf/conventions.h"

struct stored_page {
    int32_t tid;
    struct stack_page_event page;
};

/* All zeros is a new one. */
struct stack_resolver {
    struct unwind_trail trail;
    ARRAY(struct stored_page *) pages; /* by stack_page_slot; or NULL */
    struct depth_limit depth;
};

/* For EVENT_STACK_PAGE and EVENT_STACK_READING. */
void stacks_take(struct sink *sink, const struct live_event *event);
/* Leaves the frames, and why they are cut, in the native's stack builder. */
void resolve_stack(struct sink *sink, struct live_thread *thread, uint64_t time,
                   const struct stack_capture *capture);
/* Likewise, without Python's. Returns the place there of the trail's first frame, or SIZE_MAX if
 * the stack was not unwound. */
size_t resolve_native_stack(struct sink *sink, struct live_thread *thread, uint64_t time,
                            const struct stack_capture *capture);
void stack_resolver_free(struct stack_resolver *resolver);

#endif
