/* lines.h - text inputs a line at a time, as people save them: CRLF, a byte-order mark, trailing
 * blanks and a missing last newline make no difference. */
#ifndef PROFTUI_LINES_H
#define PROFTUI_LINES_H

#include "load/loader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LONGEST_LINE = 64 << 20 };

/* Not NUL-terminated, and without its line end. */
struct line {
    const char *text;
    size_t length;
};

/* Start with only `input` set. */
struct lines {
    struct input *input;
    uint64_t number;   /* of the current line, from 1 */
    bool unterminated; /* the current line is the last, and has no line end */
    bool in_data;      /* set by the loader: what it cannot read before this is a preamble */
    uint64_t bad_count, first_bad;
    bool takes_pieces; /* set by the loader: a long line is handed over as it comes, untrimmed */
    /* Optional, for very short lines. Takes whole lines off the front of `text`, which ends in a
     * line end, and returns how many. The one that it stops at goes to the handler. */
    size_t (*take_run)(void *state, struct bytes *text);
    bool skipping; /* the rest of a line that is too long */
};

/* Returns false for a line that it cannot read. */
typedef bool line_handler(void *state, struct line line);

/* A loader's step: hands a bounded run of lines, blank ones too, to `handle`. */
enum step lines_step(struct lines *lines, line_handler *handle, void *state);
/* A loader's settle: notes the lines that could not be read. */
void lines_state_flaws(const struct lines *lines, struct profile *profile);

/* For probes: false for a binary file, which may well hold a text format's words further down. */
bool starts_as_text(struct bytes head);
/* For probes: takes the next line off the front of `text`. False when none is left. */
bool next_line(struct bytes *text, struct line *line);

#endif
