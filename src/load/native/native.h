/* native.h - the addresses of processes into frames and stacks, whoever recorded them.
 *
 * Tell it each mapping, in the order in which they were made. Then, for a sample:
 *
 *     const struct space *space = tasks_process(&native->tasks, pid)->space;
 *     native_add_address(native, space, pc, false);
 *     native_add_address(native, space, caller, true);    for each return address, or else
 *     native_add_callers(native, space, &state);          from registers and a copy of the stack
 *     const stack_id stack = stack_finish(&native->stack, 1);
 *
 * tasks.h gives the sample's series, and follows forks and the names of threads. */
#ifndef PROFTUI_NATIVE_H
#define PROFTUI_NATIVE_H

#include "load/native/images.h"
#include "load/stack_builder.h"
#include "symbols/unwind.h"

enum { RECENT_FRAME_BITS = 16 };

struct recent_frame {
    uint64_t address;
    uint32_t tag; /* the space's version, and whether it is a return address */
    frame_id frame;
};

/* What a frame was made from, so that it can be named again. */
struct frame_position {
    struct image *image; /* NULL for a frame that another input made */
    uint64_t position;
    uint64_t time; /* of its first sample, or NO_TIME unless JIT code is told apart by time */
    unwind_rule_id rule_plus_one;
    bool is_final; /* later names do not change it */
};

struct unwind_step {
    uint64_t address; /* as a call chain would give it */
    uint64_t sp;
    frame_id frame;
};

/* The frames that unwinding passed, innermost first. */
struct unwind_trail {
    ARRAY(struct unwind_step) steps;
};

struct native {
    struct profile *profile;
    struct images images;
    struct tasks tasks;
    struct stack_builder stack;
    struct recent_frame *recent;            /* a lossy cache */
    ARRAY(struct frame_position) positions; /* by frame */
    struct unwinder *unwinder;
    struct unwind_trail *trail; /* added to, unless NULL */
    struct circumstances run;   /* the source adds what it knows, for the advice */
    frame_id unknown;           /* for an address in no mapping */
    struct idmap named_frames;  /* unless it is here, by half the address: see perf/saved.h */
    uint64_t time; /* of the sample in hand, if JIT dumps use its clock; otherwise NO_TIME */
    struct {
        uint64_t samples, throttles;
    } losses;                            /* the source counts them */
    uint64_t user_chains, broken_chains; /* the second is an estimate */
};

/* NULL if a file that the options name cannot be read. */
struct native *native_new(struct load_context *context, struct native_source source,
                          struct error *error);
void native_free(struct native *native);

/* For code only. It replaces whatever it overlaps. False past the limits on mappings. */
bool native_map(struct native *native, const struct mapped *mapped);

/* With `is_return`, these give the frame of the call before that place. */
frame_id native_frame_in(struct native *native, struct image *image, uint64_t position,
                         bool is_return);
frame_id native_frame_slowly(struct native *native, const struct space *space, uint64_t address,
                             bool is_return);

static inline struct recent_frame recent_key(const struct space *space, uint64_t address,
                                             bool is_return)
{
    return (struct recent_frame){.address = address, .tag = space->version * 2 + is_return};
}

static inline struct recent_frame *recent_slot(const struct native *native, struct recent_frame key)
{
    const uint64_t mixed = (key.address ^ (uint64_t)key.tag << 32) * 0x9e3779b97f4a7c15U;
    return &native->recent[mixed >> (64 - RECENT_FRAME_BITS)];
}

static inline frame_id native_frame(struct native *native, const struct space *space,
                                    uint64_t address, bool is_return)
{
    const struct recent_frame key = recent_key(space, address, is_return);
    const struct recent_frame *slot = recent_slot(native, key);
    if (slot->address == key.address && slot->tag == key.tag)
        return slot->frame;
    return native_frame_slowly(native, space, address, is_return);
}

/* Starts to fetch what native_frame will read for an address that is no return address. */
__attribute__((always_inline)) static inline void
native_expect(const struct native *native, const struct space *space, uint64_t address)
{
    __builtin_prefetch(recent_slot(native, recent_key(space, address, false)));
    const struct mapping *mapping = space_find(space, address);
    if (mapping)
        idmap_prefetch(&mapping->image->frame_of_key, (address + mapping->shift) << 1);
}

static inline void native_add_address(struct native *native, const struct space *space,
                                      uint64_t address, bool is_return)
{
    stack_add_frame(&native->stack, native_frame(native, space, address, is_return));
}

/* Unwinds from the state's pc, whose own frame it does not add. */
void native_add_callers(struct native *native, const struct space *space,
                        struct unwind_state *state);
/* On AArch64 a chain of frame pointers skips the caller of a function that has no frame. This adds
 * that caller after the last frame, from the link register; or nothing if `link` is 0. */
void native_add_linked_caller(struct native *native, const struct space *space, uint64_t link,
                              uint64_t first_caller);
/* Counts a chain of frame pointers, by its first return address or 0, for the note on code that
 * keeps none. */
void native_check_frame_pointers(struct native *native, const struct space *space,
                                 uint64_t first_caller);
/* Whether the instruction before the return address could have called that frame's function. A
 * tail call in between makes it seem not to have. */
bool native_may_have_called(struct native *native, const struct space *space,
                            uint64_t return_address, frame_id callee);

/* Applies the names that have come since. */
void native_rename(struct native *native);
/* With the runtime of the program that has most samples. */
struct circumstances native_circumstances(struct native *native);
/* Before the profile is shown: renames, and notes losses, cut stacks, missing names and stale
 * binaries. */
void native_settle(struct native *native);

#endif
