/* style.h - how things look in 256 colours, 8 or none, and in UTF-8 or ASCII.
 *
 * Text keeps the terminal's own background and mid-tone colours, so it reads on light and dark. */
#ifndef PROFTUI_STYLE_H
#define PROFTUI_STYLE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_ACCENT,
    STYLE_KEY,
    STYLE_SELECTED,
    STYLE_TAB,
    STYLE_MATCH,
    STYLE_WARNING,
    STYLE_LIVE,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_COOL,
    STYLE_WORSE,
    STYLE_BETTER,
    STYLE_COMMENT,
    STYLE_STRING,
    STYLE_KEYWORD,
    /* Boxes of the flame graph. */
    STYLE_BOX_SELECTED,
    STYLE_BOX_MATCH,
    STYLE_BOX_QUIET,
    STYLE_BOX_WORSE,
    STYLE_BOX_MUCH_WORSE,
    STYLE_BOX_BETTER,
    STYLE_BOX_MUCH_BETTER,
    STYLE_BOX_FIRST,
    STYLE_COUNT = STYLE_BOX_FIRST + 8
};

struct glyphs {
    const char *cursor, *open, *closed, *sorted, *recursive, *ellipsis, *dot, *then, *arrow;
    const char *rule, *divider, *guide, *box_edge, *live, *enter, *back, *shade;
    /* Of a jump's arrow: where it turns at its top and bottom, and its head. */
    const char *top_corner, *bottom_corner, *arrowhead, *up, *down;
    const char *eighths[9]; /* of a bar's cell, from empty to full */
    const char *heights[9];
};

extern const struct glyphs *glyphs;
extern bool ascii_only;

/* From the settings, before style_choose: "selection" and "bold black on cyan", say. */
bool style_set(const char *name, const char *look, struct error *error);
/* After curses has started. */
void style_choose(bool ascii);
void style_use(enum style style);

/* For a bar that shows this part of the whole. */
enum style style_of_heat(double part);
/* The same for a name in every run. */
enum style style_of_box(const char *name);

#endif
