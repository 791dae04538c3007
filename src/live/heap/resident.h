/* resident.h - the memory that the kernel counts, set against the heap that we see. */
#ifndef PROFTUI_HEAP_RESIDENT_H
#define PROFTUI_HEAP_RESIDENT_H

#include "live/source.h"

/* Each is the most that any look has found, of memory that is no file's. Start with all zeros. */
struct resident_sizes {
    uint64_t together; /* which counts a page once for each process that shares it */
    uint64_t largest;  /* of one process */
    uint64_t held;     /* in the heap */
};

void resident_look(struct resident_sizes *sizes, const struct process_list *processes,
                   uint64_t held);
/* Facts, and a note if the two are far apart. */
void resident_describe(const struct resident_sizes *sizes, struct profile *profile, uint64_t peak);

#endif
