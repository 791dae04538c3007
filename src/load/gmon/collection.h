/* collection.h - all of a profile's gmon data: its executables, and what is said about it. */
#ifndef PROFTUI_GMON_COLLECTION_H
#define PROFTUI_GMON_COLLECTION_H

#include "load/gmon/match.h"
#include "load/gmon/program.h"

extern const struct format gmon_format;

struct gmon_collection {
    struct load_context *context;
    ARRAY(struct gmon_program *) programs;
    ARRAY(struct binary *) expected; /* tried before any search */
    bool has_histogram, is_cut;      /* in any file */
    size_t files;
    bool has_lone_name; /* the latest is gmon.out, which every process writes without a prefix */
    /* A live target can tell more about missing time and data, and writes those notes itself. */
    bool is_live;
    bool doubts_executable;       /* a note says that one may not be the build that ran */
    struct binary *symbols_alone; /* stands in for a missing executable */
    uint64_t failed_search;
    bool has_tie;
};

RETURNS_MEMORY struct gmon_collection *gmon_collection(struct load_context *context);
void gmon_collection_free(void *state);

/* Adds it if new. */
RETURNS_MEMORY struct gmon_program *gmon_program_of(struct gmon_collection *collection,
                                                    struct binary *binary);
/* Finds and checks the recording's executable, and shifts the recording to its addresses. NULL,
 * with the error, if there is none to use. */
struct gmon_program *gmon_bind(struct gmon_collection *collection, struct gmon_recording *recording,
                               struct input *input, struct error *error);

/* Brings the notes and facts about all of the data up to date. */
void gmon_describe(struct gmon_collection *collection);

#endif
