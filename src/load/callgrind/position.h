/* position.h - callgrind's "ob=", "fl=", "fn=" and related lines: whose costs come next.
 *
 * A name is given as "(7) name" the first time, and as "(7)" after that. */
#ifndef PROFTUI_CALLGRIND_POSITION_H
#define PROFTUI_CALLGRIND_POSITION_H

#include "load/lines.h"

/* One spelling of a function. Several lead to the same one: fib, fib'2, fib.part.0. */
struct spelling {
    const char *name;     /* readable */
    function_id function; /* NO_ID until its first use tells its file and module */
    bool is_reentry;      /* the function was already running */
    bool is_piece;        /* the compiler split it off, so entering it is no call */
    bool is_address;      /* valgrind had no symbol */
};

/* From a name's number to an id. Writers count up from 1, so an array serves all but odd files. */
struct numbered {
    ARRAY(uint32_t) small; /* the id plus one */
    struct idmap large;
};

struct position {
    struct profile *profile;
    bool from_valgrind, has_reentries;
    /* With --mangle-names=no, valgrind never defines some numbers. */
    bool omits_names;

    module_id module;
    const char *file;         /* of the current line; NULL when unknown */
    struct spelling function; /* its name is NULL before the first; see position_enter */
    struct {
        uint32_t spelling;
        module_id module;
        const char *file;
    } entered; /* as of its "fn=" */

    const char *function_file;
    bool has_function_file;

    /* The target of the next call. */
    module_id callee_module;
    const char *callee_file;
    bool has_callee_module, has_callee_file;
    uint32_t callee;

    struct numbered modules_by_number, files_by_number, spellings_by_number;
    struct idmap spellings_by_text;
    ARRAY(struct spelling) spellings;
    struct pool raw_names;
    ARRAY(struct spelling) decoded_names; /* by the id of the raw name */
};

struct position position_new(struct profile *profile);
void position_free(struct position *position);

/* Reads the line "key=value". False if it is not about the position, or cannot be read. */
bool position_read(struct position *position, struct line key, struct line value);
void position_bind_function(struct position *position);

/* Before a cost. Until then, "fn=" may only have been defining a name for later. */
static inline void position_enter(struct position *position)
{
    if (position->function.function == NO_ID)
        position_bind_function(position);
}

/* The target of a "calls=" line. False if none was named. */
bool position_take_callee(struct position *position, struct spelling *callee);

#endif
