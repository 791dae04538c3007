#include "load/perf/summary.h"

#include "base/system.h"
#include "load/perf/features.h"

enum { MOST_MODULES_NAMED = 5 };

static void note_no_data(const struct perf_decoder *decoder)
{
    const char *name = decoder->origin.name;
    struct notes *notes = &decoder->profile->notes;
    if (decoder->counts_only)
        note_set(notes, NOTE_NO_DATA, name,
                 "%s holds the counters of `perf stat record`, and no samples. Read it with `perf "
                 "stat report`, or record with `perf record -g`.",
                 name);
    else if (decoder->has_trace)
        note_set(notes, NOTE_NO_DATA, name,
                 "%s holds a processor trace, and no samples. Turn it into samples with `perf "
                 "inject --itrace=i100usg --strip`.",
                 name);
    else if (decoder->guest_samples)
        note_set(notes, NOTE_NO_DATA, name,
                 "%s has samples of virtual machines only. Read it with `perf kvm report`, or "
                 "record inside the guest.",
                 name);
    else
        note_set(notes, NOTE_NO_DATA, name,
                 "%s has no samples. The program was idle or ended too soon, or perf was killed "
                 "before it wrote any: record for longer, or more often with `perf record -F "
                 "10000`, and stop perf with Ctrl-C.",
                 name);
}

static void note_no_stacks(const struct perf_decoder *decoder)
{
    const struct perf_event *bare = NULL;
    bool any_has_stacks = false;
    ARRAY_EACH (event, decoder->events.list) {
        /* The members of a group that is read together get their leader's stacks. */
        const bool has_stacks = event->sample_type & PERF_SAMPLE_CALLCHAIN;
        any_has_stacks |= event->samples && has_stacks;
        if (event->samples && !has_stacks && !bare && !(event->sample_type & PERF_SAMPLE_READ))
            bare = event;
    }
    ARRAY_EACH (event, decoder->events.list)
        if (event->samples && (bare || !any_has_stacks))
            decoder->profile->metrics.items[event->metric].lacks_callers |=
                !(event->sample_type & PERF_SAMPLE_CALLCHAIN);
    if (bare || (decoder->samples && !any_has_stacks))
        note_set(&decoder->profile->notes, NOTE_NO_STACKS, decoder->origin.name,
                 "%s was recorded without call stacks. For callers and totals, record with `perf "
                 "record -g`, or with `--call-graph dwarf` if the code has no frame pointers.",
                 bare && any_has_stacks ? decoder->profile->metrics.items[bare->metric].name
                                        : base_name(decoder->origin.name));
}

static void note_losses(const struct perf_decoder *decoder)
{
    /* perf restates the lost records as lost samples when it ends. */
    const uint64_t lost = MAXIMUM(decoder->lost_records, decoder->lost_samples);
    struct text text = {0};
    if (lost)
        text_format(
            &text, "%s sample%s (%s) could not be recorded, and no figure includes them. %s",
            figure_exact(lost).text, plural(lost),
            figure_share(lost, MAXIMUM(lost + decoder->samples, lost)).text,
            decoder->origin.live ? "Sample less often with -F."
                                 : "Record with a larger buffer (-m 16M) or a lower rate (-F).");
    if (decoder->throttles)
        text_format(&text,
                    "%sThe kernel paused sampling %s time%s to limit its cost. Sample less often "
                    "with -F.",
                    lost ? " " : "", figure_exact(decoder->throttles).text,
                    plural(decoder->throttles));
    if (text.length)
        note_set(&decoder->profile->notes, NOTE_LOST_SAMPLES, decoder->origin.name, "%s",
                 text.data);
    text_free(&text);
}

static void note_cut_stacks(const struct perf_decoder *decoder)
{
    const uint64_t deep = decoder->cut_samples[CUT_BY_DEPTH];
    const uint64_t unwound = decoder->cut_samples[CUT_BY_UNWINDING];
    const char *remedy = "They are deeper than the kernel records: raise the sysctl "
                         "kernel.perf_event_max_stack, or use --call-graph dwarf.";
    if (unwound > deep)
        remedy = decoder->origin.live
                     ? "They are deeper than the copy of the stack, or pass through code with no "
                       "unwind tables: build with -fno-omit-frame-pointer and use --call-graph fp."
                     : "They are deeper than the copy of the stack (record with --call-graph "
                       "dwarf,65528), or pass through a binary that is missing, has no unwind "
                       "tables, or is for neither x86-64 nor AArch64.";
    if (deep + unwound)
        note_set(&decoder->profile->notes, NOTE_CUT_STACKS, decoder->origin.name,
                 "%s of the stacks are cut short, and start at %s. %s",
                 figure_share(deep + unwound, decoder->samples).text, TRUNCATED_NAME, remedy);
    const uint64_t broken = MINIMUM(decoder->broken_chains, decoder->user_chains);
    if (decoder->user_chains >= 50 && broken > decoder->user_chains / 3)
        note_set(&decoder->profile->notes, NOTE_CUT_STACKS, "frame pointers",
                 "About %.0f%% of the stacks lack their callers. That code has no frame pointers: "
                 "build it with -fno-omit-frame-pointer, or record with --call-graph dwarf.",
                 100.0 * (double)broken / (double)decoder->user_chains);
    else
        note_withdraw(&decoder->profile->notes, NOTE_CUT_STACKS, "frame pointers");
}

