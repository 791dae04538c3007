/* output.h - the forms that an answer can be written in, and writing so that a failure loses
 * nothing. */
#ifndef PROFTUI_OUTPUT_H
#define PROFTUI_OUTPUT_H

#include "base/error.h"
#include "report/export.h"
#include "report/report.h"

#define SNAPSHOT_ENDING ".proftui"
/* A file has this ending until it is whole. */
#define DRAFT_ENDING ".part"

struct output_format {
    const char *name;
    const char *endings[2]; /* of the files that are written so without being asked */
    void (*write)(FILE *out, const struct answer *answer);
    void (*write_export)(FILE *out, const struct export *export); /* in its place */
    bool is_export;   /* of all the stacks, rather than a report of a view */
    bool is_snapshot; /* of the whole profile, so it has neither function */
    bool is_timeline; /* of the calls in order of time, and not of their sums */
    bool is_picture, is_binary, holds_notes;
};

/* As the command line spells them. Each ends in NULL. */
extern const char *const report_format_names[], *const export_format_names[];

const struct output_format *output_format_named(const char *name);
/* One that is there, or any path that ends in a slash. */
bool names_folder(const char *path);
/* NULL for a name whose ending says nothing. A folder gets a snapshot. */
const struct output_format *output_format_of(const char *path);

struct output {
    const char *path; /* NULL or "-" is standard output */
    const struct output_format *format;
    bool force;        /* exports stacks that arcs could only invent */
    bool is_only_copy; /* of a live run, which is over and cannot be asked to write again */
};

/* Keeps the request's scope, and its zoom, inversion and comparison where the format can show them.
 */
struct request export_request(const struct request *on_view, const struct output_format *format);
/* Why the answer cannot honestly be written so; or NULL. */
const char *output_refusal(const struct output *output, const struct answer *answer);
/* For a report. An existing file is replaced only once the new one is whole. A reader that has
 * closed its pipe wanted no more, which is no failure. */
bool write_output(const struct output *output, const struct answer *answer, struct error *error);

struct content {
    void (*write)(FILE *out, void *state);
    void *state;
    bool is_private; /* only its owner may read the file */
};

/* The same for anything else. */
bool write_content_to(const char *path, struct content content, struct error *error);

#endif
