/* shorten.h - fitting long names into few cells, giving up the least telling parts first. */
#ifndef PROFTUI_SHORTEN_H
#define PROFTUI_SHORTEN_H

#include "base/text.h"

/* Replaces `out` with the name in at most `width` cells. Brackets stay balanced as long as the
 * function's own name has room. */
void shorten_name(struct text *out, const char *name, int width);
/* The same for a name that would otherwise look like `rival`: it ends with where they differ. */
void shorten_name_apart(struct text *out, const char *name, const char *rival, int width);

#endif
