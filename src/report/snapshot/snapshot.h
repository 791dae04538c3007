/* snapshot.h - a whole profile in one file, which is a pprof profile too. */
#ifndef PROFTUI_REPORT_SNAPSHOT_H
#define PROFTUI_REPORT_SNAPSHOT_H

#include <stdio.h>

#include "model/profile.h"

struct snapshot {
    const struct profile *profile;
    const struct profile *other_side; /* where the input was itself a comparison; or NULL */
    int32_t rank;                     /* of proftui itself in an MPI job, or UNKNOWN_NUMBER */
    bool without_source;
    const char *source_folder; /* or NULL */

    /* What came of it. */
    uint64_t size;
    size_t source_files, source_lines;
};

/* The profiles are settled. The caller checks the stream. */
void write_snapshot(FILE *out, struct snapshot *snapshot);

#endif
