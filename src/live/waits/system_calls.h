/* system_calls.h - what a thread that sleeps in a system call of this machine is waiting for. */
#ifndef PROFTUI_WAITS_SYSTEM_CALLS_H
#define PROFTUI_WAITS_SYSTEM_CALLS_H

#include "model/samples.h"

/* WAITING_OTHER if the number alone does not tell. */
enum thread_state kind_of_call(long number);
/* Whether it returns soon after that wait. A call that writes may wait and work by turns. */
bool call_returns_on_waking(long number, enum thread_state wait);
/* Whether it waits for the descriptor in its first argument. */
bool call_takes_file(long number);
/* Which argument is the path that it works on, or -1. If it is the second, the first is the
 * descriptor of the folder that the path starts from. */
int path_argument_of_call(long number);
/* Whether its first two arguments are poll's. */
bool call_polls(long number);
/* By where /proc/PID/fd/N leads. A path gives WAITING_OTHER, since it may be a FIFO or a device. */
enum thread_state kind_of_file(const char *link);

#endif
