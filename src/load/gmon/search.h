/* search.h - finding the executable that wrote a recording. */
#ifndef PROFTUI_GMON_SEARCH_H
#define PROFTUI_GMON_SEARCH_H

#include "load/gmon/match.h"

/* Looks in the folder of `path` and the current one, then a bounded way below them. NULL if none
 * fits, or if different files fit equally well: then the error has them as choices. */
struct binary *gmon_find_executable(struct load_context *context,
                                    const struct gmon_recording *recording, const char *path,
                                    struct gmon_fit *fit, struct error *error);

#endif
