/* signals.h - a signal for the timers, which the program does not notice.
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
/* For the calling thread. */
bool signal_is_blocked(void);
void signal_unblock(void);
/* See struct agent_job. */
bool signal_takes_call(long number, const long arguments[], long *result);

#endif
