/* advice.h - the remedy for missing stacks and names, chosen from what is known of the run.
 *
 * A remedy names no option that was already used, and none that the recorder or the compiler of
 * this run would refuse. */
#ifndef PROFTUI_ADVICE_H
#define PROFTUI_ADVICE_H

#include "model/profile.h"
#include "symbols/binary.h"

/* What a profile lacks, by its cause. */
enum gap {
    CUT_NOT,
    CUT_BY_DEPTH,
    CUT_BY_OFF_CPU_DEPTH,
    CUT_BY_COPY, /* the copy of the stack ran out */
    CUT_BY_UNTOUCHED_PAGE,
    CUT_BY_EMPTY_COPY, /* the kernel was at work on the stack itself */
    CUT_BY_UNWINDING,  /* in code with no tables */
    CUT_BY_ABSENT_BINARY,
    CUT_BY_MACHINE,
    CUT_BY_LEAF,       /* its caller is in a register that was not recorded */
    CUT_BY_LOSS,       /* the user's part was to follow, and did not */
    CALLERS_ESTIMATED, /* it is whole, but its outer frames were read at another moment */
    CALLERS_SET_APART, /* it is in the code that -pg adds, which its callers would not otherwise run
                        */
    NO_STACKS,
    NO_FRAME_POINTERS,
    NO_ROOM_FOR_SAMPLES,
    UNNAMED_UNMAPPED,
    UNNAMED_KERNEL,
    UNNAMED_ANONYMOUS,
    UNNAMED_BETWEEN_SYMBOLS,
    UNNAMED_STRIPPED,
    UNNAMED_ABSENT,
    UNNAMED_OTHER_BUILD,
    NO_BUILD_ID,
    GAP_KINDS
};

enum run_trait {
    RUN_BY_PERF = 1 << 0,
    RUN_BY_PROFTUI = 1 << 1,
    RUN_BY_GNAT = 1 << 2,
    RUN_IS_LIVE = 1 << 3,
    RUN_IS_TEXT = 1 << 4, /* of `perf script`, so no binary is read */
    RUN_USED_FRAME_POINTERS = 1 << 5,
    RUN_USED_LBR = 1 << 6,
    RUN_USED_LARGEST_COPY = 1 << 7,
    RUN_CHOSE_DEPTH = 1 << 8,
    RUN_CANNOT_UNWIND = 1 << 9, /* its machine is not one whose copies of the stack we read */
    RUN_GAVE_EXECUTABLE = 1 << 10,
    RUN_GAVE_KERNEL_SYMBOLS = 1 << 11,
    RUN_GAVE_SYMFS = 1 << 12,
    RUN_CAN_FETCH = 1 << 20, /* a server is named, and --debuginfod was not given */
    RUN_FETCHES = 1 << 21,
    RUN_BY_TIMER = 1 << 22, /* which --call-graph does not steer */
};

struct circumstances {
    unsigned traits;
    enum runtime runtime;
    const char *command; /* the recorder's or the program's; may be NULL */
};

/* Whether the program is that runtime, or has it built in. */
bool binary_has_runtime(struct binary *binary, enum runtime id);
/* Searches its symbols, so keep the answer. */
enum runtime runtime_of_binary(struct binary *binary);

/* Whole sentences, from profile_string. */
const char *advice_for(struct profile *profile, enum gap gap, struct circumstances run);

#endif
