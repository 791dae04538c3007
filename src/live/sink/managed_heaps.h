/* managed_heaps.h - runtimes that keep their objects in a heap of their own, which malloc never
 * sees. */
#ifndef PROFTUI_SINK_MANAGED_HEAPS_H
#define PROFTUI_SINK_MANAGED_HEAPS_H

#include "live/target.h"

/* All zeros is a new one. */
struct managed_heaps {
    struct pool seen_files, seen_runtimes;
};

/* A process has mapped this file. If it is such a runtime, the user is told at once. */
void managed_heaps_notice(struct managed_heaps *managed, struct load_context *context,
                          const struct target_options *options, const char *path);
void managed_heaps_free(struct managed_heaps *managed);

#endif
