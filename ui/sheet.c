#include "ui/sheet.h"

#include <string.h>

enum { WIDEST_TEXT = 100, NARROWEST_TEXT = 8 };

void sheet_heading(struct sheet *sheet, const char *heading)
{
    if (sheet->lines.count)
        ARRAY_PUSH(sheet->lines, (struct sheet_line){.label = "", .text = ""});
    ARRAY_PUSH(sheet->lines, (struct sheet_line){arena_string(&sheet->strings, heading), "",
                                                 STYLE_STRONG, STYLE_PLAIN});
}

void sheet_entry(struct sheet *sheet, enum style label_style, const char *label, const char *text)
{
    const int room = sheet->width - sheet->label_width - 3;
    const int width =
        MAXIMUM(sheet->label_width ? MINIMUM(room, WIDEST_TEXT) : room, NARROWEST_TEXT);
    label = *label ? arena_format(&sheet->strings, "  %s", label) : "";
    if (*label && text_width(label) >= sheet->label_width) {
        ARRAY_PUSH(sheet->lines, (struct sheet_line){label, "", label_style, STYLE_PLAIN});
        label = "";
    }
    do {
        const char *start = text;
        const size_t length = next_wrapped_line(&text, width);
        ARRAY_PUSH(sheet->lines,
                   (struct sheet_line){label, arena_string_n(&sheet->strings, start, length),
                                       label_style, STYLE_PLAIN});

        label = "";
    } while (*text);
}

/* Nothing else would show that there is more. Both figures are from 0 to 1. */
static void draw_scroll_bar(struct area area, double shown, double position)
{
    const int thumb = MAXIMUM((int)(shown * area.height), 1);
    for (int i = 0; i < thumb; i++) {
        struct pen pen = pen_in(area, (int)(position * (area.height - thumb)) + i);
        pen_write_last(&pen, STYLE_FAINT, glyphs->divider);
    }
}

void sheet_draw(struct sheet *sheet, struct area area, size_t *top)
{
    const size_t count = sheet->lines.count, height = (size_t)area.height;
    *top = MINIMUM(*top, count - MINIMUM(count, height));
    for (size_t i = 0; i < height && *top + i < count; i++) {
        const struct sheet_line *line = &sheet->lines.items[*top + i];
        struct pen pen = pen_in(area, (int)i);
        pen_skip(&pen, 1);
        pen_write_cut(&pen, line->label_style, line->label);
        pen_skip(&pen, area.x + 1 + sheet->label_width - pen.x);
        pen_write(&pen, line->style, line->text);
    }
    if (count > height)
        draw_scroll_bar(area, (double)height / (double)count,
                        (double)*top / (double)(count - height));
    ARRAY_FREE(sheet->lines);
    arena_free(&sheet->strings);
}

void sheet_scroll(size_t *top, struct area area, enum motion motion)
{
    const size_t page = (size_t)MAXIMUM(area.height - 1, 1);
    if (motion == MOVE_UP || motion == MOVE_PAGE_UP)
        *top -= MINIMUM(*top, motion == MOVE_UP ? 1 : page);
    else if (motion == MOVE_DOWN || motion == MOVE_PAGE_DOWN)
        *top += motion == MOVE_DOWN ? 1 : page;
    else if (motion == MOVE_FIRST || motion == MOVE_LAST)
        *top = motion == MOVE_FIRST ? 0 : SIZE_MAX / 2;
}

void draw_notice(struct area area, const char *text)
{
    if (area.height > 6)
        take_top(&area, 1);
    struct sheet sheet = {.width = area.width, .label_width = 2};
    sheet_entry(&sheet, STYLE_PLAIN, "", text);
    size_t top = 0;
    sheet_draw(&sheet, area, &top);
}
