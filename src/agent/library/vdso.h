/* vdso.h - the time, with no system call and past any library that stands in for libc's clock. */
#ifndef PROFTUI_AGENT_VDSO_H
#define PROFTUI_AGENT_VDSO_H

#include <stdint.h>

void vdso_find(void);
/* CLOCK_MONOTONIC at the kernel's latest tick. Unlike the exact time, it needs no instruction that
 * a process can forbid. Under an emulator that has no vDSO, it does take a system call. */
uint64_t vdso_tick_time(void);
/* The exact time where that is safe to ask for, and otherwise the same. */
uint64_t vdso_exact_time(void);

#endif
