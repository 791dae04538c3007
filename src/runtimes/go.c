#include "model/runtime.h"

const struct runtime_traits go_runtime = {
    .name = "Go",
    .symbols = STRINGS("runtime.goexit", "runtime.main"),
    .section = ".go.buildinfo",
    .heap_remedy = "Have it write a heap profile with runtime/pprof, and open that.",
    .namespaces = STRINGS("runtime.", "runtime/", "internal/"),
    .sources = STRINGS("/usr/share/go", "/usr/local/go/", "/pkg/mod/"),
    .collector = STRINGS("runtime.gc", "runtime.(*gc", "runtime.scan", "runtime.greyobject",
                         "runtime.findObject", "runtime.markroot", "runtime.bgsweep",
                         "runtime.sweepone", "runtime.(*sweepLocked)"),
};
