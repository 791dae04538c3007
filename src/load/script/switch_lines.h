/* switch_lines.h - what `perf script` prints of context switches. */
#ifndef PROFTUI_SCRIPT_SWITCH_LINES_H
#define PROFTUI_SCRIPT_SWITCH_LINES_H

#include "load/lines.h"

struct printed_switch {
    bool is_leaving, is_preempted, has_ended;
    int64_t next_tid; /* or UNKNOWN_NUMBER */
};

/* What follows "PERF_RECORD_", with --show-switch-events. False for another record. */
bool split_switch_record(struct line record, struct printed_switch *printed);
/* The fields of the tracepoint. False if they were not printed. */
bool split_switch_fields(struct line fields, struct printed_switch *printed);

#endif
