/* far_ends.h - names a pipe or a socket after what is at its other end. */
#ifndef PROFTUI_WAITS_FAR_ENDS_H
#define PROFTUI_WAITS_FAR_ENDS_H

#include "base/pool.h"
#include "live/process_tracker.h"

/* Start with only `processes` set. */
struct far_ends {
    const struct process_list *processes; /* where the other end is looked for first */
    struct pool names;
    struct idmap name_of_file; /* into `names` */
    uint64_t paid_until;       /* searches cost time, which is paid off slowly */
    uint64_t cpu_time;         /* of all of them so far */
};

/* `link` is where the process's descriptor `fd` leads, as "pipe:[123]". NULL if the name is not
 * known, or would take too long to find just now. It is good until the next call. */
const char *far_end_name(struct far_ends *ends, pid_t pid, int fd, const char *link);
/* After a NULL from that: whether a later call may do better. */
bool far_end_may_get_name(const struct far_ends *ends, pid_t pid, int fd, const char *link);
void far_ends_free(struct far_ends *ends);

#endif
