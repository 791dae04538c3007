/* shorten.h - fitting long names into few cells, giving up the least telling parts first. */
#ifndef PROFTUI_REPORT_SHORTEN_H
#define PROFTUI_REPORT_SHORTEN_H

#include "base/text.h"
#include "query/answer.h"

/* How the place that shows the names measures them. */
struct ruler {
    const char *ellipsis;
    int (*width)(const char *text);
    size_t (*fitting)(const char *text, int width); /* how many bytes fit in that many cells */
};

/* Replaces `out` with the name in at most `width` cells. Brackets stay balanced as long as the
 * function's own name has room. */
void fit_name(const struct ruler *ruler, struct text *out, const char *name, int width);
/* The same, but if another of the rows would then look alike, it ends with where they differ. */
void fit_name_among(const struct ruler *ruler, struct text *out, const char *name, int width,
                    const struct row *rows, size_t count);

#endif
