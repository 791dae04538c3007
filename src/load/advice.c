#include "load/advice.h"

#include "base/text.h"

bool binary_has_runtime(struct binary *binary, enum runtime id)
{
    const struct runtime_traits *traits = runtime_table[id];
    if (traits->section && binary_has_section(binary, traits->section))
        return true;
    for (string_list symbol = traits->symbols; symbol && *symbol; symbol++)
        if (binary_mentions(binary, *symbol))
            return true;
    return false;
}

/* A program that embeds an interpreter was still compiled from another language. */
enum runtime runtime_of_binary(struct binary *binary)
{
    EACH_RUNTIME (id)
        if (!runtime_table[id]->programs && binary_has_runtime(binary, id))
            return id;
    return RUNTIME_C;
}

static const char *const causes[GAP_KINDS] = {
    [CUT_BY_DEPTH] = "They are deeper than the recorder keeps. ",
    [CUT_BY_COPY] = "They are deeper than the copy of the stack. ",
    [CUT_BY_UNTOUCHED_PAGE] =
        "The kernel stopped copying at a page of the stack that was never touched. ",
    [CUT_BY_UNWINDING] = "They pass through code with no unwind tables. ",
    [CUT_BY_ABSENT_BINARY] = "They pass through a binary whose unwind tables are missing. ",
    [CUT_BY_MACHINE] = "Only 64-bit x86 and AArch64 stacks can be unwound. ",
    [CUT_BY_LEAF] = "On AArch64 the caller of a waiting function cannot always be found. ",
    [NO_FRAME_POINTERS] = "That code has no frame pointers. ",
    [UNNAMED_ANONYMOUS] = "That is anonymous memory, as a JIT compiler uses. ",
};

#define GAP(gap) (UINT32_C(1) << (gap))
#define DWARF_FAILED \
    (GAP(CUT_BY_COPY) | GAP(CUT_BY_UNTOUCHED_PAGE) | GAP(CUT_BY_UNWINDING) | GAP(CUT_BY_MACHINE))
#define NEEDS_FRAME_POINTERS (DWARF_FAILED | GAP(NO_FRAME_POINTERS))
#define NEEDS_BINARY (GAP(UNNAMED_ABSENT) | GAP(CUT_BY_ABSENT_BINARY))
#define ANY_GAP UINT32_MAX
#define GO_SWITCHES_STACKS "Go runs its collector and C code on another stack. "
#define SWITCHES_STACKS "OCaml 5 runs on stacks of its own, and switches stacks for C calls. "

enum call_graph_advice { SAME_CALL_GRAPH, USE_FRAME_POINTERS, USE_LARGEST_COPY };

