/* timer.h - sampling: a timer on each thread's CPU clock, and what its signal copies.
 *
 * A thread's records weigh what its clock gained between them, so they add up to its CPU time
 * however the timer's expiries fall. */
#ifndef PROFTUI_AGENT_TIMER_H
#define PROFTUI_AGENT_TIMER_H

#include "agent/library/timer/threads.h"

/* These two are called by the thread itself. */
void timer_start(struct agent_thread *thread);
void timer_send_start_up(struct agent_thread *thread);

void timer_stop(struct agent_thread *thread);
void timer_send_remainder(struct agent_thread *thread);
/* In the signal's handler. It uses no thread-local storage, which some runtimes replace, and on a
 * stack whose extent is known it makes no system call. */
void timer_take_sample(struct agent_thread *thread, const siginfo_t *info,
                       const ucontext_t *context);

#endif
