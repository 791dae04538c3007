/* observer.h - finds the threads of the tracker's processes, and looks at each in turn.
 *
 * The moments are random, so a wait is seen with a chance in proportion to its length, whatever
 * rhythm the program has. A thread is looked at less often the longer it has slept. */
#ifndef PROFTUI_WAITS_OBSERVER_H
#define PROFTUI_WAITS_OBSERVER_H

#include "live/process_tracker.h"
#include "live/python/sampler.h"
#include "live/waits/call_site_reader.h"

struct observer;

/* Threads count from now on. The tracker need not know `pid` yet. With `reads_names`, it reports
 * the new names of threads too. */
RETURNS_MEMORY struct observer *observer_new(struct process_tracker *tracker, pid_t pid,
                                             uint64_t period, bool reads_names,
                                             struct python_sampler *python_sampler,
                                             struct call_site_reader *call_site_reader,
                                             struct event_buffer *first_events);
struct recorder_job observer_job(struct observer *observer);
/* After its recorder. Accepts NULL. */
void observer_free(struct observer *observer);

#endif
