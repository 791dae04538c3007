/* ownership.h - telling the user's own code from that of libraries, runtimes and the kernel, by its
 * module, its source path and its namespace. */
#ifndef PROFTUI_OWNERSHIP_H
#define PROFTUI_OWNERSHIP_H

#include "query/labels/catalog.h"

/* A language's runtime or standard library, allocators among them. Reads no debug information. */
bool is_runtime_label(struct catalog *catalog, label_id id);
/* With the scope's corrections. Waits are the user's own, since they end the stacks that wait. */
bool is_own_label(struct catalog *catalog, const struct scope *scope, label_id id);
/* Whether the label's module is one that the user's code could have been inlined into. */
bool may_hold_own_code(const struct catalog *catalog, label_id id);

#endif
