/* The notes and facts that go with a recording's samples. */
#include "base/system.h"
#include "load/perf/features.h"
#include "model/wall.h"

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
        const bool has_stacks = perf_event_has_stacks(event);
        any_has_stacks |= event->samples && has_stacks;
        if (event->samples && !has_stacks && !bare && !(event->sample_type & PERF_SAMPLE_READ))
            bare = event;
    }
    if (!bare && (any_has_stacks || !decoder->native->stack.samples))
        return;
    struct metric *metrics = decoder->profile->metrics.items;
    ARRAY_EACH (event, decoder->events.list)
        if (event->samples && !perf_event_has_stacks(event))
            metrics[event->metric].lacks_callers =
                metrics[event->sum == NO_ID ? event->metric : event->sum].lacks_callers = true;
    const char *name = decoder->native->images.source.name;
    note_set(&decoder->profile->notes, NOTE_NO_STACKS, name,
             "%s was recorded without call stacks. %s",
             any_has_stacks ? metrics[bare->metric].name : base_name(name),
             advice_for(decoder->profile, NO_STACKS, decoder->native->run));
}

/* perf gives its version wherever it gives the machine, and a file that we saved does not. */
static void state_method(const struct perf_decoder *decoder)
{
    enum { NEARLY_LARGEST_COPY = 60000 };
    unsigned *traits = &decoder->native->run.traits;
    *traits &= ~(unsigned)(RUN_BY_PERF | RUN_BY_PROFTUI);
    *traits |= decoder->has_machine && !decoder->has_version ? RUN_BY_PROFTUI : RUN_BY_PERF;
    ARRAY_EACH (event, decoder->events.list) {
        if (event->copy_size >= NEARLY_LARGEST_COPY)
            *traits |= RUN_USED_LARGEST_COPY;
        if (event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
            *traits |= RUN_USED_LBR;
        else if (event->samples && !event->is_off_cpu && !event->is_unwound &&
                 (event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) ==
                     PERF_SAMPLE_CALLCHAIN)
            *traits |= RUN_USED_FRAME_POINTERS;
    }
}

/* ---- Facts ---- */

static void set_program(const struct perf_decoder *decoder)
{
    const struct image *program =
        decoder->native->stack.samples ? NULL : decoder->native->images.first_program;
    const struct image *first = decoder->native->images.first_program;
    ARRAY_EACH (entry, decoder->native->images.list)
        if ((*entry)->program_samples > decoder->native->stack.samples / 2)
            program = *entry;
    /* A build is make's, though the compiler takes its time. */
    if (program && first && program != first)
        origin_command(decoder->profile, decoder->native->run.command ? decoder->native->run.command
                                                                      : base_name(first->path));
    if (program)
        origin_executable(decoder->profile,
                          program->binary && program->binary ==
                                                 decoder->native->images.context->given.executable
                              ? binary_path(program->binary)
                              : program->path);
    else if (decoder->native->run.command)
        origin_command(decoder->profile, decoder->native->run.command);
}

static const char *stack_method(const struct perf_event *event)
{
    if (event->sample_type & PERF_SAMPLE_STACK_USER || event->is_unwound)
        return "DWARF stacks";
    if (event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return "LBR stacks";
    return perf_event_has_stacks(event) ? "frame-pointer stacks" : "no stacks";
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
    fact_amount(facts, PERF_FACTS, "lost_samples", decoder->native->losses.samples, UNIT_COUNT);
    if (decoder->guest_samples)
        fact_amount(facts, PERF_FACTS, "guest_samples", decoder->guest_samples, UNIT_COUNT);
    set_program(decoder);
}

void perf_describe(struct perf_decoder *decoder, enum settle reason)
{
    state_method(decoder);
    /* perf restates the lost records as lost samples when it ends. */
    decoder->native->losses.samples = MAXIMUM(decoder->lost_records, decoder->lost_samples);
    native_settle(decoder->native);
    note_withdraw(&decoder->profile->notes, NOTE_NO_DATA, decoder->native->images.source.name);
    note_withdraw(&decoder->profile->notes, NOTE_NO_STACKS, decoder->native->images.source.name);
    if (!decoder->native->stack.samples && !profile_has_waits(decoder->profile) &&
        reason != SETTLE_PROGRESS)
        note_no_data(decoder);
    note_no_stacks(decoder);
    set_facts(decoder);
}
