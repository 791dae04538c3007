/* ticks.h - statistical samples: their leaf, and whether their thread was asleep. */
#ifndef PROFTUI_MLPD_TICKS_H
#define PROFTUI_MLPD_TICKS_H

#include "load/mlpd/threads.h"
#include "load/native/images.h"

struct native_place {
    uint64_t address;
    frame_id frame;
    bool is_asleep; /* a thread was seen sleeping here */
};

/* Start with `methods` and `images` set. */
struct ticks {
    struct methods *methods;
    ARRAY(struct native_place) places;
    struct idmap place_of_address;
    struct address_ranges symbols;  /* to names in the profile's pool */
    struct address_ranges binaries; /* to mappings */
    ARRAY(struct mapping) mappings;
    struct images images;
    size_t named_places; /* those before this are up to date */
    /* Samples that count as running, and those in a call that may or may not have blocked. */
    uint64_t running, ambiguous;
};

struct tick {
    stack_id stack;
    enum thread_state state; /* unless that is running, the stack ends in [asleep] */
};

/* `frames` are the event's managed frames as a stack, or STACK_ROOT. `address` is 0 if unknown. */
struct tick ticks_place(struct ticks *ticks, struct mono_thread *thread, stack_id frames,
                        uint64_t address);
/* Whether so many states were guesses that the running samples are only an estimate. */
bool ticks_are_approximate(const struct ticks *ticks);
/* Takes in an EVENT_SYMBOL or EVENT_BINARY. */
void ticks_learn(struct ticks *ticks, const struct mono_event *event);
/* Brings the names of native frames up to date. */
void ticks_bind_names(struct ticks *ticks, bool have_methods_changed);
void ticks_free(struct ticks *ticks);

#endif
