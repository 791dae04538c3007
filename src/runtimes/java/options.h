/* options.h - what makes Java keep frame pointers, and write its map as it exits. */
#ifndef PROFTUI_RUNTIMES_JAVA_OPTIONS_H
#define PROFTUI_RUNTIMES_JAVA_OPTIONS_H

#define JAVA_UNLOCK "UnlockDiagnosticVMOptions"
#define JAVA_DUMP "DumpPerfMapAtExit"
#define JAVA_PERF_AGENT "libperf-jvmti"

/* They go before the user's. The last is left out if java_starts_unlocked. */
#define JAVA_OPTIONS                                                                             \
    {                                                                                            \
        "-XX:+PreserveFramePointer", "-XX:+" JAVA_UNLOCK, "-XX:+" JAVA_DUMP, "-XX:-" JAVA_UNLOCK \
    }

/* An option that it does not know keeps it from starting. Before 9, every version is 1. */
enum { FIRST_JAVA_WITH_MAP = 17, JAVA_OPTION_COUNT = 4 };

#endif
