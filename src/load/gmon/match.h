/* match.h - whether an executable wrote a recording. The file names no program, but its range and
 * its arcs' addresses fit very few. */
#ifndef PROFTUI_GMON_MATCH_H
#define PROFTUI_GMON_MATCH_H

#include "load/gmon/recording.h"

enum { MISFIT_SIZE = 256 };

struct gmon_fit {
    uint64_t bias;            /* from link-time addresses to the recording's */
    char misfit[MISFIT_SIZE]; /* the reason for a refusal, to follow "because" */
};

/* Whether it was linked with -pg, as far as its symbol tables tell. */
bool gmon_is_profiled(struct binary *binary);
/* The quick part of gmon_fits, which needs no symbols. */
bool gmon_range_fits(const struct gmon_recording *recording, struct binary *binary,
                     struct gmon_fit *fit);
bool gmon_fits(const struct gmon_recording *recording, struct binary *binary, struct gmon_fit *fit);
/* For symbols with no file: whether their `etext`, if they have one, ends the range. */
bool gmon_symbols_fit(const struct gmon_recording *recording, struct binary *symbols,
                      struct gmon_fit *fit);
/* How many arcs match a direct call in the code. It ranks executables that all fit. */
size_t gmon_fit_score(const struct gmon_recording *recording, struct binary *binary, uint64_t bias);

#endif
