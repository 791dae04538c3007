/* shots.h - heap events as the profile's heap shots. */
#ifndef PROFTUI_MLPD_SHOTS_H
#define PROFTUI_MLPD_SHOTS_H

#include "load/mlpd/ranges.h"
#include "load/mlpd/survivors.h"
#include "load/mlpd/types.h"

/* Memory that the runtime has registered as holding roots. */
struct root_area {
    uint64_t start, size, time, source, owner;
    bool removed;
};

struct static_field {
    const char *name;
    uint64_t time;
};

struct pending_root {
    uint64_t object;
    uint64_t origin; /* its slot, or else its kind */
    bool has_slot;
};

/* Start with the first two set. */
struct shots {
    struct types *types;
    struct survivors *survivors;
    bool is_open;
    uint64_t thread; /* the one that writes the open shot */
    struct heap_shot shot;
    size_t begun, finished;

    ARRAY(struct pending_root) roots; /* of the current collection */
    ARRAY(struct root_area) areas;
    struct idmap area_of_start;
    ARRAY(struct static_field) fields;
    struct idmap field_of_address;
    struct address_ranges live_areas; /* made when it is needed */
};

/* Takes in a heap, root or collection event from a thread's buffer. */
void shots_learn(struct shots *shots, const struct mono_event *event, uint64_t thread);
void shots_free(struct shots *shots);

#endif
