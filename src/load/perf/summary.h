/* summary.h - the notes and facts that go with a recording's samples. */
#ifndef PROFTUI_PERF_SUMMARY_H
#define PROFTUI_PERF_SUMMARY_H

#include "load/perf/decoder.h"

/* Sets, or withdraws, all but those about the file that holds the records. */
void perf_summarise(struct perf_decoder *decoder, enum settle reason);

#endif
