/* source_base.h - setting a function's lines against those that it had in the base. */
#ifndef PROFTUI_SOURCE_BASE_H
#define PROFTUI_SOURCE_BASE_H

#include "query/views/source_files.h"
#include "query/views/spots.h"

/* Keeps a hash of each line, so that the file can still be matched once it has been edited and this
 * profile has become the base. */
void remember_text(struct catalog *catalog, const struct source_file *file);
/* Fills in the base cost of the answer's rows. `head` is where the subject now starts. */
void add_base_lines(struct query *query, struct source_files *files, struct source_place head);

#endif
