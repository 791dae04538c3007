/* arguments.h - the functions that an argument of a call can be, on every path to the call.
 *
 *     lea    ascending(%rip),%rcx
 *     lea    descending(%rip),%rax
 *     cmovne %rax,%rcx
 *     call   qsort
 *
 * passes one of two. Had %rax been loaded from a variable, nothing would be known. This is constant
 * propagation, through registers and a few words of the stack frame. */
#ifndef PROFTUI_GMON_ARGUMENTS_H
#define PROFTUI_GMON_ARGUMENTS_H

#include "base/table.h"
#include "load/gmon/instructions.h"

/* What holds for the whole executable. The maps are keyed by address. */
struct argument_context {
    struct binary *binary;
    bool has_exceptions;
    struct idmap side_entries; /* where one symbol's code jumps into the middle of another's */
    struct idmap takers;       /* the runtime's functions that are given a function */
    struct idmap
        harmless_callees; /* they write no new function's address to their caller's frame */
};

enum { MOST_CHOICES = 64 };

struct choices {
    uint64_t addresses[MOST_CHOICES]; /* of code; numbers such as NULL and SIG_IGN are left out */
    size_t count;
};

struct arguments;

/* The code must outlive them. */
RETURNS_MEMORY struct arguments *arguments_new(const struct argument_context *context,
                                               const struct instructions *code);
void arguments_free(struct arguments *arguments);

/* For the call or jump at that address. With `is_pointed_to`, of the word that the argument points
 * to. False if it may be anything. */
bool arguments_choices(struct arguments *arguments, uint64_t call, unsigned argument,
                       bool is_pointed_to, struct choices *choices);
/* Whether a function's address, which the code takes at that place, may go anywhere but to the
 * takers: it is stored, returned or passed to other code. With `trusts_frame`, it may be stored
 * there. */
bool arguments_let_escape(struct arguments *arguments, uint64_t taken_at, uint64_t address,
                          bool trusts_frame);

#endif
