/* mapped_files.h - which file a mapping is of. Its path alone does not tell: in a container the
 * same path is another file, and a saved recording may be opened after a rebuild. */
#ifndef PROFTUI_SINK_MAPPED_FILES_H
#define PROFTUI_SINK_MAPPED_FILES_H

#include "load/native/native.h"

struct sink;

/* Adds the mapping to its process, and to the saved file. It gets a build id where that is needed
 * and the source gave none, and a container's file is saved under our own path for it, if any. */
void mapped_files_add(struct sink *sink, uint64_t time, struct mapped mapped);

#endif
