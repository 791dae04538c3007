/* costly_lines.h - the source text that the source view shows for the functions that have cost. */
#ifndef PROFTUI_COSTLY_LINES_H
#define PROFTUI_COSTLY_LINES_H

#include "model/profile.h"
#include "query/views/source_files.h"

/* `wanted` is by line, from 1, and has room for one line past the last. */
typedef void take_lines(void *state, const struct source_file *file, const bool *wanted);

/* Calls `take` for each file that has such lines, or is withheld. A file is read only if a binary's
 * debug data names it, or it is below `folder`, which is --source-dir or NULL.
 */
void find_costly_lines(const struct profile *profile, const char *folder, take_lines *take,
                       void *state);

#endif
