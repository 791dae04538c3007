/* rank.h - a process's number in an MPI job, from its environment. */
#ifndef PROFTUI_RANK_H
#define PROFTUI_RANK_H

#include <stdint.h>

#include "base/text.h"

enum { NO_RANK = -1 };

/* That of proftui itself, where a launcher starts one for each rank; or NO_RANK. */
int32_t own_rank(void);
/* By the content of its /proc/PID/environ; or NO_RANK. */
int32_t rank_in_environment(const struct text *environment);

#endif
