/* signal_stack.h - our signal runs on a stack of its own, and the program's run where they would.
 *
 * A thread's stack may have no room for a signal, as in a coroutine. The alternate stack that a
 * program registers may be shared or freed, which is harmless as long as no signal comes. So the
 * kernel is given our stack, and the program's is only noted.
 *
 * The kernel then also puts the frames of the program's SA_ONSTACK handlers on ours. Each such
 * handler is entered through a trampoline, which moves the frame to where the kernel would have
 * put it and jumps on. It changes no mask, makes no system call and leaves no frame of its own. */
#ifndef PROFTUI_AGENT_SIGNAL_STACK_H
#define PROFTUI_AGENT_SIGNAL_STACK_H

#include "agent/library/timer/threads.h"

/* Gives the kernel the calling thread's stack. */
void signal_stack_enter(struct agent_thread *thread);
/* False if that stack is still in use. */
bool signal_stack_leave(struct agent_thread *thread);
/* The thread whose signal stack this is, or NULL if it is not ours. */
struct agent_thread *signal_stack_owner(const stack_t *stack);

/* What to install for a handler with SA_ONSTACK. `mask` is the action's. */
sighandler_t trampoline_to(sighandler_t handler, uint64_t mask);
/* Undoes that. Any other handler is returned as it is. */
sighandler_t handler_behind(sighandler_t installed);
/* What was running, if a signal of the program's came on the same tick and has yet to start. */
const ucontext_t *context_behind(const ucontext_t *context);

static inline bool stack_holds(const stack_t *stack, uintptr_t pointer)
{
    return pointer > (uintptr_t)stack->ss_sp && pointer - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

#endif
