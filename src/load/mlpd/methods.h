/* methods.h - methods as frames. A method may be used before it is named, or never be named. */
#ifndef PROFTUI_MLPD_METHODS_H
#define PROFTUI_MLPD_METHODS_H

#include "load/mlpd/decoder.h"
#include "load/mlpd/ranges.h"
#include "model/profile.h"

#define NO_FRAMES_NAME "[no managed frames]"

enum method_trait {
    METHOD_HAS_CODE = 1 << 0, /* it has a range in `code` */
    METHOD_CALLS_NATIVE = 1 << 1,
    METHOD_WAITS = 1 << 2, /* the native code that it calls puts the thread to sleep */
};

/* Start with only `profile` set. */
struct methods {
    struct profile *profile;
    struct idmap frames;
    ARRAY(uint8_t) traits;      /* by frame */
    struct address_ranges code; /* to frames */
    size_t unnamed;
};

frame_id methods_add(struct methods *methods, uint64_t id);

static inline frame_id methods_frame(struct methods *methods, uint64_t id)
{
    const frame_id frame = idmap_get(&methods->frames, id);
    return frame != NO_ID ? frame : methods_add(methods, id);
}

/* Takes in an EVENT_JIT. Returns whether its id meant another method until now. */
bool methods_define(struct methods *methods, const struct event *event);
/* A stack of one frame that is only a name. */
stack_id methods_named_stack(struct methods *methods, const char *name);
void methods_free(struct methods *methods);

#endif
