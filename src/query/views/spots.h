/* spots.h - where in a function its cost lies: by source line, or by instruction. */
#ifndef PROFTUI_SPOTS_H
#define PROFTUI_SPOTS_H

#include "query/views/source_files.h"
#include "query/views/view.h"

struct spot {
    const char *file; /* from labels_string; NULL when unknown, and for an instruction */
    uint32_t line;
    uint64_t address;
    struct source_place holder; /* of a nested one: the subject's line that it was inlined into */
    /* An inlined instruction is its own line's self cost, and in the total of each line that it was
     * inlined through. */
    struct weight self, total;
    uint64_t work; /* the part of the total that no deeper call of the subject spent */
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

void find_spots(struct query *query, int side, struct spots *spots);
/* Adds it if new. Good until the next one is added. */
struct spot *spot_at(struct spots *spots, const char *file, uint32_t line, uint64_t address);
void spots_free(struct spots *spots);
/* An empty list of that profile's source files. */
struct source_files source_files_of(const struct query *query, const struct profile *profile);

#endif
