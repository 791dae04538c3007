#include "ui/pen.h"

#include <curses.h>
#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "base/array.h"
#include "base/text.h"

struct area take_top(struct area *area, int height)
{
    const struct area strip = {area->x, area->y, area->width, MINIMUM(height, area->height)};
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct area take_bottom(struct area *area, int height)
{
    height = MINIMUM(height, area->height);
    area->height -= height;
    return (struct area){area->x, area->y + area->height, area->width, height};
}

struct area take_right(struct area *area, int width)
{
    width = MINIMUM(width, area->width);
    area->width -= width;
    return (struct area){area->x + area->width, area->y, width, area->height};
}

bool area_holds(struct area area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

struct pen pen_in(struct area area, int line)
{
    const bool exists = line >= 0 && line < area.height;
    return (struct pen){area.x, area.y + line, exists ? area.x + area.width : area.x};
}

int pen_room(const struct pen *pen)
{
    return MAXIMUM(pen->end - pen->x, 0);
}

/* The next character as the screen will show it; 0 at the end. */
static wchar_t next_shown(const char **text, int *width)
{
    const wchar_t character = next_clean_character(text);
    *width = character < 0x80 ? 1 : ascii_only ? -1 : wcwidth(character);
    if (*width >= 0)
        return character;
    *width = 1;
    return '?';
}

static size_t measure(const char *text, int most, int *used)
{
    const char *at = text, *fitting = text;
    *used = 0;
    for (int width; next_shown(&at, &width) && *used + width <= most; fitting = at)
        *used += width;
    return (size_t)(fitting - text);
}

int text_width(const char *text)
{
    int used;
    measure(text, INT_MAX - 2, &used);
    return used;
}

size_t text_fitting(const char *text, int width)
{
    int used;
    return measure(text, width, &used);
}

size_t next_wrapped_line(const char **text, int width)
{
    const char *start = *text;
    size_t length = text_fitting(start, MAXIMUM(width, 2));
    const char *blank = start[length] ? memrchr(start, ' ', length + 1) : NULL;
    length = blank && blank > start ? (size_t)(blank - start) : length;
    *text += length + (start[length] == ' ');
    return length;
}

void pen_write(struct pen *pen, enum style style, const char *text)
{
    if (!pen_room(pen))
        return;
    style_use(style);
    move(pen->y, pen->x);
    int width;
    const int start = pen->x;
    for (wchar_t character; (character = next_shown(&text, &width)) && width <= pen_room(pen);) {
        /* A leading combining mark would join a cell that is not ours. */
        if (width || pen->x > start)
            addnwstr(&character, 1);
        pen->x += width;
    }
}

void pen_write_cut(struct pen *pen, enum style style, const char *text)
{
    if (!text[text_fitting(text, pen_room(pen))]) {
        pen_write(pen, style, text);
        return;
    }
    const int mark = text_width(glyphs->ellipsis);
    pen->end -= mark;
    pen_write(pen, style, text);
    pen->end += mark;
    pen_write(pen, style, glyphs->ellipsis);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    pen_write_cut(pen, style, text_string(&text));
    text_free(&text);
}

void pen_write_last(struct pen *pen, enum style style, const char *text)
{
    const int start = MAXIMUM(pen->end - text_width(text), pen->x);
    pen_write_cut(&(struct pen){start, pen->y, pen->end}, style, text);
    pen->end = MINIMUM(start, pen->end);
}

void pen_repeat(struct pen *pen, enum style style, const char *cell, int count)
{
    for (count = MINIMUM(count, pen_room(pen)); count > 0; count--)
        pen_write(pen, style, cell);
}

void pen_skip(struct pen *pen, int count)
{
    pen->x += MINIMUM(MAXIMUM(count, 0), pen_room(pen));
}

void pen_bar(struct pen *pen, enum style style, double part, int width)
{
    int eighths = (int)(MINIMUM(part, 1) * width * 8 + 0.5);
    eighths = MAXIMUM(eighths, part > 0);
    for (int cell = 0; cell < width; cell++, eighths -= 8) {
        if (eighths > 0)
            pen_write(pen, style, glyphs->eighths[MINIMUM(eighths, 8)]);
        else
            pen_skip(pen, 1);
    }
}
