/* thread_merge.h - several threads into one, so that a long run does not keep all that it had. */
#ifndef PROFTUI_THREAD_MERGE_H
#define PROFTUI_THREAD_MERGE_H

#include "model/profile.h"

/* False if it has a level, whose later changes must go to the series of the earlier ones. */
bool profile_can_merge_threads(const struct profile *profile);
/* Gives the samples of each thread that `is_merged` to `into`. Those threads and their series are
 * left empty, and can be used again. */
void profile_merge_threads(struct profile *profile, const bool *is_merged, thread_id into);

#endif
