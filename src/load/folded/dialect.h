/* dialect.h - the counts at the end of a folded line, and what a file's start says about them. */
#ifndef PROFTUI_FOLDED_DIALECT_H
#define PROFTUI_FOLDED_DIALECT_H

#include "load/lines.h"

struct folded_count {
    uint64_t whole;
    uint64_t fraction; /* in parts of FRACTIONAL_ONE */
};

struct folded_dialect {
    bool is_folded;
    bool has_two_counts; /* before and after, as difffolded.pl writes */
    bool has_fractions;
};

/* The format has no mark, so this weighs the evidence of the first PROBE_SIZE bytes. */
struct folded_dialect folded_dialect_of(struct bytes head);
/* Takes the last count off the line, and leaves the rest, which may be empty. */
bool take_folded_count(struct line *line, struct folded_count *count);
/* Above the data, "Samples taken: 120" or a row of numbers is not a stack of one frame. */
bool is_tool_output(struct line stack);

#endif
