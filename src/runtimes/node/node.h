/* node.h - the parts of Node's traits. */
#ifndef PROFTUI_RUNTIMES_NODE_H
#define PROFTUI_RUNTIMES_NODE_H

#include "model/runtime.h"

extern const struct runtime_launcher node_launcher;

bool node_read_compiled_name(const char *text, struct compiled_name *found);

#endif
