/* snapshot.h - a whole profile in one file, which is a pprof profile too. */
#ifndef PROFTUI_REPORT_SNAPSHOT_H
#define PROFTUI_REPORT_SNAPSHOT_H

#include <stdio.h>

#include "report/export.h"

struct snapshot {
    const struct export *export;
    int32_t rank; /* of proftui itself in an MPI job, or UNKNOWN_NUMBER */

    /* What came of it. */
    uint64_t size;
    size_t source_lines;
    struct pool source_files;   /* the paths of those lines, with links resolved */
    struct pool withheld_files; /* which only the profile names, so their text is left out */
    bool lacks_arguments;
};

/* The profiles are settled. The caller checks the stream. */
void write_snapshot(FILE *out, struct snapshot *snapshot);
/* Forgets what came of it. */
void snapshot_clear(struct snapshot *snapshot);

#endif
