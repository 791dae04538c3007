/* traces.h - heaptrack's tables of strings, addresses and traces, as the profile's stacks.
 *
 * Entries are numbered from 1 in the order of their lines, and 0 means none. So a line that cannot
 * be read still takes its place. */
#ifndef PROFTUI_HEAPTRACK_TRACES_H
#define PROFTUI_HEAPTRACK_TRACES_H

#include "load/scan.h"

/* heaptrack drops the outer frames of a deeper stack. */
enum { HEAPTRACK_DEEPEST = 62 };

struct code_address {
    uint32_t first_frame, frame_count; /* innermost first: more than one where code is inlined */
};

struct heap_trace {
    uint32_t address, parent, depth;
    stack_id whole, cut; /* below the root, and below [truncated]; STACK_ROOT until needed */
};

/* Start with `profile` and `version` set. */
struct traces {
    struct profile *profile;
    uint64_t version;
    ARRAY(const char *) strings;
    ARRAY(struct code_address) addresses;
    ARRAY(frame_id) frames;
    ARRAY(struct heap_trace) list;
};

static inline bool take_field(struct line *line, uint64_t *number)
{
    skip_blanks(line);
    return take_hex(line, number);
}

/* These take what follows a line's letter, and are false if it is damaged. */
bool traces_add_string(struct traces *traces, struct line line);
bool traces_add_address(struct traces *traces, struct line line);
bool traces_add_trace(struct traces *traces, struct line line);

/* For a number that is no trace's, a stack of one unknown frame. */
stack_id traces_stack(struct traces *traces, uint64_t number);
bool traces_is_cut(const struct traces *traces, uint64_t number);
void traces_free(struct traces *traces);

#endif
