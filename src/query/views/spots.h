/* spots.h - where in a function its cost lies: by source line, or by instruction. */
#ifndef PROFTUI_SPOTS_H
#define PROFTUI_SPOTS_H

#include "query/views/view.h"

struct spot {
    const char *file; /* from labels_string; NULL when unknown, and for an instruction */
    uint32_t line;
    uint64_t address;
    /* An inlined instruction is its own line's self cost, and in the total of each line that it was
     * inlined through. */
    struct weight self, total;
    uint32_t counted_until;
    bool estimated;
    label_id callee; /* the costliest that is called here, or NO_ID */
    uint64_t callee_cost;
};

struct spots {
    ARRAY(struct spot) list;
    struct idmap index;
    struct source_place home; /* a line of the subject itself, if any was seen */
};

void find_spots(struct query *query, bool by_address, struct spots *spots);
/* Adds it if new. Good until the next one is added. */
struct spot *spot_at(struct spots *spots, const char *file, uint32_t line, uint64_t address);
void spots_free(struct spots *spots);

#endif
