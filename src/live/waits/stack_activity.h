/* stack_activity.h - what a running thread is doing to its stack.
 *
 * The stack is read twice, a microsecond or two apart. Most work changes some word in that time,
 * and a spin on a register changes none. libc returns the time through memory, which is nearly
 * always a variable on the stack, so a thread that polls the clock changes a time there. */
#ifndef PROFTUI_WAITS_STACK_ACTIVITY_H
#define PROFTUI_WAITS_STACK_ACTIVITY_H

#include <sys/types.h>

#include "live/events.h"

/* Sets the value of ACTIVITY_SITE, or returns false if the stack cannot be read. `stack_pointer`
 * is that of a recent sample. */
bool read_stack_activity(pid_t tid, uint64_t stack_pointer, uint16_t *activity);

#endif
