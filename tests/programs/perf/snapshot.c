/* Writes its own registers, in perf's order, and then its stack, from three calls deep. This stands
 * in for the kernel where perf cannot record: under an emulator. */
#include <stdint.h>
#include <stdio.h>
#include <ucontext.h>

#include "work.h"

extern char **environ;

NO_INLINE void innermost(void)
{
    static ucontext_t context;
    getcontext(&context);
#ifdef __aarch64__
    const uint64_t sp = context.uc_mcontext.sp;
    fwrite(context.uc_mcontext.regs, sizeof sp, 31, stdout);
    fwrite(&sp, sizeof sp, 1, stdout);
    fwrite(&context.uc_mcontext.pc, sizeof sp, 1, stdout);
#else
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
                                REG_RDI, REG_RBP, REG_RSP, REG_RIP};
    const uint64_t sp = (uint64_t)context.uc_mcontext.gregs[REG_RSP];
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        fwrite(&context.uc_mcontext.gregs[order[i]], sizeof sp, 1, stdout);
#endif
    const size_t size = (size_t)((uintptr_t)environ - sp);
    fwrite((char *)environ - size, 1, size, stdout);
    fflush(stdout);
    __asm__ volatile("");
}

/* Its frame has no fixed size, so its rule needs a register that the callee must restore. */
NO_INLINE int with_variable_frame(int size)
{
    volatile char room[size];
    room[0] = 0;
    innermost();
    return room[0];
}

NO_INLINE int outermost(int size)
{
    return with_variable_frame(size * 300) * 2;
}

int main(int count, char **arguments)
{
    (void)arguments;
    return outermost(count) * 3;
}
