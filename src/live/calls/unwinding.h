/* unwinding.h - whether a process can leave a call without returning, and where that starts. */
#ifndef PROFTUI_CALLS_UNWINDING_H
#define PROFTUI_CALLS_UNWINDING_H

#include "live/calls/lookup.h"

struct unwinding {
    enum { UNWINDING_UNKNOWN, NEVER_UNWINDS, MAY_UNWIND } state;
    /* Each exception and each longjmp passes one of these addresses. None if they are not all
     * known. */
    struct places unwinders;
};

/* It is unknown if the process has ended. */
struct unwinding find_unwinding(struct lookup *lookup, pid_t pid);

#endif
