/* shorten.h - report/shorten.h, in the cells and glyphs of this terminal. */
#ifndef PROFTUI_SHORTEN_H
#define PROFTUI_SHORTEN_H

#include "report/shorten.h"
#include "ui/pen.h"

#define SCREEN_RULER (&(struct ruler){glyphs->ellipsis, text_width, text_fitting})

static inline void shorten_name(struct text *out, const char *name, int width)
{
    fit_name(SCREEN_RULER, out, name, width);
}

static inline void shorten_among(struct text *out, const char *name, int width,
                                 const struct row *rows, size_t count)
{
    fit_name_among(SCREEN_RULER, out, name, width, rows, count);
}

#endif
