/* managed.h - runtimes that keep their objects in a heap of their own, which malloc never sees. */
#ifndef PROFTUI_HEAP_MANAGED_H
#define PROFTUI_HEAP_MANAGED_H

#include "live/heap/heaps.h"

#define FOR_GO "Have it write a heap profile with runtime/pprof, and open that."

/* A process has mapped this file. If it is such a runtime, the user is told at once. */
void managed_notice(struct heaps *heaps, const char *path);

#endif
