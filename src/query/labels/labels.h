/* labels.h - what a row stands for: a function, inlined or not, a module, a file, a line or a type.
 *
 * A label's identity is a hash that is the same after a reload and in another run, and never 0. A
 * function's is made of its name, its module's name and the file that defines it. */
#ifndef PROFTUI_LABELS_H
#define PROFTUI_LABELS_H

#include "base/text.h"
#include "model/profile.h"
#include "symbols/binary.h"

typedef uint32_t label_id;

enum label_flag {
    LABEL_WRAPPER = 1 << 0,
    LABEL_INLINED = 1 << 1,   /* it was seen only as inlined code */
    LABEL_STAND_IN = 1 << 2,  /* only the base has it */
    LABEL_AMBIGUOUS = 1 << 3, /* its module may have another function of its name */
    LABEL_GROUP = 1 << 4,     /* it is no function */
    LABEL_WAIT = 1 << 5,
    LABEL_UNNAMED = 1 << 6, /* a function of stripped code */
    LABEL_UNKNOWN = 1 << 7, /* any number of functions with no name */
    /* Kept by ownership.c. */
    LABEL_RUNTIME_KNOWN = 1 << 8,
    LABEL_RUNTIME = 1 << 9,
    LABEL_LIBRARY_KNOWN = 1 << 10,
    LABEL_LIBRARY = 1 << 11,
};

struct label {
    const char *name, *module;
    struct source_place place; /* as far as its identity needs it */
    uint64_t identity;         /* 0 until it is asked for, since flat reports never do */
    function_id function;      /* in the profile on show, or NO_ID */
    module_id home;            /* likewise, or NO_MODULE */
    uint32_t flags;
    label_id package; /* plus one; 0 until it is asked for */
};

/* All zeros is an empty table. */
struct labels {
    ARRAY(struct label) list;
    struct idmap by_identity;
    struct pool strings;
};

/* With no identity yet. */
struct label label_of_function(const struct profile *profile, function_id id);
/* Gives the function's label its identity, which only identical namesakes share. */
void identify_function(struct label *label, const struct profile *profile, function_id id);
/* Has the identity of the function's out-of-line copy, where there is one. */
struct label label_of_inlined(const struct profile *profile, module_id module,
                              const struct inlined_call *call);
/* For all the unnamed code of that label's module. */
struct label label_of_unknown(const struct label *unnamed);
/* `path` keeps files of one name apart, and is otherwise NULL. */
struct label label_of_group(const char *name, const char *module, const char *path);

/* The functions from `first` on, in the order in which identical namesakes are numbered. The caller
 * frees them. */
RETURNS_MEMORY function_id *functions_in_order(const struct profile *profile, function_id first);
/* The identity of the next of several identical namesakes. */
static inline uint64_t next_identity(uint64_t identity)
{
    return identity + 2;
}

/* Finds the label of that identity, or adds a copy. */
label_id labels_intern(struct labels *labels, struct label label);
/* Equal strings give equal pointers. NULL stays NULL. */
const char *labels_string(struct labels *labels, const char *text);
void labels_free(struct labels *labels);

#endif
