/* unwind.h - from registers and a copy of the stack to the callers, on x86-64 and AArch64.
 *
 * libdw finds the rule for an address, which is slow. A rule is then kept in a form that takes a
 * few loads to apply, and holds in every process that maps the binary. */
#ifndef PROFTUI_UNWIND_H
#define PROFTUI_UNWIND_H

#include "symbols/binary.h"

enum { UNWIND_REGISTERS = 33 };

/* Registers are numbered as in DWARF. */
struct unwind_machine {
    uint16_t elf_machine;
    uint8_t register_count, pc, sp, frame_pointer;
    uint64_t code_mask; /* clears the signature of a return address */
};

extern const struct unwind_machine unwind_x86_64, unwind_aarch64;

struct unwind_state {
    const struct unwind_machine *machine;
    uint64_t registers[UNWIND_REGISTERS];
    bool exact; /* the pc is where execution stopped, not a return address */
    struct cursor stack;
    uint64_t stack_address; /* of the copy's first byte */
};

enum unwind_result {
    UNWIND_CALLER, /* the state is now the caller's */
    UNWIND_ROOT,   /* there is no caller */
    UNWIND_LOST,
};

typedef uint32_t unwind_rule_id;
/* For code with no tables: follow the frame pointer, if it points into the copy. */
enum { UNWIND_BY_FRAME_POINTER = 0 };

struct unwinder;

RETURNS_MEMORY struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);
/* Adds a rule each time, so keep the answer. For a caller, `address` is inside the call. */
unwind_rule_id unwinder_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                             struct binary *binary, uint64_t address);
/* Whether the return address is still in the register that the call put it in. */
bool unwinder_returns_by_register(const struct unwinder *unwinder, unwind_rule_id id);
enum unwind_result unwinder_step(const struct unwinder *unwinder, unwind_rule_id id,
                                 struct unwind_state *state);

#endif
