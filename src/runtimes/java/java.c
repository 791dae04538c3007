#include "runtimes/java/java.h"

const struct runtime_traits java_runtime = {
    .name = "Java",
    .programs = STRINGS("java"),
    .libraries = STRINGS("libjvm.*"),
    .symbols = STRINGS("JLI_Launch"),
    .launcher = &java_launcher,
    .heap_remedy = "For its objects, use Flight Recorder or `jcmd PID GC.class_histogram`.",
    .modules = STRINGS("libjli.so", "libjava.so", "libjimage.so", "libnio.so", "proftui-java.so"),
    .namespaces =
        STRINGS("java.", "javax.", "jdk.", "sun.", "com.sun.", "Ljava/", "Ljdk/", "Lsun/"),
    .collector = STRINGS("G1ParScan", "G1CMTask::", "G1ConcurrentMark", "G1FullGC", "PSPromotion"),
    .stubs = STRINGS("Interpreter", "StubRoutines (*", "* stub", "*_stub", "*adapters", "*Blob",
                     "*_blob", "C2 Runtime *", "_*_Java", "* throw_exception", "vtable chunks",
                     "g1_*_barrier_slow", "jni_fast_*", "resolve_*_call", "InlineCacheBuffer",
                     "native signature handlers"),
    .housekeeping_threads = STRINGS(
        "GC Thread#*", "G1 *", "ZWorker*", "ZDirector", "ZDriver*", "ZStat", "ZUnmapper*",
        "ZUncommitter*", "Shenandoah *", "VM Thread", "VM Periodic Tas", "C[12] CompilerThre",
        "Reference Handl", "Finalizer", "Common-Cleaner", "Signal Dispatch", "Attach Listener",
        "Service Thread", "Monitor Deflati", "Sweeper thread", "Notification Th"),
    /* The first thread waits for the main one, and that one for the program's other threads. */
    .housekeeping_functions = STRINGS("JLI_Launch", "jni_DestroyJavaVM"),
};
