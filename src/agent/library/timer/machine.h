/* machine.h - the registers and the signal frame of each architecture. */
#ifndef PROFTUI_AGENT_MACHINE_H
#define PROFTUI_AGENT_MACHINE_H

#include <signal.h>

#include "agent/library/agent.h"

#if defined(__x86_64__)

enum {
    CONTEXT_IN_FRAME = sizeof(void *), /* after the return address */
    RED_ZONE_SIZE = 128,
    SMALLEST_SIGNAL_STACK = 2048, /* that the kernel accepts */
    GUARD_SIZE = SMALLEST_PAGE,
};

static inline uintptr_t stack_pointer(const mcontext_t *machine)
{
    return (uintptr_t)machine->gregs[REG_RSP];
}

static inline uintptr_t program_counter(const mcontext_t *machine)
{
    return (uintptr_t)machine->gregs[REG_RIP];
}

static inline void copy_registers(struct stack_copy *copy, const mcontext_t *machine)
{
    static const uint8_t places[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof places; i++)
        copy->registers[i] = (uint64_t)machine->gregs[places[i]];
    copy->pc = program_counter(machine);
}

/* Mends a frame that has been moved by `distance`, and points into itself. */
static inline void shift_inner_pointers(mcontext_t *machine, intptr_t distance)
{
    if (machine->fpregs)
        machine->fpregs = (fpregset_t)((char *)machine->fpregs + distance);
}

/* Makes a context that was about to enter a trampoline enter `handler`, with its frame moved. */
static inline void skip_trampoline(mcontext_t *machine, sighandler_t handler, intptr_t distance)
{
    machine->gregs[REG_RIP] = (greg_t)handler;
    machine->gregs[REG_RSP] += distance;
    machine->gregs[REG_RSI] += distance;
    machine->gregs[REG_RDX] += distance;
}

/* Trampoline number `index`, and what they all go on to: see `move_frame`. */
#define TRAMPOLINE_CODE "movl $index, %r11d\n jmp enter_handler\n"
#define ENTER_HANDLER_CODE                                           \
    "subq $24, %rsp\n .cfi_adjust_cfa_offset 24\n"                   \
    "movq %rdi, (%rsp)\n movq %rsi, 8(%rsp)\n movq %rdx, 16(%rsp)\n" \
    "leaq 24(%rsp), %rdi\n movl %r11d, %esi\n call move_frame\n"     \
    "movq %rdx, %r11\n movq (%rsp), %rdi\n movq 8(%rsp), %rsi\n"     \
    "movq 16(%rsp), %rdx\n addq %rax, %rsi\n addq %rax, %rdx\n"      \
    "leaq 24(%rsp,%rax), %rsp\n .cfi_adjust_cfa_offset -24\n"        \
    "xorl %eax, %eax\n jmp *%r11\n"

#else

enum {
    CONTEXT_IN_FRAME = sizeof(siginfo_t),
    RED_ZONE_SIZE = 0,
    SMALLEST_SIGNAL_STACK = 5120,
    GUARD_SIZE = 64 << 10, /* a multiple of any page's size */
};

static inline uintptr_t stack_pointer(const mcontext_t *machine)
{
    return machine->sp;
}

static inline uintptr_t program_counter(const mcontext_t *machine)
{
    return machine->pc;
}

static inline void copy_registers(struct stack_copy *copy, const mcontext_t *machine)
{
    for (size_t i = 0; i < 31; i++)
        copy->registers[i] = machine->regs[i];
    copy->registers[31] = machine->sp;
    copy->registers[32] = copy->pc = machine->pc;
}

/* Large vector registers do not fit in the context, and one of its records points to them. */
static inline void shift_inner_pointers(mcontext_t *machine, intptr_t distance)
{
    for (struct _aarch64_ctx *record = (void *)machine->__reserved; record->size;
         record = (void *)((char *)record + record->size))
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += (uint64_t)distance;
}

static inline void skip_trampoline(mcontext_t *machine, sighandler_t handler, intptr_t distance)
{
    machine->pc = (uintptr_t)handler;
    machine->sp += (uint64_t)distance;
    machine->regs[1] += (uint64_t)distance;
    machine->regs[2] += (uint64_t)distance;
    machine->regs[29] += (uint64_t)distance;
}

/* `hint 34` is a landing pad for an indirect call. */
#define TRAMPOLINE_CODE "hint 34\n mov w9, #index\n b enter_handler\n"
#define ENTER_HANDLER_CODE                                                        \
    "stp x0, x30, [sp, -32]!\n .cfi_adjust_cfa_offset 32\n .cfi_offset 30, -24\n" \
    "stp x1, x2, [sp, 16]\n add x0, sp, 32\n mov w1, w9\n bl move_frame\n"        \
    "mov x9, x0\n mov x16, x1\n ldp x0, x30, [sp]\n ldp x1, x2, [sp, 16]\n"       \
    "add x1, x1, x9\n add x2, x2, x9\n add x29, x29, x9\n add x9, x9, 32\n"       \
    "add sp, sp, x9\n .cfi_adjust_cfa_offset -32\n .cfi_restore 30\n br x16\n"

#endif

/* Not memcpy, which a sanitizer would check. Returns how many bytes it has copied. */
static inline size_t copy_words(void *to, uintptr_t from, size_t size)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) word;
    for (size_t i = 0; i < size / sizeof(word); i++)
        ((word *)to)[i] = ((const volatile word *)from)[i];
    return size / sizeof(word) * sizeof(word);
}

#endif
