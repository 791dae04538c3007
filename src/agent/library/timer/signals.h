/* signals.h - a signal and a stack for the timers, which the program does not notice.
 *
 * The signal is the one that libc keeps for pthread_cancel. libc leaves it out of every set, and
 * refuses to block it or change its handler. So it reaches us in a program that blocks everything,
 * resets every handler or waits for any signal, and such a program never receives it. */
#ifndef PROFTUI_AGENT_SIGNALS_H
#define PROFTUI_AGENT_SIGNALS_H

#include "agent/library/timer/threads.h"

int signal_number(void);
/* Installs our handler, which passes on whatever does not come from a timer. */
void signal_take(void);
/* Gives the calling thread an alternate stack, since its own may have no room for a signal. */
void signal_enter_thread(struct agent_thread *thread);
/* False if that stack is still in use. */
bool signal_leave_thread(struct agent_thread *thread);
/* See struct agent_job. */
bool signal_takes_call(long number, long signal, long wanted, long old);

#endif
