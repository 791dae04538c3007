/* unwind.h - from registers and the stack to the callers, on x86-64 and AArch64.
 *
 * libdw finds the rule for an address, which is slow. A rule is then kept in a form that takes a
 * few loads to apply, and holds in every process that maps the binary. Where there is no table, or
 * it needs a register that is not known, the frame pointer or a search of the stack stands in. */
#ifndef PROFTUI_UNWIND_H
#define PROFTUI_UNWIND_H

#include "symbols/binary.h"
#include "symbols/jit.h"

enum { UNWIND_REGISTERS = 33 };

/* Registers are numbered as in DWARF. */
struct unwind_machine {
    uint16_t elf_machine;
    uint8_t register_count, pc, sp, frame_pointer;
    uint8_t link_register; /* 0 where a call pushes its return address */
    uint64_t code_mask;    /* clears the signature of a return address */
};

extern const struct unwind_machine unwind_x86_64, unwind_aarch64;

/* The `unknown_registers` of a thread that /proc/TID/syscall describes. */
static inline uint64_t unwind_all_but_sp_and_pc(const struct unwind_machine *machine)
{
    return ~(UINT64_C(1) << machine->sp | UINT64_C(1) << machine->pc);
}

struct unwind_code {
    struct binary *binary; /* NULL for JIT code */
    uint64_t address;      /* in the binary */
};

/* Start from zeros for each stack. Words are read from the copy, or else through `read_memory`. */
struct unwind_state {
    const struct unwind_machine *machine;
    uint64_t registers[UNWIND_REGISTERS];
    uint64_t unknown_registers; /* a bit for each */
    bool exact;                 /* the pc is where execution stopped, not a return address */
    struct cursor stack;
    uint64_t stack_address; /* of the copy's first byte */
    /* May be NULL. It is asked for whole pages. */
    bool (*read_memory)(void *process, uint64_t address, void *out, size_t size);
    void *process;
    /* False where no code is mapped. Without it, the stack is never searched. */
    bool (*find_code)(void *mappings, uint64_t address, struct unwind_code *code);
    void *mappings;
    bool by_frame_pointer, has_page; /* the unwinder's own */
};

enum unwind_result {
    UNWIND_CALLER, /* the state is now the caller's */
    UNWIND_ROOT,   /* there is no caller */
    UNWIND_LOST,
};

typedef uint32_t unwind_rule_id;
/* For JIT code of which nothing is known. */
enum { UNWIND_WITHOUT_TABLE = 0 };

struct unwinder;

RETURNS_MEMORY struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);
/* For a caller, `address` is inside the call. */
unwind_rule_id unwinder_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                             struct binary *binary, uint64_t address);
/* Adds a rule each time, so keep the answer. `code` may be NULL. */
unwind_rule_id unwinder_jit_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                                 const struct jit_symbol *code, uint64_t address);
bool unwinder_has_table(const struct unwinder *unwinder, unwind_rule_id id);
/* Whether a return address, less one, is where a coroutine's stack starts. */
bool unwinder_starts_coroutine(struct binary *binary, uint64_t address);
/* Whether the function there is one of Go's that move to another stack. */
bool unwinder_switches_stacks(struct binary *binary, uint64_t address);
/* Whether the return address is still in the register that the call put it in. */
bool unwinder_returns_by_register(const struct unwinder *unwinder, unwind_rule_id id);
enum unwind_result unwinder_step(struct unwinder *unwinder, unwind_rule_id id,
                                 struct unwind_state *state);
/* After a step that led to no code at all: looks a little higher for the return address. Some
 * tables understate a frame, as OCaml's do where it calls its collector. */
bool unwinder_look_further(struct unwinder *unwinder, unwind_rule_id id,
                           struct unwind_state *state);

#endif
