/* ended_threads.h - the bound on the threads of a live run.
 *
 * Once twice KEPT_ENDED_THREADS have ended, the costliest keep their rows, and the rest are merged
 * by name. Every total stays exact. Their ids go to later threads. */
#ifndef PROFTUI_ENDED_THREADS_H
#define PROFTUI_ENDED_THREADS_H

#include "model/profile.h"

enum { KEPT_ENDED_THREADS = 1000, MOST_MERGED_ROWS = 512 };

/* Threads of the `running_pids` are merged within their process. Returns for each thread the one
 * that now has its costs, which the caller frees; or NULL if there was no need. */
thread_id *profile_merge_ended_threads(struct profile *profile, const struct idmap *running_pids);

#endif
