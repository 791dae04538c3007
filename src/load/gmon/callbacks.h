/* callbacks.h - what an executable shows of the ways in which a library can call its functions.
 *
 * A library needs a function's name or its address. So a function is safe from it unless it is
 * exported, or its address is in the code or the data, or such a function ends in a jump to it. The
 * runtimes of C and C++ call back only through a few of their functions, and the code before a call
 * to one of those usually proves what it passes. Any other library may call whatever it can reach.
 * None of this depends on the run. */
#ifndef PROFTUI_GMON_CALLBACKS_H
#define PROFTUI_GMON_CALLBACKS_H

#include "base/array.h"
#include "base/table.h"
#include "symbols/binary.h"

enum symbol_use {
    /* main, a constructor or destructor, or a replacement of malloc or operator new */
    USE_BY_RUNTIME = 1 << 0,
    USE_EXPORTED = 1 << 1,
    USE_ADDRESS_TAKEN = 1 << 2,
    USE_NAMES_ITSELF = 1 << 3, /* it takes its own address */
    USE_COUNTS_CALLS = 1 << 4,
    USE_ADDRESS_IN_DATA = 1 << 5,
    USE_ADDRESS_ESCAPES = 1 << 6, /* code takes it, and may give it to more than the runtime */
    /* These are set by callback_search_pointer_uses. */
    USE_IS_DECODED = 1 << 7,
    USE_CALLS_BY_POINTER = 1 << 8,
    USE_JUMPS_BY_POINTER = 1 << 9,
};

/* What code may hand to libraries, beyond the functions that it names as it does so. */
enum handover {
    HANDOVER_POINTERS = 1 << 0, /* any function whose address is taken */
    HANDOVER_CERTAIN = 1 << 1,  /* and surely one of them, as to qsort */
    HANDOVER_HANDLERS = 1 << 2, /* and as a signal handler, which can interrupt anything */
    HANDOVER_EXPORTS = 1 << 3,
    HANDOVER_COUNTING = 1 << 4, /* it may turn the counting of calls off */
};

/* The runtime is qsort, atexit and the like. */
enum receiver { NO_RECEIVER, LIKELY_TO_LIBRARY, SURELY_TO_RUNTIME };

/* Code calls a symbol, jumps to it, or passes its address to a library that may keep it. */
struct transfer {
    uint32_t symbol;
    enum { TRANSFER_CALL, TRANSFER_JUMP, TRANSFER_PASS } kind;
    enum receiver receiver; /* of what is passed */
};

struct callback_search {
    uint16_t *uses;            /* by symbol */
    uint8_t *handovers;        /* by symbol */
    uint8_t program_handovers; /* whichever code runs */
    /* Those of each symbol run from its place in `first_transfer` up to the next one's. NO_SYMBOL
     * is a library that has no stub, or whatever unreadable code may call. */
    ARRAY(struct transfer) transfers;
    uint32_t *first_transfer;
};

#define NO_SYMBOL NO_ID

/* Only if references_can_be_found. */
RETURNS_MEMORY struct callback_search *callback_search_new(struct binary *binary);
/* The symbol's uses, with those that take decoding it. */
uint16_t callback_search_pointer_uses(struct callback_search *search, struct binary *binary,
                                      uint32_t symbol);
/* Accepts NULL. */
void callback_search_free(struct callback_search *search);

#endif
