#include "runtimes/node/node.h"

const struct runtime_traits node_runtime = {
    .name = "Node",
    .programs = STRINGS("node", "nodejs", "node[0-9]", "node[-0-9][0-9]", "node-[0-9][0-9]"),
    .libraries = STRINGS("libnode.*"),
    .symbols = STRINGS("node_module_register", "_ZN4node5StartEiPPc"),
    .launcher = &node_launcher,
    .read_compiled_name = node_read_compiled_name,
    .line_caveat = "A JavaScript function's whole cost is on its first line. Node tells no more of "
                   "its compiled code. For each line, run `node --cpu-prof`, and open that file.",
    .heap_remedy = "For its objects, use `node --heap-prof`.",
    .sources = STRINGS("/node_modules/", "node:"),
    .stubs = STRINGS("Builtin:*", "BytecodeHandler:*", "Handler:*", "Stub:*"),
    .collector = STRINGS("v8::internal::Scavenge", "v8::internal::MarkCompact",
                         "v8::internal::ConcurrentMarking"),
    .housekeeping_threads = STRINGS("*V8Worker", "DelayedTaskSche", "SignalInspector"),
    .housekeeping_functions = STRINGS("node::(anonymous namespace)::PlatformWorkerThread",
                                      "node::WorkerThreadsTaskRunner::DelayedTaskScheduler::Start",
                                      "node::inspector::(anonymous namespace)::StartIoThreadMain"),
};