/* The first row that fits is the remedy. */
static const struct remedy {
    uint32_t gaps;
    const char *text; /* with a call graph to use, it leads into "record again with ..." */
    enum call_graph_advice call_graph;
    unsigned needs, unless; /* all of these traits, and none of those */
    enum runtime runtime;
    const char *option; /* that the text names, so the command must lack it */
    const char *cause;  /* in place of the gap's usual one */
} remedies[] = {
    /* clang-format off */
    {GAP(NO_STACKS), "Record with `perf record -g`, and run `perf script` without -G.",
     .needs = RUN_IS_TEXT},
    {GAP(NO_STACKS), "For callers and totals, record with `perf record -g`.",
     .needs = RUN_CANNOT_UNWIND},
    {GAP(NO_STACKS), .text = "For callers and totals, record with `perf record -g`, or with "
     "`--call-graph dwarf,65528` if the code has no frame pointers."},
    {GAP(NO_ROOM_FOR_SAMPLES), "Record with a larger buffer (-m) or a lower rate (-F).",
     .needs = RUN_BY_PERF},
    {GAP(NO_ROOM_FOR_SAMPLES), .text = "Sample less often with -F."},

    {GAP(CUT_BY_DEPTH), "GNAT records 200 frames at most.", .needs = RUN_BY_GNAT},
    {GAP(CUT_BY_DEPTH), "Print more of them with `perf script --max-stack 1024`. If that changes "
     "nothing, open the perf.data, whose note says how to record them.", .needs = RUN_IS_TEXT},
    {GAP(CUT_BY_DEPTH), "The processor holds only the latest calls:", USE_LARGEST_COPY,
     .needs = RUN_USED_LBR},
    {GAP(CUT_BY_DEPTH), "Give perf a larger depth, up to the sysctl kernel.perf_event_max_stack.",
     .needs = RUN_CHOSE_DEPTH},
    {GAP(CUT_BY_DEPTH), "Raise the sysctl kernel.perf_event_max_stack, or", USE_LARGEST_COPY,
     RUN_USED_FRAME_POINTERS, .unless = RUN_CANNOT_UNWIND},
    {GAP(CUT_BY_DEPTH), "Raise the sysctl kernel.perf_event_max_stack.",
     .needs = RUN_USED_FRAME_POINTERS},
    {GAP(CUT_BY_OFF_CPU_DEPTH), .text = "perf keeps 32 frames of a wait, and has no option for more."},
    {GAP(CUT_BY_LOSS), .text = "The kernel was to add their user frames later, but the recording "
     "ended first or lost them. Without `defer` each sample has its own."},

    {GAP(CUT_BY_EMPTY_COPY), .text = "They were taken while the kernel replaced the stack in an exec, "
     "or made it grow. No option helps, and self costs are not affected."},
    {DWARF_FAILED, "Build with an OCaml that was configured for frame pointers (opam's "
     "ocaml-option-fp), and", USE_FRAME_POINTERS, .unless = RUN_BY_TIMER,
     .runtime = RUNTIME_OCAML_5, .cause = SWITCHES_STACKS},
    {DWARF_FAILED, "The frames on the innermost stack are kept.", .runtime = RUNTIME_OCAML_5,
     .cause = SWITCHES_STACKS},
    {GAP(NO_FRAME_POINTERS), "Build with an OCaml that was configured for frame pointers (opam's "
     "ocaml-option-fp), and", USE_FRAME_POINTERS, .runtime = RUNTIME_OCAML_5},
    {GAP(CUT_BY_COPY), "The timer sampler has no option for more.", .needs = RUN_BY_TIMER},

    /* Code that Java and Mono compile has no tables, so a copy of the stack does not help. */
    {NEEDS_FRAME_POINTERS, "Run java with -XX:+PreserveFramePointer, and", USE_FRAME_POINTERS,
     .runtime = RUNTIME_JAVA, .option = "+PreserveFramePointer"},
    {GAP(NO_FRAME_POINTERS) | GAP(CUT_BY_UNWINDING), "Set MONO_DEBUG=disable_omit_fp, and",
     USE_FRAME_POINTERS, .runtime = RUNTIME_MONO},
    {GAP(CUT_BY_UNWINDING), "Only frame pointers lead back from there, so", USE_FRAME_POINTERS,
     .unless = RUN_BY_TIMER, .runtime = RUNTIME_GO, .cause = GO_SWITCHES_STACKS},
    {GAP(CUT_BY_UNWINDING), "Only the perf sampler follows them back from there.",
     .runtime = RUNTIME_GO, .cause = GO_SWITCHES_STACKS},
    {DWARF_FAILED, "Go keeps frame pointers, so", USE_FRAME_POINTERS, .unless = RUN_BY_TIMER,
     .runtime = RUNTIME_GO},
    {GAP(NO_FRAME_POINTERS), "Build it with -fno-omit-frame-pointer, or", USE_LARGEST_COPY,
     .unless = RUN_CANNOT_UNWIND, .runtime = RUNTIME_C},
    {GAP(NO_FRAME_POINTERS), "To unwind it by its tables,", USE_LARGEST_COPY,
     .unless = RUN_CANNOT_UNWIND},
    {GAP(CUT_BY_COPY), "For a larger copy,", USE_LARGEST_COPY, .unless = RUN_USED_LARGEST_COPY},
    {NEEDS_FRAME_POINTERS, "Build with an OCaml that was configured for frame pointers (opam's "
     "ocaml-option-fp), and", USE_FRAME_POINTERS, .runtime = RUNTIME_OCAML},
    {NEEDS_FRAME_POINTERS, "Build with RUSTFLAGS=\"-C force-frame-pointers=yes\", and",
     USE_FRAME_POINTERS, .runtime = RUNTIME_RUST},
    {NEEDS_FRAME_POINTERS, "Use a Python that was built with frame pointers, and",
     USE_FRAME_POINTERS, .runtime = RUNTIME_PYTHON},
    {NEEDS_FRAME_POINTERS, "Build it with -fno-omit-frame-pointer, and", USE_FRAME_POINTERS,
     .runtime = RUNTIME_C},
    {NEEDS_FRAME_POINTERS, "Use code that keeps frame pointers, and",
     .call_graph = USE_FRAME_POINTERS},

    {GAP(UNNAMED_ANONYMOUS), "For its names, run node with --perf-basic-prof.",
     .runtime = RUNTIME_NODE, .option = "--perf-"},
    {GAP(UNNAMED_ANONYMOUS), "For its names, run mono with --jitmap.",
     .runtime = RUNTIME_MONO, .option = "--jitmap"},
    {GAP(UNNAMED_ANONYMOUS), "For its names, set DOTNET_PerfMapEnabled=1.",
     .runtime = RUNTIME_DOTNET, .option = "PerfMapEnabled"},
    {GAP(UNNAMED_ANONYMOUS), "For its names, run java with -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit, or run `jcmd PID Compiler.perfmap` meanwhile.",
     .runtime = RUNTIME_JAVA, .option = "+DumpPerfMapAtExit"},
    {GAP(UNNAMED_ANONYMOUS), "Java writes its names when it exits, or at `jcmd PID "
     "Compiler.perfmap`.", .needs = RUN_IS_LIVE, .runtime = RUNTIME_JAVA},
    {GAP(UNNAMED_ANONYMOUS), "If the program moves its own code there, as for huge pages, record "
     "it from its start. Otherwise it must list its names in /tmp/perf-PID.map.",
     .runtime = RUNTIME_C},
    {GAP(UNNAMED_ANONYMOUS), .text = "Its names belong in /tmp/perf-PID.map, which is not here."},

    {ANY_GAP, "Run `perf script` where the binaries and their symbols are.", .needs = RUN_IS_TEXT},
    {ANY_GAP, "Do not strip the program, and link GNAT's runtime into it with `-bargs -static`.",
     .needs = RUN_BY_GNAT},
    {GAP(UNNAMED_UNMAPPED), .text = "An address in no mapping is the kernel's, in a recording made "
     "without privilege, or its mapping was lost."},
    {GAP(UNNAMED_KERNEL), "The kernel's list lacks them: copy /proc/kallsyms as root, in the boot "
     "that was recorded.", .needs = RUN_GAVE_KERNEL_SYMBOLS},
    {GAP(UNNAMED_KERNEL), .text = "For the kernel, run as root on the recorded machine "
     "(kptr_restrict hides its addresses), or give a copy of its /proc/kallsyms with -S."},
    {GAP(UNNAMED_BETWEEN_SYMBOLS), .text = "Where there are symbols, those addresses lie outside "
     "every function that is listed."},
    {GAP(UNNAMED_STRIPPED), "With -s, a Go program keeps no names for its C code, and before Go 1.18 "
     "none that proftui reads: build without that flag.",
     .runtime = RUNTIME_GO},
    {GAP(UNNAMED_STRIPPED), "For a stripped binary, add --debuginfod, or install its debug symbols "
     "(the -dbgsym or -debuginfo package).", .needs = RUN_CAN_FETCH},
    {GAP(UNNAMED_STRIPPED), "For a stripped binary, install its debug symbols (the -dbgsym or "
     "-debuginfo package), set DEBUGINFOD_URLS to your distribution's server and add --debuginfod, "
     "or give an unstripped copy with --exe.", .unless = RUN_GAVE_EXECUTABLE | RUN_FETCHES},
    {GAP(UNNAMED_STRIPPED), "For a stripped binary, install its debug symbols (the -dbgsym or "
     "-debuginfo package), or set DEBUGINFOD_URLS to your distribution's server and add "
     "--debuginfod.", .unless = RUN_FETCHES},
    {GAP(UNNAMED_STRIPPED), "For a stripped binary, install its debug symbols (the -dbgsym or "
     "-debuginfo package), or give an unstripped copy with --exe.", .unless = RUN_GAVE_EXECUTABLE},
    {GAP(UNNAMED_STRIPPED), .text = "For a stripped binary, install its debug symbols (the -dbgsym "
     "or -debuginfo package), or use a build that is not stripped."},
    {NEEDS_BINARY | GAP(UNNAMED_OTHER_BUILD), "Copy the recorded build into the folder that you "
     "gave, at its recorded path.", .needs = RUN_GAVE_SYMFS},
    {NEEDS_BINARY, "For a binary that was deleted or that you may not read, run as root.",
     .needs = RUN_IS_LIVE},
    {NEEDS_BINARY, "For a binary that is not here, give --symfs DIR with a copy of the recorded "
     "machine's files, or unpack `perf archive` into ~/.debug.", .needs = RUN_BY_PERF},
    {NEEDS_BINARY, .text = "For a binary that is not here, give --symfs DIR with a copy of the "
     "recorded machine's files."},
    {GAP(UNNAMED_OTHER_BUILD), "Record again, or give the old build with --exe or --symfs.",
     .unless = RUN_GAVE_EXECUTABLE},
    {GAP(UNNAMED_OTHER_BUILD), .text = "Record again, or give the old build with --symfs."},
    {GAP(NO_BUILD_ID), "Record again, with --buildid-mmap.", .needs = RUN_BY_PERF,
     .option = "--buildid-mmap"},
    {GAP(NO_BUILD_ID), .text = "Record again."},
    {ANY_GAP, .text = "Their innermost frames are kept."},
    /* clang-format on */
};

