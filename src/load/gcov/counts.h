/* counts.h - a document's counts, laid over the functions that other inputs gave. */
#ifndef PROFTUI_GCOV_COUNTS_H
#define PROFTUI_GCOV_COUNTS_H

#include "load/gcov/document.h"

/* The profile's functions by name. All zeros is an empty index. */
struct namesakes {
    struct idmap latest;        /* from the name's address */
    ARRAY(function_id) earlier; /* by function: the one before it of that name, or NO_ID */
};

void namesakes_free(struct namesakes *namesakes);

/* False if the document is not gcov's. */
bool gcov_add_counts(const struct gcov_document *document, struct namesakes *namesakes);

#endif
