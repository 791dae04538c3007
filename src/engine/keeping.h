/* keeping.h - writing a snapshot: under what name, and what to say of it. */
#ifndef PROFTUI_KEEPING_H
#define PROFTUI_KEEPING_H

#include "report/output.h"
#include "report/snapshot/snapshot.h"

/* There the snapshot gets a name of its own. */
bool names_snapshot_folder(const struct output *output);
/* Makes it if need be, and checks that it can be written to. */
bool prepare_snapshot_folder(const char *folder, struct error *error);

/* `answer` is to any question about the profile. */
void write_snapshot_notes(FILE *out, const struct output *output, const struct answer *answer);

/* "12.0 KiB, with 40 lines of source from 2 files" */
struct write_remark {
    char text[160];
};

/* Says on `notes`, unless that is NULL, what was written where. */
bool keep_snapshot(struct snapshot snapshot, struct output output, FILE *notes,
                   struct write_remark *remark, struct error *error);

#endif