static bool fits(const struct remedy *remedy, enum gap gap, struct circumstances run)
{
    return remedy->gaps & GAP(gap) && (run.traits & remedy->needs) == remedy->needs &&
           !(run.traits & remedy->unless) && (!remedy->runtime || remedy->runtime == run.runtime) &&
           !(remedy->option && run.command && strstr(run.command, remedy->option)) &&
           (!remedy->call_graph || run.traits & (RUN_BY_PERF | RUN_BY_PROFTUI));
}

const char *advice_for(struct profile *profile, enum gap gap, struct circumstances run)
{
    const struct remedy *remedy = remedies;
    while (!fits(remedy, gap, run))
        remedy++;
    struct text text = {0};
    const char *cause = remedy->cause ? remedy->cause : causes[gap];
    text_format(&text, "%s%s", cause ? cause : "", remedy->text);
    if (remedy->call_graph == USE_FRAME_POINTERS &&
        run.traits & (RUN_USED_FRAME_POINTERS | RUN_BY_TIMER))
        text_add(&text, " record again.");
    else if (remedy->call_graph)
        text_format(&text, " record again with `%s --call-graph %s`.",
                    run.traits & RUN_BY_PERF ? "perf record" : "proftui",
                    remedy->call_graph == USE_FRAME_POINTERS ? "fp" : "dwarf,65528");
    const char *advice = profile_string(profile, text.data);
    text_free(&text);
    return advice;
}
