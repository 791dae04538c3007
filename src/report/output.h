/* output.h - writing a report or an export so that a failure loses nothing. */
#ifndef PROFTUI_OUTPUT_H
#define PROFTUI_OUTPUT_H

#include "report/export.h"
#include "report/report.h"

typedef void answer_writer(FILE *out, const struct answer *answer);

/* What a file's name says that it should hold. */
struct file_kind {
    const char *ending;
    bool is_export;
    unsigned format; /* an export_format or a report_format */
};

/* Text, for any name that says nothing else. */
const struct file_kind *file_kind_of(const char *path);

answer_writer *report_writer(enum report_format format);
answer_writer *export_writer(enum export_format format);

/* NULL or "-" is standard output. An existing file is replaced only once the new one is whole. A
 * reader that has closed its pipe wanted no more, which is no failure. */
bool write_output(const char *path, answer_writer *writer, const struct answer *answer,
                  struct error *error);

#endif
