/* books.h - the samples of CPU time, against the time that the kernel has counted. */
#ifndef PROFTUI_BOOKS_H
#define PROFTUI_BOOKS_H

#include "live/source.h"

/* Sets the facts and the `unsampled` note. `used` is what the sampler could have seen by now.
 * Where much is missing, adds the words of that note to `gap`. */
void balance_books(const struct watched *watched, struct cpu_time used, struct text *gap);

#endif