/* ---- Modules ---- */

struct culprit {
    const struct image *image; /* NULL for the addresses in no mapping */
    uint64_t samples;
};

struct culprits {
    ARRAY(struct culprit) list;
    uint64_t samples;
};

static void add_culprit(struct culprits *culprits, const struct image *image, uint64_t samples)
{
    ARRAY_PUSH(culprits->list, (struct culprit){image, samples});
    culprits->samples += samples;
}

static const char *culprit_name(const struct culprit *culprit)
{
    return culprit->image ? culprit->image->name : "no mapping";
}

static int compare_culprits(const void *a, const void *b)
{
    const struct culprit *left = a, *right = b;
    return left->samples != right->samples ? COMPARE(right->samples, left->samples)
                                           : strcmp(culprit_name(left), culprit_name(right));
}

/* Names the worst, and drops the others from the list. */
static void name_culprits(struct text *text, struct culprits *culprits, uint64_t all_samples)
{
    const size_t count = culprits->list.count;
    ARRAY_SORT(culprits->list, compare_culprits);
    culprits->list.count = MINIMUM(count, MOST_MODULES_NAMED);
    ARRAY_EACH (culprit, culprits->list)
        text_format(text, "%s%s (%s)", culprit == culprits->list.items ? "" : ", ",
                    culprit_name(culprit), figure_share(culprit->samples, all_samples).text);
    if (count > MOST_MODULES_NAMED)
        text_format(text, " and %zu more", count - MOST_MODULES_NAMED);
}

static const char *remedy_for(const struct image *image)
{
    if (!image)
        return "An address in no mapping is the kernel's, in a recording made without privilege, "
               "or its mapping was lost.";
    if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_KERNEL_MODULE)
        return "For the kernel, run as root on the recorded machine (kptr_restrict hides its "
               "addresses), or give a copy of its /proc/kallsyms with -S.";
    if (image->jit)
        return "For JIT code, have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, "
               "mono --jitmap, DOTNET_PerfMapEnabled=1.";
    if (image->binary)
        return "For a stripped binary, install its debug symbols (the -dbgsym or -debuginfo "
               "package), or give an unstripped copy with --exe.";
    return "For a binary that is not here, give --symfs DIR with a copy of the recorded machine's "
           "files, or unpack `perf archive` into ~/.debug.";
}

static void add_remedies(struct text *text, const struct culprits *culprits)
{
    ARRAY_EACH (culprit, culprits->list) {
        const struct image *image = culprit->image;
        if (image && image->jit && jit_distrusted_file(image->jit))
            text_format(text,
                        " %s was not read, since it belongs to neither you, root nor the "
                        "recording's owner.",
                        jit_distrusted_file(image->jit));
        else if (!strstr(text_string(text), remedy_for(image)))
            text_format(text, " %s", remedy_for(image));
    }
}

static void note_no_symbols(const struct perf_decoder *decoder)
{
    const uint64_t unmapped = decoder->frames.places.items[decoder->frames.unknown].self_samples;
    struct culprits culprits = {0};
    bool any_has_none = false;
    if (unmapped)
        add_culprit(&culprits, NULL, unmapped);
    ARRAY_EACH (entry, decoder->images.list) {
        const struct image *image = *entry;
        /* The vdso names only what it exports, and nothing can be done about that. */
        if (!image->unnamed_samples || image->kind == IMAGE_VDSO)
            continue;
        add_culprit(&culprits, image, image->unnamed_samples);
        any_has_none |= image->binary ? !binary_has_symbols(image->binary)
                                      : image->unnamed_samples == image->self_samples;
    }
    if (any_has_none || culprits.samples > decoder->samples / 100) {
        struct text text = {0};
        name_culprits(&text, &culprits, decoder->samples);
        text_add(&text, ".");
        add_remedies(&text, &culprits);
        note_set(&decoder->profile->notes, NOTE_NO_SYMBOLS, decoder->origin.name,
                 "%s of the samples are in code with no symbols. They are in %s",
                 figure_share(culprits.samples, decoder->samples).text, text.data);
        text_free(&text);
    }
    ARRAY_FREE(culprits.list);
}

enum staleness { STALE_DIFFERS, STALE_FORCED, STALE_NEWER, NOT_STALE };

