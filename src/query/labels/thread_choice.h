/* thread_choice.h - naming threads, and knowing them again in another run. */
#ifndef PROFTUI_THREAD_CHOICE_H
#define PROFTUI_THREAD_CHOICE_H

#include "model/profile.h"
#include "query/request.h"

/* "rank 3", the thread's name, or else its file's; never NULL. */
const char *thread_title(const struct thread *thread, struct arena *arena);
/* The same for the threads of one process, or of one name; otherwise for each its own. */
uint64_t thread_group(const struct profile *profile, thread_id id, enum grouping by);

/* One for each thread. The caller frees them. */
RETURNS_MEMORY struct thread_mark *mark_threads(const struct profile *profile);
/* Of any metric. The others are known only as parents, and take no part in a comparison. */
RETURNS_MEMORY bool *threads_with_costs(const struct profile *profile);
/* By thread: whether the scope keeps it. `current` is the profile that the user chose from, which
 * for a base is another. The caller frees it. */
RETURNS_MEMORY bool *choose_threads(const struct profile *profile, const struct profile *current,
                                    const struct scope *scope);

#endif
