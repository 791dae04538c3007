#include "runtimes/java/java.h"

const struct runtime_traits java_runtime = {
    .name = "Java",
    .programs = STRINGS("java"),
    .libraries = STRINGS("libjvm.*"),
    .symbols = STRINGS("JLI_Launch"),
    .launcher = &java_launcher,
    .heap_remedy = "For its objects, use Flight Recorder or `jcmd PID GC.class_histogram`.",
    .namespaces = STRINGS("java.", "jdk.", "sun.", "Ljava/", "Ljdk/", "Lsun/"),
};
