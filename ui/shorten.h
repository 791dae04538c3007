/* shorten.h - fitting long names into few cells, giving up the least telling parts first. */
#ifndef PROFTUI_SHORTEN_H
#define PROFTUI_SHORTEN_H

#include "base/text.h"
#include "query/answer.h"

/* Replaces `out` with the name in at most `width` cells. Brackets stay balanced as long as the
 * function's own name has room. */
void shorten_name(struct text *out, const char *name, int width);
/* The same, but if another of the rows would then look alike, it ends with where they differ. */
void shorten_among(struct text *out, const char *name, int width, const struct row *rows,
                   size_t count);

#endif
