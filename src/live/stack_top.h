/* stack_top.h - where the stack of another process's thread ends. */
#ifndef PROFTUI_STACK_TOP_H
#define PROFTUI_STACK_TOP_H

#include <stdint.h>
#include <sys/types.h>

/* A stack's frames lie no further than this below its top. */
enum { LARGEST_FOLLOWED_STACK = 8 << 20 };

/* An address just above the outermost frame. 0 if it cannot be told, or if `sp` is on some other
 * stack, such as a coroutine's. */
uint64_t stack_top_of(pid_t pid, pid_t tid, uint64_t sp);

#endif
