/* The notes and facts that hold for all of a profile's gmon data together. */
#include "base/system.h"
#include "load/gmon/collection.h"
#include "load/gmon/uncounted.h"

enum { MOST_NAMED_LIBRARIES = 4, FEW_SAMPLES_INSIDE = 100 };

static const char *name_of(const struct gmon_program *program)
{
    return base_name(binary_path(program->binary));
}

static const char *prefix_to_run(const struct gmon_program *program)
{
    return strchr(binary_path(program->binary), '/') ? "" : "./";
}

static bool is_dynamic_linker(const char *library)
{
    return starts_with(library, "ld-linux") || starts_with(library, "ld.so") ||
           starts_with(library, "ld64.so");
}

/* Lists them as a fact, and names the first few in `names`. */
static void list_libraries(struct gmon_collection *collection, struct text *names)
{
    struct facts *facts = &collection->context->profile->facts;
    struct pool seen = {0};
    fact_list_clear(facts, "gmon", "libraries_not_measured");
    ARRAY_EACH (program, collection->programs) {
        size_t count;
        const char *const *libraries = binary_needed_libraries((*program)->binary, &count);
        for (size_t i = 0; i < count; i++) {
            const size_t known = seen.entries.count;
            if (is_dynamic_linker(libraries[i]) ||
                pool_id(&seen, libraries[i], strlen(libraries[i])) < known)
                continue;
            fact_list_add(facts, "gmon", "libraries_not_measured", "%s", libraries[i]);
            if (known < MOST_NAMED_LIBRARIES)
                text_format(names, "%s%s", known ? ", " : "", libraries[i]);
        }
    }
    if (seen.entries.count > MOST_NAMED_LIBRARIES)
        text_format(names, " and %zu more", seen.entries.count - MOST_NAMED_LIBRARIES);
    pool_free(&seen);
}

static void note_unsampled(struct notes *notes, const struct gmon_program *program,
                           const char *libraries, uint64_t samples)
{
    const char *name = name_of(program);
    struct text text = {0};
    if (samples)
        text_format(&text, "The total is only CPU time inside %s. ", name);
    else
        text_format(&text, "No sample fell inside %s. Its own code ran for under 10 ms or so. ",
                    name);
    if (binary_layout(program->binary).is_static)
        text_add(&text, "It is linked statically, so its libraries count, but gmon.out leaves out "
                        "waiting and forked children. To see the whole run, use ");
    else
        text_format(&text,
                    "gmon.out leaves out shared libraries%s%s%s, the kernel and waiting, which can "
                    "be most of a run. To see the rest, link with %s, or use ",
                    *libraries ? " (" : "", libraries, *libraries ? ")" : "",
                    program->traits.toolchain->static_link);
    if (binary_layout(program->binary).has_file && !binary_layout(program->binary).is_pe)
        text_format(&text, "`proftui -- %s%s`.", prefix_to_run(program),
                    binary_path(program->binary));
    else
        text_add(&text, "a profiler that samples the whole process.");
    struct note *note = note_set(notes, NOTE_UNSAMPLED, "gmon", "%s", text_string(&text));
    /* Few samples more often mean time spent elsewhere than a short run, so this then comes first.
     */
    if (samples < FEW_SAMPLES_INSIDE)
        note->share = 0.45;
    text_free(&text);
}

static void note_missing_names(struct notes *notes, const struct gmon_program *program)
{
    const char *path = binary_path(program->binary);
    const struct figure share = figure_share(program->unnamed_samples, program->samples);
    const double unnamed = note_share(program->unnamed_samples, program->samples);
    if (strcmp(path, UNKNOWN_NAME) == 0)
        return;
    if (binary_is_stripped(program->binary))
        note_set(notes, NOTE_NO_SYMBOLS, path,
                 "%s is stripped, so its functions have no names%s%s%s. Name the unstripped build "
                 "with --exe, put its debug file beside it, or give the output of nm with -S.",
                 name_of(program), program->samples ? " (" : "", program->samples ? share.text : "",
                 program->samples ? " of its time)" : "")
            ->share = MAXIMUM(unnamed, 0.5);
    else if (program->unnamed_samples > program->samples / 20)
        note_set(notes, NOTE_NO_SYMBOLS, path,
                 "%s of the time in %s is in code that has no symbol. Link it from objects that "
                 "are not stripped, and without -x.",
                 share.text, name_of(program))
            ->share = unnamed;
    else
        note_withdraw(notes, NOTE_NO_SYMBOLS, path);
}

