/* methods.h - methods as frames. A method may be used before it is named, or never be named. */
#ifndef PROFTUI_MLPD_METHODS_H
#define PROFTUI_MLPD_METHODS_H

#include "load/mlpd/assemblies.h"
#include "load/mlpd/path_cache.h"
#include "load/mlpd/ranges.h"
#include "model/profile.h"

#define NO_FRAMES_NAME "[no managed frames]"

enum method_trait {
    METHOD_HAS_CODE = 1 << 0, /* it has a range in `code` */
    METHOD_CALLS_NATIVE = 1 << 1,
    METHOD_TRANSFERS = 1 << 2, /* it reads or writes, and may block or keep the kernel busy */
};

struct method {
    uint64_t id;
    const char *name; /* as Mono spells it, from profile_string; or NULL */
    unsigned traits;
    enum thread_state state; /* that the native code which it calls puts the thread in */
};

struct backtrace_step {
    uint64_t method;
    stack_id stack;
};

/* Start with `profile`, that of `assemblies`, `paths` and `most_frames` set. */
struct methods {
    struct profile *profile;
    struct idmap frames;
    ARRAY(struct method) of_frame;
    struct address_ranges code; /* to frames */
    size_t unnamed;
    struct logged_assemblies assemblies;
    bool has_new_names;
    struct path_cache paths;

    uint64_t most_frames; /* a backtrace this long may have lost its outer frames */
    uint64_t backtraces, cut_backtraces;
    ARRAY(struct backtrace_step) last_backtrace;
};

frame_id methods_add(struct methods *methods, uint64_t id);

static inline frame_id methods_frame(struct methods *methods, uint64_t id)
{
    const frame_id frame = idmap_get(&methods->frames, id);
    return frame != NO_ID ? frame : methods_add(methods, id);
}

/* The stack of a call to a method. */
static inline stack_id methods_extend(struct methods *methods, stack_id caller, uint64_t id)
{
    const frame_id frame = methods_frame(methods, id);
    stacks_prefetch(&methods->profile->stacks, caller, frame);
    return stacks_intern(&methods->profile->stacks, caller, frame);
}

/* Takes in an EVENT_JIT. */
void methods_define(struct methods *methods, const struct mono_event *event);
/* Gives the frames their functions. A method's assembly is logged after its name. Returns
 * whether any may have changed. */
bool methods_bind_names(struct methods *methods);
/* `outermost` is the first of `count` methods, and each next inner one is `stride` further on. */
stack_id methods_stack(struct methods *methods, const uint64_t *outermost, size_t count,
                       ptrdiff_t stride);

static inline bool methods_may_be_cut(const struct methods *methods, uint64_t depth)
{
    return depth == methods->most_frames || depth > DEEPEST_STACK;
}

static inline void methods_count_backtrace(struct methods *methods, uint64_t depth)
{
    methods->backtraces++;
    methods->cut_backtraces += methods_may_be_cut(methods, depth);
}

/* A stack of one frame that is only a name. */
stack_id methods_named_stack(struct methods *methods, const char *name);
void methods_free(struct methods *methods);

#endif
