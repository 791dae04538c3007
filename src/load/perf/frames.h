/* frames.h - from an address in a process to a frame, and from a frame to its unwinding rule. */
#ifndef PROFTUI_PERF_FRAMES_H
#define PROFTUI_PERF_FRAMES_H

#include "load/perf/images.h"
#include "load/perf/tasks.h"
#include "symbols/unwind.h"

enum { RECENT_FRAME_BITS = 16 };

struct recent_frame {
    uint64_t address;
    uint32_t tag; /* the space's version, and whether it is a return address */
    frame_id frame;
};

/* What a frame was made from, so that it can be named again. */
struct place {
    struct image *image; /* NULL for a frame that another input made */
    uint64_t position;
    uint64_t time; /* of its first sample, or NO_TIME unless JIT code is told apart by time */
    uint64_t self_samples;
};

struct frames {
    struct profile *profile;
    struct images *images;
    struct recent_frame *recent; /* a lossy cache */
    ARRAY(struct place) places;  /* by frame */
    ARRAY(unwind_rule_id) rules; /* by frame, plus one */
    struct unwinder *unwinder;
    frame_id unknown; /* for an address in no mapping */
    uint64_t time;    /* of the sample in hand, if JIT dumps use its clock; otherwise NO_TIME */
};

void frames_init(struct frames *frames, struct images *images);
void frames_free(struct frames *frames);
frame_id frames_find_slowly(struct frames *frames, const struct space *space, uint64_t address,
                            bool is_return);

static inline struct recent_frame frames_key(const struct space *space, uint64_t address,
                                             bool is_return)
{
    return (struct recent_frame){.address = address, .tag = space->version * 2 + is_return};
}

static inline struct recent_frame *frames_slot(const struct frames *frames, struct recent_frame key)
{
    const uint64_t mixed = (key.address ^ (uint64_t)key.tag << 32) * 0x9e3779b97f4a7c15U;
    return &frames->recent[mixed >> (64 - RECENT_FRAME_BITS)];
}

/* A return address gives the frame of the call before it. */
static inline frame_id frames_find(struct frames *frames, const struct space *space,
                                   uint64_t address, bool is_return)
{
    const struct recent_frame key = frames_key(space, address, is_return);
    const struct recent_frame *slot = frames_slot(frames, key);
    if (slot->address == key.address && slot->tag == key.tag)
        return slot->frame;
    return frames_find_slowly(frames, space, address, is_return);
}

/* Whether an address can have another frame in the next sample, with the same mappings. */
static inline bool frames_depend_on_time(const struct frames *frames)
{
    return frames->time != NO_TIME;
}

/* Moves the state from `frame` to its caller. */
enum unwind_result frames_unwind(struct frames *frames, frame_id frame, struct unwind_state *state);
/* Whether the frame is AArch64 code that has not saved its return address. */
bool frames_return_by_link_register(struct frames *frames, frame_id frame);
/* Applies the names that have come since, and sets each image's counts of samples. */
void frames_settle(struct frames *frames);

#endif
