#include <string.h>

#include "live/sink/state.h"
#include "model/traced.h"

_Static_assert((int)SIGNATURE_ARGUMENTS == (int)TRACED_ARGUMENTS, "each has a type");

static struct traced_function *traced_of(const struct sink *sink)
{
    return traced_function(&sink->profile->samples.traced, sink->calls.function);
}

static metric_id calls_metric(const struct sink *sink)
{
    return profile_metric(sink->profile, (struct metric){.name = "calls",
                                                         .shape = SHAPE_ARCS,
                                                         .measure = MEASURE_CALLS,
                                                         .order = 3});
}

static frame_id frame_at(struct sink *sink, const struct live_event *event, uint64_t address,
                         bool is_return)
{
    struct native *native = sink->native;
    if (!space_find(tasks_process(&native->tasks, event->pid)->space, address))
        processes_read_maps(sink, event, !is_return);
    return native_frame(native, tasks_process(&native->tasks, event->pid)->space, address,
                        is_return);
}

static struct binary *binary_of(const struct profile *profile, frame_id frame)
{
    const function_id function = profile->frames.items[frame].function;
    return profile->modules.items[profile->functions.items[function].module].binary;
}

static void take_function(struct sink *sink, const struct live_event *event)
{
    struct profile *profile = sink->profile;
    struct traced_calls *calls = &sink->calls;
    const uint64_t *entry = event_body(event);
    const frame_id frame = frame_at(sink, event, *entry, false);
    struct binary *binary = binary_of(profile, frame);
    const function_id function = profile->frames.items[frame].function;
    const bool is_known = calls->has_function && calls->function == function;
    calls->has_function = binary;
    if (!binary || is_known)
        return;
    const struct image *program = tasks_process(&sink->native->tasks, event->pid)->program;
    calls->function = function;
    calls->entry = NO_ID;
    calls->quality = (struct tracing_quality_event){0};
    calls->is_counted_by_pg =
        program && program->binary == binary &&
        (binary_mentions(binary, "mcount") || binary_mentions(binary, "__fentry__"));
    traced_of(sink)->asked_name = profile_string(profile, (const char *)(entry + 1));
    profile->metrics.items[calls_metric(sink)].always_listed = true;
    const char *name = profile->functions.items[function].name;
    char *subject = format_string("inlined %s", name);
    if (binary_was_inlined(binary, profile->frames.items[frame].address))
        note_set(&profile->notes, NOTE_LIVE_LIMITED, subject,
                 "%.200s was also inlined, and those copies are not counted. To count them, build "
                 "it with __attribute__((noinline)).",
                 name);
    free(subject);
    if (sink->options.target->traced_name && sink->profile->samples.traced.count == 1)
        return;
    subject = format_string("tracing %s", name);
    note_set(&profile->notes, NOTE_LIVE_LIMITED, subject,
             "Calls of %.200s are counted only while it is traced, which began at %s.", name,
             figure_time(event->time - MINIMUM(event->time, sink->start)).text)
        ->share = 0.01;
    free(subject);
}

static struct call_tally *tally_of(struct traced_calls *calls, thread_id thread, arc_id arc)
{
    const uint64_t key = (uint64_t)thread << 32 | arc;
    if (idmap_get(&calls->place_of_tally, key) == NO_ID) {
        idmap_put(&calls->place_of_tally, key, (uint32_t)calls->tallies.count);
        ARRAY_PUSH(calls->tallies, (struct call_tally){thread, .arc = arc});
    }
    return &calls->tallies.items[idmap_get(&calls->place_of_tally, key)];
}

static void take_call(struct sink *sink, const struct live_event *event)
{
    struct traced_calls *calls = &sink->calls;
    struct tasks *tasks = &sink->native->tasks;
    const struct call_event *call = event_body(event);
    traced_of(sink)->seen++;
    if (calls->is_counted_by_pg)
        return;
    const arc_id arc = arcs_intern(
        &sink->profile->arcs, frame_at(sink, event, call->return_address, true), calls->function);
    struct call_tally *tally =
        tally_of(calls, tasks_thread(tasks, tasks_find(tasks, event->pid, event->tid)), arc);
    tally->in_burst++;
    tally->uncounted++;
}

static struct call_values values_of(struct sink *sink, frame_id entry,
                                    const struct return_event *ended)
{
    struct traced_calls *calls = &sink->calls;
    struct binary *binary = binary_of(sink->profile, entry);
    if (calls->entry != entry)
        calls->signature =
            binary ? binary_signature(binary, sink->profile->frames.items[entry].address)
                   : (struct signature){0};
    calls->entry = entry;
    struct call_values values = {0};
    for (size_t i = 0; i < CALL_VALUES; i++) {
        const struct integer_type type =
            i == CALL_RESULT ? calls->signature.result : calls->signature.arguments[i];
        values.list[i] = integer_value(type, ended->values[i]);
        values.known |= (uint8_t)(type.size ? 1U << i : 0);
    }
    return values;
}

