/* matchers.h - which labels a pattern matches, remembered. A search grows by a letter at a time,
 * so a name that lacks its start is never tried again, and one that has it is tried from there. */
#ifndef PROFTUI_MATCHERS_H
#define PROFTUI_MATCHERS_H

#include "query/labels/labels.h"

struct matcher;

/* All zeros is an empty list. */
struct matchers {
    ARRAY(struct matcher *) list; /* the latest last */
};

/* Good until the list is trimmed. */
RETURNS_MEMORY struct matcher *matchers_find(struct matchers *matchers, const char *pattern);
bool matcher_matches(struct matcher *matcher, label_id id, const struct label *label);
/* Starts to fetch what matcher_matches will read. */
void matcher_expect(const struct matcher *matcher, label_id id, const struct label *label);
/* For any other text, of which nothing is remembered. */
bool matcher_fits(struct matcher *matcher, const char *text);
/* Keeps only the latest few. */
void matchers_trim(struct matchers *matchers);
void matchers_free(struct matchers *matchers);

#endif
