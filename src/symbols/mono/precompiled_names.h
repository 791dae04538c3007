/* precompiled_names.h - the names in the DWARF of a file that `mono --aot` made. They lack their
 * parameters. Its one unit has no ranges, so the usual look-up finds nothing there. */
#ifndef PROFTUI_MONO_PRECOMPILED_NAMES_H
#define PROFTUI_MONO_PRECOMPILED_NAMES_H

#include "base/array.h"
#include "base/table.h"
#include "symbols/binary.h"

/* Of one binary. All zeros is a list that has not been read. */
struct precompiled_names {
    const struct binary *binary;
    ARRAY(const char *) list;
    struct idmap index;
};

/* Of the method that starts at `address`, or NULL. */
const char *precompiled_name(struct precompiled_names *names, struct binary *binary,
                             uint64_t address);
void precompiled_names_free(struct precompiled_names *names);

#endif
