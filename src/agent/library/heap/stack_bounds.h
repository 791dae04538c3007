/* stack_bounds.h - where the calling thread's own stack lies, found with no system call. */
#ifndef PROFTUI_AGENT_STACK_BOUNDS_H
#define PROFTUI_AGENT_STACK_BOUNDS_H

#include "agent/library/agent.h"

struct stack_bounds {
    uintptr_t low, high; /* both 0 if they are unknown */
};

extern _Thread_local struct stack_bounds own_stack __attribute__((tls_model("initial-exec")));

/* On the first thread, as the process starts. This one may make system calls. */
void stack_bounds_start(void);
/* On any thread, before it first walks. */
void stack_bounds_find(void);

static inline bool is_on_own_stack(uintptr_t sp)
{
    return sp - own_stack.low < own_stack.high - own_stack.low;
}

/* Memory from `sp` up to the result is readable. On a coroutine's or a signal's stack, only the
 * page of `sp` is known to be. */
static inline uintptr_t readable_end(uintptr_t sp)
{
    return is_on_own_stack(sp) ? own_stack.high : (sp | (SMALLEST_PAGE - 1)) + 1;
}

#endif
