/* warning.h - a note on what a run will not record, which the user should get at once. */
#ifndef PROFTUI_WARNING_H
#define PROFTUI_WARNING_H

#include "live/target.h"

/* Sets a `live-limited` note. A report gives its notes only after the run, which may be hours away,
 * so then it is also printed. */
void warn_at_once(struct profile *profile, const struct target_options *options,
                  const char *subject, const char *text);

#endif
