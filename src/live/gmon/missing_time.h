/* missing_time.h - where a run's time went, against the part of it that gmon can sample. */
#ifndef PROFTUI_MISSING_TIME_H
#define PROFTUI_MISSING_TIME_H

#include "live/source.h"
#include "load/gmon/collection.h"

/* Sets facts and the `unsampled` note. It goes through all of the profile's samples. */
void describe_missing_time(const struct gmon_collection *collection, const struct watched *watched,
                           uint64_t fork_time);

#endif
