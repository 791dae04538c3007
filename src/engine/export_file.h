/* export_file.h - writing an export or a snapshot: under what name, and what to say of it. */
#ifndef PROFTUI_EXPORT_FILE_H
#define PROFTUI_EXPORT_FILE_H

#include "report/export.h"
#include "report/output.h"

/* There the snapshot gets a name of its own. */
bool names_snapshot_folder(const struct output *output);
/* Makes it if need be, and checks that it can be written to. */
bool prepare_snapshot_folder(const char *folder, struct error *error);

/* `answer` is to any question about the profile. */
void write_snapshot_notes(FILE *out, const struct output *output, const struct answer *answer);

/* "12.0 KiB, with 40 lines of source from 2 files (main.c, parse.c)" */
struct write_remark {
    char text[256];
};

/* Says on `notes`, unless that is NULL, what a snapshot holds and where it is. False unless the
 * output's own path now holds it; the error says if it was written elsewhere. */
bool write_export_file(const struct export *export, struct output output, FILE *notes,
                       struct write_remark *remark, struct error *error);

#endif
