/* counts.h - one of gcov's JSON documents, laid over the functions that other inputs gave. */
#ifndef PROFTUI_GCOV_COUNTS_H
#define PROFTUI_GCOV_COUNTS_H

#include "model/profile.h"

struct json_object;

/* The profile's functions by name. All zeros is an empty index. */
struct namesakes {
    struct idmap latest;        /* from the name's address */
    ARRAY(function_id) earlier; /* by function: the one before it of that name, or NO_ID */
};

void namesakes_free(struct namesakes *namesakes);

struct gcov_tally {
    uint64_t functions, calls, unreadable;
};

/* False if the document is not gcov's. */
bool gcov_add_counts(struct profile *profile, struct namesakes *namesakes,
                     struct json_object *document, struct gcov_tally *tally);

#endif
