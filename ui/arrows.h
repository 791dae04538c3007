/* arrows.h - the jumps of an assembly listing, drawn in a gutter beside it.
 *
 * Short jumps lie nearest the code, so loops nest as they do in the source. */
#ifndef PROFTUI_ARROWS_H
#define PROFTUI_ARROWS_H

#include "query/answer.h"
#include "ui/pen.h"

enum { MOST_TRACKS = 8 };

struct arrows {
    const struct answer *answer;
    size_t selected;
    int track_count;
    /* By row and track, from the code outward: the row of the jump that passes, plus one. */
    uint32_t (*tracks)[MOST_TRACKS];
};

struct arrows arrows_lay_out(const struct answer *answer, size_t selected, int most_tracks);
void arrows_draw(const struct arrows *arrows, struct pen *pen, size_t row, enum style style);
void arrows_free(struct arrows *arrows);

#endif
