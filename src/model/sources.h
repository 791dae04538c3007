/* sources.h - lines of source text that a profile brings with it, as a snapshot does. */
#ifndef PROFTUI_MODEL_SOURCES_H
#define PROFTUI_MODEL_SOURCES_H

#include "base/array.h"
#include "base/table.h"

/* Of a longer file, nothing is kept. */
enum { MOST_KEPT_LINES = 1 << 21 };

struct kept_line {
    uint32_t number; /* from 1 */
    const char *text;
};

/* Its strings come from profile_string. */
struct kept_source {
    const char *recorded_path, *path; /* the second is where it was found */
    uint64_t modified;
    uint32_t line_count;           /* of the whole file */
    ARRAY(struct kept_line) lines; /* only some, in any order */
};

/* All zeros is an empty table. */
struct kept_sources {
    ARRAY(struct kept_source) files;
    struct idmap file_index, line_index;
    /* By address: the paths in frames that an assembly's debug data on this machine gave. */
    struct idmap named_by_debug_data;
};

/* `file` has no lines. Where two texts of one path disagree, the first one stays. */
void sources_keep_line(struct kept_sources *sources, struct kept_source file,
                       struct kept_line line);
/* NULL if none of it is kept. */
const struct kept_source *sources_find(const struct kept_sources *sources,
                                       const char *recorded_path);
void sources_free(struct kept_sources *sources);

#endif
