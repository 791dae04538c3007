#include "runtimes/node/node.h"

const struct runtime_traits node_runtime = {
    .name = "Node",
    .programs = STRINGS("node", "nodejs", "node[0-9]", "node[-0-9][0-9]", "node-[0-9][0-9]"),
    .libraries = STRINGS("libnode.*"),
    .symbols = STRINGS("node_module_register", "_ZN4node5StartEiPPc"),
    .launcher = &node_launcher,
    .heap_remedy = "For its objects, use `node --heap-prof`.",
    .sources = STRINGS("/node_modules/"),
    .collector = STRINGS("v8::internal::Scavenge", "v8::internal::MarkCompact",
                         "v8::internal::ConcurrentMarking"),
};
