/* fields.h - the lines that `perf script` prints, taken apart. */
#ifndef PROFTUI_SCRIPT_FIELDS_H
#define PROFTUI_SCRIPT_FIELDS_H

#include "load/lines.h"

/* "COMM [PID/]TID [CPU] TIME: PERIOD EVENT: REST". Any field may be missing, but not both the time
 * and the event. */
struct sample_line {
    struct line comm, event, rest;
    int64_t pid, tid; /* or UNKNOWN_NUMBER */
    uint64_t time;    /* or NO_TIME */
    uint64_t period;
    bool has_period;
};

bool split_sample_line(struct line line, struct sample_line *sample);

/* "ADDRESS PLACE", after any indentation. */
bool split_frame_line(struct line line, uint64_t *address, struct line *place);
/* The frame that ends the line of a sample with no call chain. */
bool split_rest(struct line rest, struct line *place);

/* Without the fields that perf prints after the frame, such as " insn: 48 8b". */
struct line without_later_fields(struct line line);
/* A line below a sample that holds only such fields, or source code. */
bool is_later_fields(struct line line);

/* "SYMBOL+0xOFFSET (MODULE)". Each may be missing; a missing module's text is NULL. */
void split_place(struct line place, struct line *symbol, struct line *module);

/* What the srcline field prints below a frame. `number` is 0 if perf found no line. */
bool split_source_line(struct line line, struct line *file, uint32_t *number, bool *is_inlined);

#endif
