/* site_guards.h - the other ways by which a thread can come to where a traced call returns. */
#ifndef PROFTUI_CALLS_SITE_GUARDS_H
#define PROFTUI_CALLS_SITE_GUARDS_H

#include "live/calls/lookup.h"

/* Addresses in the process. */
struct site_guards {
    bool are_known;
    uint64_t shared_call; /* the call instruction, if it can call another function; or 0 */
    struct places jumps;  /* that can lead to the return address */
};

/* For a process that can unwind. They are not known if the caller is in another file than the
 * function, and the process has ended. */
struct site_guards find_site_guards(struct lookup *lookup, pid_t pid, struct located_code located,
                                    uint64_t return_address);

#endif
