/* thread.h - a thread that leaves signals to the one that waits for them. */
#ifndef PROFTUI_THREAD_H
#define PROFTUI_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* It gets only the faults that it raises itself. Returns 0, or an errno value. */
int thread_start(pthread_t *thread, void *(*routine)(void *), void *argument);
/* Or the kernel would wake this thread together with the program's own timers, and on a busy
 * machine run it only when the program sleeps. Linux has taken the wish for short timeslices
 * since 6.12. */
void thread_ask_for_punctual_waking(void);
/* It is then free to go elsewhere again. False if it may not use that CPU. */
bool thread_move_to_cpu(uint32_t cpu);
/* If it is on that CPU, and may use another. */
void thread_leave_cpu(uint32_t cpu);

#endif
