/* fetcher.h - debug files from the servers of DEBUGINFOD_URLS, fetched on a thread of their own.
 *
 * Nothing else in proftui uses the network, and a fetcher exists only if the user asked for it. It
 * outlives the `binaries` that use it, so a reload finds what has arrived. */
#ifndef PROFTUI_FETCHER_H
#define PROFTUI_FETCHER_H

#include <stdio.h>

#include "base/text.h"
#include "symbols/binary.h"

struct fetcher;

struct fetch_counts {
    uint32_t asked, ended, arrived;
};

/* Whether DEBUGINFOD_URLS names any. */
bool fetcher_has_servers(void);
/* Each fetch is announced on `log`, which may be NULL. */
RETURNS_MEMORY struct fetcher *fetcher_new(FILE *log);
/* Stops what is under way. */
void fetcher_free(struct fetcher *fetcher);
/* All zeros for NULL. */
struct fetch_counts fetcher_counts(struct fetcher *fetcher);
/* Adds a sentence on those that failed. False if none did. */
bool fetcher_describe_failures(struct fetcher *fetcher, struct text *text);
/* Asks for the file, the first time. Returns its path once it is here; otherwise NULL. */
const char *fetcher_path(struct fetcher *fetcher, const struct build_id *id, const char *name,
                         bool waits);

#endif
