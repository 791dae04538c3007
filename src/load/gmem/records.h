/* records.h - gmem.out: a header, then a record for each allocation and each release. */
#ifndef PROFTUI_GMEM_RECORDS_H
#define PROFTUI_GMEM_RECORDS_H

#include "base/cursor.h"
#include "load/loader.h"

#define GMEM_MAGIC "GMEM DUMP\n"

enum {
    GMEM_HEADER_SIZE = sizeof GMEM_MAGIC - 1 + sizeof(uint64_t),
    GMEM_DEEPEST = 200, /* the runtime drops the frames beyond */
};

struct gmem_layout {
    size_t word_size;
    enum byte_order order;
};

struct gmem_record {
    bool is_release;
    uint64_t address, size, time;
    uint32_t depth;
    struct cursor calls; /* words, innermost first, each inside a call instruction */
};

enum gmem_result { GMEM_RECORD, GMEM_INCOMPLETE, GMEM_DAMAGED };

/* The file does not say: this is the layout under which most of its start can be read. */
struct gmem_layout gmem_layout_of(struct bytes records);
/* Takes a record off the front of `bytes`. */
enum gmem_result gmem_take(struct bytes *bytes, struct gmem_layout layout,
                           struct gmem_record *record);

/* Whether the program made the calls in these first records. `bias` is where it was loaded. */
bool gmem_fits(struct bytes records, struct binary *program, uint64_t *bias);

#endif
