/* named_frames.h - frames that a heap profiler or a runtime has named itself, so that no binary is
 * read. */
#ifndef PROFTUI_NAMED_FRAMES_H
#define PROFTUI_NAMED_FRAMES_H

#include "model/profile.h"

/* Either string may be NULL. `file` comes from profile_string. */
struct named_place {
    module_id module;
    const char *name, *file;
    uint64_t line;
    bool may_be_inlined; /* so the file may not be the function's own */
};

frame_id named_frame(struct profile *profile, struct named_place place);
/* For compiled code whose name holds a place, as Node's does; or NO_ID. All its tiers are one
 * function. */
function_id placed_function(struct profile *profile, module_id module, const char *name);
/* Notes it if much of the thread's bytes were allocated by code with no name. */
void note_unnamed_allocators(struct profile *profile, metric_id metric, thread_id thread,
                             const char *subject);

#endif
