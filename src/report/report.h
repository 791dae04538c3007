/* report.h - an answer as text, TSV or JSON. The caller checks the stream for errors. */
#ifndef PROFTUI_REPORT_H
#define PROFTUI_REPORT_H

#include <stdio.h>

#include "base/text.h"
#include "query/answer.h"

void write_text_report(FILE *out, const struct answer *answer);
void write_tsv_report(FILE *out, const struct answer *answer);
void write_json_report(FILE *out, const struct answer *answer);
/* For standard error, beside a text or TSV report. */
void write_notes(FILE *out, const struct answer *answer);

/* Writes untrusted text as valid UTF-8 with no control characters. */
void write_clean(FILE *out, const char *untrusted);

#endif
