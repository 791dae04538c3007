/* sheet.h - scrolling text with wrapped lines: Info, the help, and a command's output. */
#ifndef PROFTUI_SHEET_H
#define PROFTUI_SHEET_H

#include "base/arena.h"
#include "ui/views.h"

struct sheet_line {
    const char *label, *text;
    enum style label_style, style;
};

/* Start with `width` and `label_width` set. */
struct sheet {
    int width, label_width;
    ARRAY(struct sheet_line) lines;
    struct arena strings;
};

void sheet_heading(struct sheet *sheet, const char *heading);
/* The text wraps in its own column, to the right of the label. */
void sheet_entry(struct sheet *sheet, enum style label_style, const char *label, const char *text);
/* Draws from `*top`, which it keeps within the sheet, and frees the sheet. */
void sheet_draw(struct sheet *sheet, struct area area, size_t *top);
void sheet_scroll(size_t *top, struct area area, enum motion motion);

/* One paragraph in an otherwise empty area. */
void draw_notice(struct area area, const char *text);

#endif
