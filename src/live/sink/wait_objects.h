/* wait_objects.h - the names of what threads wait for. Many like objects share one, so that rows
 * and memory stay bounded. Every name is from profile_string. */
#ifndef PROFTUI_SINK_WAIT_OBJECTS_H
#define PROFTUI_SINK_WAIT_OBJECTS_H

#include "live/sink/processes.h"

/* All zeros is a new one. */
struct wait_objects {
    struct idmap admitted;     /* the hash of each name that has a row of its own */
    struct idmap family_sizes; /* by the hash of the name that the rest of a family share */
    struct idmap by_address;   /* a cache, into `lock_names` */
    ARRAY(const char *) lock_names;
};

/* For a file's path, a peer, or a program. */
const char *object_of_name(struct sink *sink, const char *name);
/* For a lock or a condition variable: its symbol, or else its address. */
const char *object_at_address(struct sink *sink, int32_t pid, uint64_t address);
void wait_objects_free(struct wait_objects *objects);

#endif