static enum staleness staleness_of(const struct image *image, const struct perf_origin *origin)
{
    if (!image->bound || image->kind != IMAGE_FILE)
        return NOT_STALE;
    if (!image->binary)
        return image->miss == BINARY_DIFFERS ? STALE_DIFFERS : NOT_STALE;
    if (image->id.size)
        return binary_elf(image->binary) &&
                       !build_id_equal(&image->id, binary_build_id(image->binary))
                   ? STALE_FORCED
                   : NOT_STALE;
    return origin->modified && binary_layout(image->binary).modified > origin->modified
               ? STALE_NEWER
               : NOT_STALE;
}

static void note_stale_binaries(const struct perf_decoder *decoder)
{
    static const struct {
        const char *state, *effect, *remedy;
    } words[] = {
        [STALE_DIFFERS] = {"not the recorded build", "No names are taken from",
                           "Record again, or give the old build with --exe or --symfs."},
        [STALE_FORCED] = {"not the recorded build", "Names may be wrong in",
                          "Record again, or leave out --force."},
        [STALE_NEWER] = {"newer than the recording",
                         "There is no build id to check, so names may be wrong in",
                         "Record again, with --buildid-mmap."},
    };
    struct text text = {0};
    for (enum staleness kind = 0; kind < NOT_STALE; kind++) {
        struct culprits culprits = {0};
        ARRAY_EACH (entry, decoder->images.list)
            if (staleness_of(*entry, &decoder->origin) == kind)
                add_culprit(&culprits, *entry, (*entry)->self_samples);
        if (!culprits.list.count)
            continue;
        text_add(&text, text.length ? " " : "");
        if (culprits.list.count == 1)
            text_format(&text, "%s is", culprit_name(culprits.list.items));
        else
            text_format(&text, "%zu binaries are", culprits.list.count);
        text_format(&text, " %s (%s of the samples). %s ", words[kind].state,
                    figure_share(culprits.samples, decoder->samples).text, words[kind].effect);
        if (culprits.list.count == 1)
            text_add(&text, culprits.list.items[0].image->path);
        else
            name_culprits(&text, &culprits, decoder->samples);
        text_format(&text, ". %s", words[kind].remedy);
        ARRAY_FREE(culprits.list);
    }
    if (text.length)
        note_set(&decoder->profile->notes, NOTE_STALE_BINARY, decoder->origin.name, "%s",
                 text.data);
    text_free(&text);
}

/* ---- Facts ---- */

static void set_program(const struct perf_decoder *decoder)
{
    struct facts *facts = &decoder->profile->facts;
    const struct image *program = decoder->samples ? NULL : decoder->images.first_program;
    ARRAY_EACH (entry, decoder->images.list)
        if ((*entry)->program_samples > decoder->samples / 2)
            program = *entry;
    const char *command = fact_find_text(facts, PERF_FACTS, "command_line");
    if (program)
        origin_executable(decoder->profile,
                          program->binary && program->binary == decoder->images.executable
                              ? binary_path(program->binary)
                              : program->path);
    else if (command)
        origin_command(decoder->profile, command);
}

static const char *stack_method(const struct perf_event *event)
{
    if (event->sample_type & PERF_SAMPLE_STACK_USER)
        return "DWARF stacks";
    if (event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return "LBR stacks";
    return event->sample_type & PERF_SAMPLE_CALLCHAIN ? "frame-pointer stacks" : "no stacks";
}

static void set_facts(const struct perf_decoder *decoder)
{
    struct facts *facts = &decoder->profile->facts;
    fact_list_clear(facts, PERF_FACTS, "events");
    ARRAY_EACH (event, decoder->events.list) {
        const bool by_frequency = perf_event_has(event, EVENT_FREQUENCY);
        char *name = perf_event_name(event);
        fact_list_add(facts, PERF_FACTS, "events", "%s: %s sample%s, %s %s%s, %s", name,
                      figure_exact(event->samples).text, plural(event->samples),
                      by_frequency ? "at" : "period", figure_exact(event->period).text,
                      by_frequency ? " Hz" : "", stack_method(event));
        free(name);
    }
    fact_amount(facts, PERF_FACTS, "lost_samples",
                MAXIMUM(decoder->lost_records, decoder->lost_samples), UNIT_COUNT);
    if (decoder->guest_samples)
        fact_amount(facts, PERF_FACTS, "guest_samples", decoder->guest_samples, UNIT_COUNT);
    if (!decoder->origin.live)
        set_program(decoder);
}

void perf_summarise(struct perf_decoder *decoder, enum settle reason)
{
    static const enum note_code changing[] = {NOTE_NO_DATA, NOTE_NO_STACKS, NOTE_NO_SYMBOLS,
                                              NOTE_STALE_BINARY};
    for (size_t i = 0; i < COUNT_OF(changing); i++)
        note_withdraw(&decoder->profile->notes, changing[i], decoder->origin.name);
    if (!decoder->samples && reason != SETTLE_PROGRESS && !decoder->origin.live)
        note_no_data(decoder);
    note_no_stacks(decoder);
    note_losses(decoder);
    note_cut_stacks(decoder);
    note_no_symbols(decoder);
    note_stale_binaries(decoder);
    set_facts(decoder);
}
