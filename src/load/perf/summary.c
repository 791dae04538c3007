#include "load/perf/summary.h"

#include <inttypes.h>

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
    if (bare || (decoder->samples && !any_has_stacks))
        note_set(&decoder->profile->notes, NOTE_NO_STACKS, decoder->origin.name,
                 "%s was recorded without call stacks. For callers and totals, record with `perf "
                 "record -g`, or with `--call-graph dwarf` if the code has no frame pointers.",
                 any_has_stacks ? decoder->profile->metrics.items[bare->metric].name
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
}

/* ---- Modules ---- */

enum lack { LACKS_FILE, LACKS_TABLE, LACKS_KERNEL, LACKS_JIT_MAP, LACKS_MAPPING, LACK_COUNT };

static enum lack lack_of(const struct image *image)
{
    if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_KERNEL_MODULE)
        return LACKS_KERNEL;
    if (image->jit)
        return LACKS_JIT_MAP;
    return image->binary ? LACKS_TABLE : LACKS_FILE;
}

static int compare_unnamed(const void *a, const void *b)
{
    const struct image *left = *(const struct image *const *)a;
    const struct image *right = *(const struct image *const *)b;
    return left->unnamed_samples != right->unnamed_samples
               ? COMPARE(right->unnamed_samples, left->unnamed_samples)
               : strcmp(left->name, right->name);
}

static void add_remedies(struct text *text, const bool *lacks)
{
    static const char *const remedies[LACK_COUNT] = {
        [LACKS_FILE] = "For a binary that is not here, give --symfs DIR with a copy of the "
                       "recorded machine's files, or unpack `perf archive` into ~/.debug.",
        [LACKS_TABLE] = "For a stripped binary, install its debug symbols (the -dbgsym or "
                        "-debuginfo package), or give an unstripped copy with --exe.",
        [LACKS_KERNEL] = "For the kernel, run as root on the recorded machine (kptr_restrict "
                         "hides its addresses), or give a copy of its /proc/kallsyms with -S.",
        [LACKS_JIT_MAP] = "For JIT code, have the runtime write /tmp/perf-PID.map: node "
                          "--perf-basic-prof, mono --jitmap, DOTNET_PerfMapEnabled=1.",
        [LACKS_MAPPING] = "An address in no mapping is the kernel's, in a recording made without "
                          "privilege, or its mapping was lost.",
    };
    for (size_t lack = 0; lack < LACK_COUNT; lack++)
        if (lacks[lack])
            text_format(text, " %s", remedies[lack]);
}

static void note_no_symbols(const struct perf_decoder *decoder)
{
    const struct image unmapped = {
        .name = "no mapping",
        .unnamed_samples = decoder->frames.places.items[decoder->frames.unknown].self_samples};
    ARRAY(const struct image *) images = {0};
    bool any_has_none = false;
    uint64_t unnamed = unmapped.unnamed_samples;
    if (unnamed)
        ARRAY_PUSH(images, &unmapped);
    ARRAY_EACH (entry, decoder->images.list) {
        const struct image *image = *entry;
        /* The vdso names only what it exports, and nothing can be done about that. */
        if (!image->unnamed_samples || image->kind == IMAGE_VDSO)
            continue;
        ARRAY_PUSH(images, image);
        unnamed += image->unnamed_samples;
        any_has_none |= image->binary ? !binary_has_symbols(image->binary)
                                      : image->unnamed_samples == image->self_samples;
    }
    ARRAY_SORT(images, compare_unnamed);

    struct text text = {0}, distrust = {0};
    bool lacks[LACK_COUNT] = {0};
    for (size_t i = 0; i < MINIMUM(images.count, MOST_MODULES_NAMED); i++) {
        const struct image *image = images.items[i];
        text_format(&text, "%s%s (%s)", i ? ", " : "", image->name,
                    figure_share(image->unnamed_samples, decoder->samples).text);
        lacks[image == &unmapped ? LACKS_MAPPING : lack_of(image)] = true;
        if (image->jit && jit_distrusted_file(image->jit))
            text_format(&distrust,
                        " %s was not read, since it belongs to neither you, root nor the "
                        "recording's owner.",
                        jit_distrusted_file(image->jit));
    }
    if (images.count > MOST_MODULES_NAMED)
        text_format(&text, " and %zu more", images.count - MOST_MODULES_NAMED);
    text_format(&text, ".%s", text_string(&distrust));
    add_remedies(&text, lacks);
    if (any_has_none || unnamed > decoder->samples / 100)
        note_set(&decoder->profile->notes, NOTE_NO_SYMBOLS, decoder->origin.name,
                 "%s of the samples are in code with no symbols. They are in %s",
                 figure_share(unnamed, decoder->samples).text, text.data);
    text_free(&text);
    text_free(&distrust);
    ARRAY_FREE(images);
}

static void note_stale_binary(const struct perf_decoder *decoder, const struct image *image)
{
    struct notes *notes = &decoder->profile->notes;
    const struct figure share = figure_share(image->self_samples, decoder->samples);
    if (!image->binary && image->miss == BINARY_DIFFERS)
        note_set(notes, NOTE_STALE_BINARY, image->path,
                 "%s was rebuilt after the recording, so it has no names. It holds %s of the "
                 "samples. Record again, or give the old %s with --exe or --symfs.",
                 image->name, share.text, image->path);
    else if (image->binary && image->id.size && binary_elf(image->binary) &&
             !build_id_equal(&image->id, binary_build_id(image->binary)))
        note_set(notes, NOTE_STALE_BINARY, image->path,
                 "%s is not the build that was recorded, so its names may be wrong. It holds %s of "
                 "the samples. Record again, or leave out --force.",
                 image->name, share.text);
    else if (image->binary && !image->id.size && decoder->origin.modified &&
             binary_layout(image->binary).modified > decoder->origin.modified)
        note_set(notes, NOTE_STALE_BINARY, image->path,
                 "%s is newer than the recording, so its names may be wrong. It holds %s of the "
                 "samples, and there is no build id to check it by. Record again, with "
                 "--buildid-mmap.",
                 image->name, share.text);
    else
        note_withdraw(notes, NOTE_STALE_BINARY, image->path);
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
        fact_text(facts, "", "executable", "%s",
                  program->binary && program->binary == decoder->images.executable
                      ? binary_path(program->binary)
                      : program->path);
    else if (command)
        fact_text(facts, "", "command", "%s", command);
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
    static const enum note_code changing[] = {NOTE_NO_DATA, NOTE_NO_STACKS, NOTE_NO_SYMBOLS};
    for (size_t i = 0; i < COUNT_OF(changing); i++)
        note_withdraw(&decoder->profile->notes, changing[i], decoder->origin.name);
    if (!decoder->samples && reason != SETTLE_PROGRESS && !decoder->origin.live)
        note_no_data(decoder);
    note_no_stacks(decoder);
    note_losses(decoder);
    note_cut_stacks(decoder);
    note_no_symbols(decoder);
    ARRAY_EACH (entry, decoder->images.list)
        if ((*entry)->bound && (*entry)->kind == IMAGE_FILE)
            note_stale_binary(decoder, *entry);
    set_facts(decoder);
}
