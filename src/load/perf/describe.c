/* The notes and facts that go with a recording's samples. */
#include "base/system.h"
#include "load/perf/features.h"

static void note_no_data(const struct perf_decoder *decoder)
{
    const char *name = decoder->native->images.source.name;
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
    if (bare || (decoder->native->stack.samples && !any_has_stacks))
        note_set(&decoder->profile->notes, NOTE_NO_STACKS, decoder->native->images.source.name,
                 "%s was recorded without call stacks. For callers and totals, record with `perf "
                 "record -g`, or with `--call-graph dwarf` if the code has no frame pointers.",
                 bare && any_has_stacks ? decoder->profile->metrics.items[bare->metric].name
                                        : base_name(decoder->native->images.source.name));
}

static void note_losses(const struct perf_decoder *decoder)
{
    /* perf restates the lost records as lost samples when it ends. */
    const uint64_t lost = MAXIMUM(decoder->lost_records, decoder->lost_samples);
    struct text text = {0};
    if (lost)
        text_format(&text,
                    "%s sample%s (%s) could not be recorded, and no figure includes them. %s",
                    figure_exact(lost).text, plural(lost),
                    figure_share(lost, MAXIMUM(lost + decoder->native->stack.samples, lost)).text,
                    decoder->native->images.source.live
                        ? "Sample less often with -F."
                        : "Record with a larger buffer (-m 16M) or a lower rate (-F).");
    if (decoder->throttles)
        text_format(&text,
                    "%sThe kernel paused sampling %s time%s to limit its cost. Sample less often "
                    "with -F.",
                    lost ? " " : "", figure_exact(decoder->throttles).text,
                    plural(decoder->throttles));
    if (text.length)
        note_set(&decoder->profile->notes, NOTE_LOST_SAMPLES, decoder->native->images.source.name,
                 "%s", text.data);
    text_free(&text);
}

static void note_cut_stacks(const struct perf_decoder *decoder)
{
    const uint64_t deep = decoder->native->stack.cut_samples[CUT_BY_DEPTH];
    const uint64_t unwound = decoder->native->stack.cut_samples[CUT_BY_UNWINDING];
    const char *remedy = "They are deeper than the kernel records: raise the sysctl "
                         "kernel.perf_event_max_stack, or use --call-graph dwarf.";
    if (unwound > deep)
        remedy = decoder->native->images.source.live
                     ? "They are deeper than the copy of the stack, or pass through code with no "
                       "unwind tables: build with -fno-omit-frame-pointer and use --call-graph fp."
                     : "They are deeper than the copy of the stack (record with --call-graph "
                       "dwarf,65528), or pass through a binary that is missing, has no unwind "
                       "tables, or is for neither x86-64 nor AArch64.";
    stacks_note_cuts(&decoder->native->stack, decoder->native->images.source.name, remedy);
    const uint64_t broken = MINIMUM(decoder->broken_chains, decoder->user_chains);
    if (decoder->user_chains >= 50 && broken > decoder->user_chains / 3)
        note_set(&decoder->profile->notes, NOTE_CUT_STACKS, "frame pointers",
                 "About %.0f%% of the stacks lack their callers. That code has no frame pointers: "
                 "build it with -fno-omit-frame-pointer, or record with --call-graph dwarf.",
                 100.0 * (double)broken / (double)decoder->user_chains);
    else
        note_withdraw(&decoder->profile->notes, NOTE_CUT_STACKS, "frame pointers");
}

/* ---- Facts ---- */

static void set_program(const struct perf_decoder *decoder)
{
    const struct image *program =
        decoder->native->stack.samples ? NULL : decoder->native->images.first_program;
    ARRAY_EACH (entry, decoder->native->images.list)
        if ((*entry)->program_samples > decoder->native->stack.samples / 2)
            program = *entry;
    if (program)
        origin_executable(decoder->profile,
                          program->binary && program->binary ==
                                                 decoder->native->images.context->given.executable
                              ? binary_path(program->binary)
                              : program->path);
    else if (decoder->command_line)
        origin_command(decoder->profile, decoder->command_line);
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
    if (!decoder->native->images.source.live)
        set_program(decoder);
}

void perf_describe(struct perf_decoder *decoder, enum settle reason)
{
    note_withdraw(&decoder->profile->notes, NOTE_NO_DATA, decoder->native->images.source.name);
    note_withdraw(&decoder->profile->notes, NOTE_NO_STACKS, decoder->native->images.source.name);
    if (!decoder->native->stack.samples && reason != SETTLE_PROGRESS &&
        !decoder->native->images.source.live)
        note_no_data(decoder);
    note_no_stacks(decoder);
    note_losses(decoder);
    note_cut_stacks(decoder);
    set_facts(decoder);
}
