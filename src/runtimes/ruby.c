#include "model/runtime.h"

const struct runtime_traits ruby_runtime = {
    .name = "Ruby",
    .programs = STRINGS("ruby", "ruby[0-9]*"),
    .libraries = STRINGS("libruby*"),
    .symbols = STRINGS("rb_gc_start", "ruby_run_node"),
    .own_profiler = "For those, use rbspy or stackprof.",
    .heap_remedy = "For its objects, use ObjectSpace.",
};
