/* observer.h - finds the threads of a process and its descendants, and looks at each in turn. It
 * runs on a recorder's thread, and its bytes are observations (probe.h).
 *
 * The moments are random, so a wait is seen with a chance in proportion to its length, whatever
 * rhythm the program has. A thread is looked at less often the longer it has slept. */
#ifndef PROFTUI_WAITS_OBSERVER_H
#define PROFTUI_WAITS_OBSERVER_H

#include "live/recorder.h"
#include "live/waits/probe.h"

struct observer;

/* `keeper` adopts the orphans, or is 0. Lives count from now on. */
RETURNS_MEMORY struct observer *observer_new(pid_t pid, pid_t keeper, uint64_t period);
collector observer_collect;
pacer observer_pause;
/* Once its recorder has stopped: ends the life of every thread, at `end` if it is gone. */
void observer_finish(struct observer *observer, uint64_t end, struct text *observations);
void observer_free(struct observer *observer);

#endif
