/* clock_polling.h - whether a thread keeps reading the clock, as one does that waits by spinning.
 *
 * libc returns the time through memory, which is nearly always a variable on the stack. So the
 * words around the stack pointer tell when it was last read. */
#ifndef PROFTUI_CLOCK_POLLING_H
#define PROFTUI_CLOCK_POLLING_H

#include <stddef.h>

#include "base/system.h"

/* A thread is polling for this long after each reading. A tick takes a part of it. */
#define POLLING_TIME (MILLISECOND / 10)

/* The variable is sought this far above a sample's stack pointer, and in what the agent copies from
 * below it. */
enum { POLLING_REACH = 512 };

/* The latest timespec or timeval among those bytes that is not after `limit`, or 0. Both are on
 * CLOCK_MONOTONIC. */
uint64_t latest_clock_reading(const void *stack, size_t size, uint64_t limit);

#endif
