/* pen.h - writing along one line of the screen. Every string is made safe, measured in cells, and
 * clipped, so nothing that a profile holds can reach the terminal as a control. */
#ifndef PROFTUI_PEN_H
#define PROFTUI_PEN_H

#include <stddef.h>

#include "base/alloc.h"
#include "ui/style.h"

struct area {
    int x, y, width, height;
};

/* These cut a strip off the area, as far as it has one. */
struct area take_top(struct area *area, int height);
struct area take_bottom(struct area *area, int height);
struct area take_right(struct area *area, int width);
bool area_holds(struct area area, int x, int y);

struct pen {
    int x, y, end;
};

/* A pen on a line that the area does not have writes nothing. */
struct pen pen_in(struct area area, int line);
int pen_room(const struct pen *pen);

void pen_write(struct pen *pen, enum style style, const char *text);
/* Ends in an ellipsis if it does not fit. */
void pen_write_cut(struct pen *pen, enum style style, const char *text);
void pen_format(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Writes at the far end, and leaves the pen the room before it. */
void pen_write_last(struct pen *pen, enum style style, const char *text);
void pen_repeat(struct pen *pen, enum style style, const char *cell, int count);
void pen_skip(struct pen *pen, int count);
/* `part` is from 0 to 1. */
void pen_bar(struct pen *pen, enum style style, double part, int width);

int text_width(const char *text);
/* How many bytes of the text fit in `width` cells. */
size_t text_fitting(const char *text, int width);

/* Returns the length of the next line, broken at a blank if there is one, and moves past it. */
size_t next_wrapped_line(const char **text, int width);

#endif
