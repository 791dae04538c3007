/* site_guards.h - the other ways by which a thread can come to where a traced call returns. */
#ifndef PROFTUI_CALLS_SITE_GUARDS_H
#define PROFTUI_CALLS_SITE_GUARDS_H

#include "live/calls/lookup.h"

/* Addresses in the process. There are none if it has no code that leaves a call without returning.
 */
struct site_guards {
    bool are_known;
    uint64_t shared_call; /* the call instruction, if it can call another function; or 0 */
    struct places jumps;  /* that can lead to the return address */
};

/* Whether a process has code with exceptions or longjmp. */
enum unwinding { UNWINDING_UNKNOWN, NEVER_UNWINDS, MAY_UNWIND };

/* It reads the process's mappings only while `unwinding` is unknown, or for a caller in another
 * file. False if it takes the process, which has ended. */
bool find_site_guards(struct lookup *lookup, pid_t pid, struct located_code located,
                      uint64_t return_address, enum unwinding *unwinding,
                      struct site_guards *guards);

#endif
