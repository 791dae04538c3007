/* rules.h - the form in which the unwinder keeps what it knows of an address. */
#ifndef PROFTUI_UNWIND_RULES_H
#define PROFTUI_UNWIND_RULES_H

#include "base/array.h"
#include "base/table.h"
#include "symbols/unwind.h"

enum { LONGEST_EXPRESSION = 32, MEMORY_PAGE_BYTES = 4096 };

enum recipe_kind {
    FROM_REGISTER,   /* `source` plus `offset` */
    SAVED_IN_FRAME,  /* in memory, at the frame address plus `offset` */
    COMPUTED,        /* the result of `length` operations, from number `offset` */
    SAVED_AT_RESULT, /* in memory, at that result */
};

/* How to get one value of the caller. */
struct recipe {
    int32_t offset;
    uint8_t kind, target, source, length;
};

struct operation {
    uint8_t code;
    uint64_t first, second;
};

enum rule_kind { NO_TABLE, BY_TABLE, SIGNAL_RETURN, NO_CALLER };

struct unwind_rule {
    struct unwind_code code;
    uint64_t needs; /* a bit for each register without which the caller cannot be found */
    /* Most rules only restore these registers, from this many bytes below the frame address. For
     * any other, the number of bytes is 0. */
    uint64_t saved_registers;
    uint32_t saved_bytes;
    struct recipe frame_address;
    uint32_t first_recipe;
    uint8_t recipe_count, return_register, kind;
    bool is_planted;      /* as a return address, it is where a coroutine's stack starts */
    bool switches_stacks; /* so only the frame pointer can lead to its caller */
};

struct leaf_caller {
    unwind_rule_id site;  /* a call of the leaf; NO_ID if the caller is not known */
    unwind_rule_id entry; /* the caller's start, if it has several such calls; else NO_ID */
};

struct unwinder {
    ARRAY(struct unwind_rule) rules;
    ARRAY(struct recipe) recipes;
    ARRAY(struct operation) operations;
    struct idmap rule_of_code;
    struct idmap judgements; /* of machine code, which is slow to read */
    ARRAY(struct leaf_caller) leaf_callers;
    struct idmap leaf_caller_of_pair;
    uint64_t page_address;
    uint8_t page[MEMORY_PAGE_BYTES]; /* the last that `read_memory` gave */
};

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}

/* rules.c. NULL if the rule leaves the register as it is. */
const struct recipe *recipe_for(const struct unwinder *unwinder, const struct unwind_rule *rule,
                                unsigned number);

/* apply.c */
bool read_stack(struct unwinder *unwinder, struct unwind_state *state, uint64_t address,
                uint64_t *value);
/* For a rule that has a table, and a state that has what it needs. */
enum unwind_result apply_rule(struct unwinder *unwinder, const struct unwind_rule *rule,
                              struct unwind_state *state);

/* machine_code.c */
enum call_fit {
    FITS_NOT,    /* there is no call */
    FITS_POORLY, /* it calls something else, which might have jumped on */
    FITS_MAYBE,  /* through a pointer, a stub or a jump that we can see */
    FITS_SURELY,
};

struct prologue {
    bool sets_frame_pointer; /* and has done so by this address */
    uint32_t local_bytes;    /* what it takes from the stack for certain, after its pushes */
};

enum aarch64_branch { AARCH64_JUMP = 0x05, AARCH64_CALL = 0x25 };

/* Where the four bytes at `address` lead; or 0 if they are not a direct branch of this kind. */
uint64_t aarch64_target(uint64_t address, const uint8_t *bytes, enum aarch64_branch kind);
/* How well the instruction that ends at `site` could have called the code of `callee`. */
enum call_fit call_fit(struct unwinder *unwinder, unwind_rule_id site, unwind_rule_id callee);
/* Whether the address after this one is a return address that no call left. makecontext and Go
 * plant one under a coroutine's entry. */
bool is_planted_return(struct unwind_code code);
bool is_same_function(const struct unwinder *unwinder, unwind_rule_id a, unwind_rule_id b);
struct prologue prologue_of(struct unwinder *unwinder, unwind_rule_id id);

/* leaf_caller.c, for AArch64 */
/* The function that the call at `outer` enters, if that in turn calls `leaf`. Both have a binary.
 */
struct leaf_caller caller_of_leaf(struct unwinder *unwinder, unwind_rule_id outer,
                                  unwind_rule_id leaf);
/* How far above the stack pointer the return address is saved. Negative if the rule does not say.
 */
int64_t return_slot(const struct unwinder *unwinder, unwind_rule_id id);

#endif
