/* account.h - where a run's time went, against the part of it that gmon can sample. */
#ifndef PROFTUI_ACCOUNT_H
#define PROFTUI_ACCOUNT_H

#include "live/procfs.h"
#include "load/gmon/collection.h"

struct run_times {
    uint64_t wall;
    struct cpu_time cpu;
    bool began_unwatched; /* so the sampler has seen only the later part */
};

/* Sets the facts of the section `run` and, for a -pg program, the `unsampled` note. It goes through
 * all of the profile's samples. */
void account_for_time(const struct gmon_collection *collection, struct run_times times);

#endif