static void take_return(struct sink *sink, const struct live_event *event)
{
    struct profile *profile = sink->profile;
    struct tasks *tasks = &sink->native->tasks;
    const struct return_event *ended = event_body(event);
    traced_count_length(traced_of(sink), ended->length);
    if (ended->length < traced_of(sink)->shortest_kept)
        return;
    const frame_id entry = frame_at(sink, event, ended->call.entry, false);
    const stack_id caller = stacks_intern(&profile->stacks, STACK_ROOT,
                                          frame_at(sink, event, ended->call.return_address, true));
    const uint64_t from = clock_place(&profile->samples.clock, ended->start);
    const struct timed_call call = {
        from, from + ended->length,
        tasks_series(tasks, tasks_find(tasks, event->pid, event->tid),
                     sink->sampled != NO_ID ? sink->sampled : calls_metric(sink)),
        stacks_intern(&profile->stacks, caller, entry), values_of(sink, entry, ended)};
    traced_keep_call(traced_of(sink), call);
}

static void take_burst(struct traced_calls *calls, const struct burst_event *burst)
{
    ARRAY_EACH (tally, calls->tallies) {
        tally->uncounted += (double)tally->in_burst * burst->unseen_for_each_call;
        tally->in_burst = 0;
    }
}

static void take_quality(struct sink *sink, const struct tracing_quality_event *quality)
{
    struct traced_function *traced = traced_of(sink);
    sink->calls.quality = *quality;
    traced->are_lengths_partial |= quality->has_bursts || quality->has_missed_ends;
    if (sink->calls.is_counted_by_pg)
        return;
    traced->certainty = MAXIMUM(traced->certainty, quality->certainty);
    sink->profile->metrics.items[calls_metric(sink)].is_approximate |= traced->certainty;
}

void traced_calls_take(struct sink *sink, const struct live_event *event)
{
    if (event->kind == EVENT_TRACING)
        take_function(sink, event);
    else if (!sink->calls.has_function)
        return;
    else if (event->kind == EVENT_CALL)
        take_call(sink, event);
    else if (event->kind == EVENT_RETURN)
        take_return(sink, event);
    else if (event->kind == EVENT_BURST)
        take_burst(&sink->calls, event_body(event));
    else
        take_quality(sink, event_body(event));
}

void traced_calls_end_round(struct sink *sink, uint64_t time)
{
    ARRAY_EACH (tally, sink->calls.tallies) {
        const struct arc_amount amount = {tally->arc, (uint64_t)tally->uncounted};
        tally->uncounted -= (double)amount.amount;
        if (amount.amount)
            arcs_add(&sink->profile->arcs, calls_metric(sink), tally->thread,
                     clock_place(&sink->profile->samples.clock, time), &amount, 1);
    }
}

void traced_calls_move_threads(struct traced_calls *calls, const thread_id *heirs)
{
    struct traced_calls old = *calls;
    calls->tallies = (call_tallies){0};
    calls->place_of_tally = (struct idmap){0};
    ARRAY_EACH (tally, old.tallies) {
        struct call_tally *heir = tally_of(calls, heirs[tally->thread], tally->arc);
        heir->in_burst += tally->in_burst;
        heir->uncounted += tally->uncounted;
    }
    traced_calls_free(&old);
}

void traced_calls_free(struct traced_calls *calls)
{
    ARRAY_FREE(calls->tallies);
    idmap_free(&calls->place_of_tally);
}

void traced_calls_describe(struct sink *sink)
{
    if (!sink->calls.has_function)
        return;
    const struct traced_function *traced = traced_of(sink);
    const struct tracing_quality_event *quality = &sink->calls.quality;
    struct notes *notes = &sink->profile->notes;
    const char *name = sink->profile->functions.items[traced->function].name;
    char *subject = format_string("calls of %s", name);
    if (quality->certainty == COUNT_AT_LEAST)
        note_set(notes, NOTE_ESTIMATED, subject,
                 "%.200s is called too often to be counted without slowing the program, so its "
                 "count is only a lower bound. Trace one of its callers, or build with -pg.",
                 name);
    else if (quality->has_bursts)
        note_set(notes, NOTE_ESTIMATED, subject,
                 "%.200s was timed only in bursts, so as not to slow the program. Its count is an "
                 "estimate from %s calls, and long calls are mostly missed.",
                 name, figure_exact(traced->seen).text);
    else if (quality->has_missed_calls)
        note_set(notes, NOTE_ESTIMATED, subject,
                 "Some calls of %.200s may have been missed, as when its code runs the moment that "
                 "it is loaded. A dynamic program that proftui launches waits for its breakpoints.",
                 name);
    else if (quality->has_missed_ends)
        note_set(notes, NOTE_ESTIMATED, subject,
                 "%.200s has more ways out than the processor has breakpoints, so all its calls "
                 "are counted, but only those that take the usual ways are timed.",
                 name);
    free(subject);
}
