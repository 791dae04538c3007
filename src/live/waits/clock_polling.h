/* clock_polling.h - whether a thread is waiting by reading the clock over and over.
 *
 * libc returns the time through memory, which is nearly always a variable on the stack. So a second
 * look there, a microsecond after the first, finds another time. */
#ifndef PROFTUI_WAITS_CLOCK_POLLING_H
#define PROFTUI_WAITS_CLOCK_POLLING_H

#include "live/python/remote.h"

/* `stack_pointer` is that of a recent sample. False too if the thread stands still. */
bool is_polling_clock(struct remote_memory *memory, pid_t tid, uint64_t stack_pointer);

#endif
