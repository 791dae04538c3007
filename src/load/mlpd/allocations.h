/* allocations.h - allocations by thread, type and backtrace. */
#ifndef PROFTUI_MLPD_ALLOCATIONS_H
#define PROFTUI_MLPD_ALLOCATIONS_H

#include "load/mlpd/survivors.h"
#include "load/mlpd/threads.h"
#include "load/mlpd/types.h"

enum { RECENT_OBJECTS = 1024 };

struct recent_object {
    uint64_t address;
    type_id type;
};

struct recent_series {
    const struct mono_thread *thread;
    series_id series;
};

/* Start with the first six set. */
struct allocations {
    metric_id metric;
    struct methods *methods;
    struct types *types;
    struct mono_threads *threads;
    struct decoder *decoder;
    struct survivors *survivors;

    ARRAY(struct recent_series) series_of_type;
    ARRAY(frame_id) frames; /* of the backtraces of one batch that the cache lacks */
    ARRAY(stack_id) stacks;
    struct recent_object recent[RECENT_OBJECTS];
};

/* Where an allocation counts. `type` is the class or vtable that the event gives. */
series_id allocations_series(struct allocations *allocations, struct mono_thread *thread,
                             uint64_t type, uint64_t object, uint64_t time);
/* The type of an object that was allocated just now, as a thrown one mostly was; or NO_ID. */
type_id allocations_recent_type(const struct allocations *allocations, uint64_t object);
/* `stretch` holds their bytes. It moves the decoder's bases on. */
void allocations_add_scanned(struct allocations *allocations, struct mono_thread *thread,
                             const struct scanned_allocation *events, size_t count,
                             struct bytes stretch);
/* They may be freed more than once. */
void allocations_free(struct allocations *allocations);

#endif