static void note_missing_arcs(const struct gmon_collection *collection,
                              const struct gmon_program *program)
{
    struct notes *notes = &collection->context->profile->notes;
    struct note *note;
    if (program->traits.toolchain->atomic_counts)
        note = note_set(
            notes, NOTE_NO_ARCS, "gmon",
            "No calls were counted, so there are no callers. Compile with -pg as well as "
            "linking with it. Calls that were inlined are not counted: -fno-inline keeps them.");
    else if (collection->is_live)
        note = note_set(
            notes, NOTE_NO_ARCS, "gmon",
            "OCaml counts no calls, so this metric has no callers. The sampled stacks have "
            "them: choose `-m cpu-clock`.");
    else
        note = note_set(
            notes, NOTE_NO_ARCS, "gmon",
            "OCaml counts no calls, so there are no callers. For a tree, sample the stacks: "
            "`proftui -m cpu-clock -- %s%s`.",
            prefix_to_run(program), binary_path(program->binary));
    note->metric = program->time_metric;
}

/* libc counts one call at a time, and drops those that other threads make meanwhile. */
static void note_racy_counts(struct notes *notes, const struct gmon_program *program)
{
    if (program->traits.starts_threads && program->calls_metric != NO_ID &&
        program->traits.toolchain->atomic_counts)
        note_set(
            notes, NOTE_RACY_COUNTS, "gmon",
            "%s starts threads, so its call counts may be far too low. -pg loses the calls that "
            "threads make at the same moment. For exact counts, build with `%s`, and open the "
            ".gcda files.",
            name_of(program), program->traits.toolchain->atomic_counts);
}

static void note_one_rank(const struct gmon_collection *collection,
                          const struct gmon_program *program)
{
    struct notes *notes = &collection->context->profile->notes;
    if (program->traits.uses_mpi && !collection->is_live && collection->files == 1 &&
        collection->has_lone_name)
        note_set(
            notes, NOTE_ONE_RANK, "gmon",
            "%s is an MPI program, and this gmon.out holds one rank at most. Each rank writes "
            "over the one before. Run `mpiexec -n N env GMON_OUT_PREFIX=gmon.out %s%s`, and open "
            "gmon.out.* together.",
            name_of(program), prefix_to_run(program), binary_path(program->binary));
    else
        note_withdraw(notes, NOTE_ONE_RANK, "gmon");
}

static void set_facts(struct gmon_collection *collection, struct gmon_program total)
{
    struct facts *facts = &collection->context->profile->facts;
    struct binary *first = collection->programs.items[0]->binary;
    if (binary_layout(first).has_file)
        origin_executable(collection->context->profile, binary_path(first));
    if (collection->context->options.symbols)
        fact_text(facts, "", "symbols", "%s", collection->context->options.symbols);
    if (collection->programs.count > 1) {
        fact_list_clear(facts, "gmon", "executables");
        ARRAY_EACH (program, collection->programs)
            fact_list_add(facts, "gmon", "executables", "%s", binary_path((*program)->binary));
    }
    fact_amount(facts, "gmon", "samples", total.samples, UNIT_COUNT);
    fact_amount(facts, "gmon", "arcs", total.arcs.count, UNIT_COUNT);
    if (total.overhead_time)
        fact_amount(facts, "gmon", "profiling_overhead", total.overhead_time, UNIT_SECONDS);
}

void gmon_describe(struct gmon_collection *collection)
{
    struct notes *notes = &collection->context->profile->notes;
    struct gmon_program total = {0};
    ARRAY_EACH (program, collection->programs) {
        total.samples += (*program)->samples;
        total.overhead_time += (*program)->overhead_time;
        total.arcs.count += (*program)->arcs.count;
        gmon_mark_uncounted_calls(*program);
        note_missing_names(notes, *program);
        note_racy_counts(notes, *program);
    }
    const bool is_empty = !total.samples && !total.arcs.count;
    if (is_empty && !collection->is_live)
        note_set(notes, NOTE_NO_DATA, "",
                 "The profile has no samples and no calls. The program used under 10 ms of CPU in "
                 "its own code, and called no function that was compiled with -pg. If the run took "
                 "longer, its time went to libraries or to waiting, which `proftui -- COMMAND` "
                 "sees. If not, give it more work.");
    else
        note_withdraw(notes, NOTE_NO_DATA, "");
    if (!collection->programs.count)
        return;

    const struct gmon_program *first = collection->programs.items[0];
    struct text libraries = {0};
    set_facts(collection, total);
    list_libraries(collection, &libraries);
    if (!collection->is_live && !is_empty && collection->has_histogram)
        note_unsampled(notes, first, text_string(&libraries), total.samples);
    text_free(&libraries);
    note_one_rank(collection, first);
    if (total.samples && !total.arcs.count && !collection->is_cut)
        note_missing_arcs(collection, first);
    else
        note_withdraw(notes, NOTE_NO_ARCS, "gmon");
}
