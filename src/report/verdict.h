/* verdict.h - the gate's verdict in words. */
#ifndef PROFTUI_VERDICT_H
#define PROFTUI_VERDICT_H

#include "report/report.h"

/* As JSON gives it. */
const char *verdict_name(enum verdict verdict);
/* A few lines, of which the last starts with that name. */
void write_verdict(FILE *out, const struct answer *answer);

#endif
