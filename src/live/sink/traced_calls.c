#include <string.h>

#include "live/sink/state.h"
#include "model/traced.h"

_Static_assert((int)SIGNATURE_ARGUMENTS == (int)TRACED_ARGUMENTS, "each has a type");

static struct traced_function *traced_of(const struct sink *sink,
                                         const struct found_function *found)
{
    return traced_function(&sink->profile->samples.traced, found->function);
}

/* NULL unless the frame is in a function that is traced. */
static const struct found_function *found_at(const struct sink *sink, frame_id frame)
{
    ARRAY_EACH (found, sink->calls.found)
        if (found->function == sink->profile->frames.items[frame].function)
            return found;
    return NULL;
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

static void note_limits(struct sink *sink, const struct live_event *event, frame_id entry)
{
    struct profile *profile = sink->profile;
    const char *name = profile->functions.items[profile->frames.items[entry].function].name;
    const char *from_start = sink->options.target->traced_name;
    char *subject = format_string("inlined %s", name);
    if (binary_was_inlined(binary_of(profile, entry), profile->frames.items[entry].address))
        note_set(&profile->notes, NOTE_LIVE_LIMITED, subject,
                 "%.200s was also inlined, and those copies are not counted. To count them, build "
                 "it with __attribute__((noinline)).",
                 name);
    free(subject);
    if (from_start && strcmp(from_start, sink->calls.asked_name) == 0)
        return;
    subject = format_string("tracing %s", name);
    note_set(&profile->notes, NOTE_LIVE_LIMITED, subject,
             "Calls of %.200s are counted only while it is traced, which began at %s.", name,
             figure_time(event->time - MINIMUM(event->time, sink->start)).text)
        ->share = 0.01;
    free(subject);
}

static void apply_quality(struct sink *sink)
{
    const struct tracing_quality_event *quality = &sink->calls.quality;
    ARRAY_EACH (found, sink->calls.found) {
        struct traced_function *traced = traced_of(sink, found);
        traced->are_lengths_partial |= quality->has_bursts || quality->was_paused ||
                                       quality->has_missed_ends || quality->has_unproven_ends;
        if (found->is_counted_by_pg)
            continue;
        traced->certainty = MAXIMUM(traced->certainty, quality->certainty);
        const metric_id metric = calls_metric(sink);
        sink->profile->metrics.items[metric].is_approximate |= traced->certainty;
    }
}

static void take_quality(struct sink *sink, const struct tracing_quality_event *quality)
{
    struct tracing_quality_event *worst = &sink->calls.quality;
    worst->certainty = MAXIMUM(worst->certainty, quality->certainty);
    worst->has_bursts |= quality->has_bursts;
    worst->was_paused |= quality->was_paused;
    worst->has_unproven_ends |= quality->has_unproven_ends;
    worst->has_missed_calls |= quality->has_missed_calls;
    worst->has_missed_ends |= quality->has_missed_ends;
    apply_quality(sink);
}

/* Adds it if it is new. NULL if the process's code is not known. */
static const struct found_function *callee_of(struct sink *sink, const struct live_event *event,
                                              frame_id entry)
{
    struct profile *profile = sink->profile;
    struct binary *binary = binary_of(profile, entry);
    if (!binary || found_at(sink, entry))
        return found_at(sink, entry);
    const struct image *program = tasks_process(&sink->native->tasks, event->pid)->program;
    const struct found_function found = {
        profile->frames.items[entry].function,
        program && program->binary == binary &&
            (binary_mentions(binary, "mcount") || binary_mentions(binary, "__fentry__"))};
    ARRAY_PUSH(sink->calls.found, found);
    traced_of(sink, &found)->asked_name = sink->calls.asked_name;
    const metric_id metric = calls_metric(sink);
    profile->metrics.items[metric].always_listed = true;
    apply_quality(sink);
    note_limits(sink, event, entry);
    return &ARRAY_LAST(sink->calls.found);
}

static void take_function(struct sink *sink, const struct live_event *event)
{
    struct traced_calls *calls = &sink->calls;
    const uint64_t *entry = event_body(event);
    const char *asked_name = profile_string(sink->profile, (const char *)(entry + 1));
    if (!calls->asked_name || strcmp(calls->asked_name, asked_name) != 0) {
        traced_calls_describe(sink);
        calls->asked_name = asked_name;
        calls->found.count = 0;
        calls->entry = NO_ID;
        calls->quality = (struct tracing_quality_event){0};
    }
    callee_of(sink, event, frame_at(sink, event, *entry, false));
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
    const struct found_function *found =
        callee_of(sink, event, frame_at(sink, event, call->entry, false));
    if (!found) {
        take_quality(sink,
                     &(struct tracing_quality_event){COUNT_ESTIMATED, .has_missed_calls = true});
        return;
    }
    const frame_id site = frame_at(sink, event, call->return_address, true);
    traced_of(sink, found)->seen++;
    if (found->is_counted_by_pg)
        return;
    const arc_id arc = arcs_intern(&sink->profile->arcs, site, found->function);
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

void traced_calls_see_stack(struct sink *sink, const struct live_event *event, stack_id stack)
{
    if (!sink->calls.found.count)
        return;
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    const struct stack *nodes = sink->profile->stacks.nodes.items;
    stack_id caller = STACK_ROOT;
    for (; stack != STACK_ROOT; stack = nodes[stack].parent)
        caller = found_at(sink, nodes[stack].frame) ? nodes[stack].parent : caller;
    if (caller == STACK_ROOT)
        return;
    thread->time_in_traced_call = event->time;
    thread->traced_caller = nodes[caller].frame;
}

/* Whether a sample or a wait has shown the call to go on at that time or later. 0 is its start. */
static bool has_lasted_until(const struct live_thread *thread, frame_id caller, uint64_t time)
{
    return !time || (thread->time_in_traced_call >= time && thread->traced_caller == caller);
}

static void take_return(struct sink *sink, const struct live_event *event)
{
    struct profile *profile = sink->profile;
    struct tasks *tasks = &sink->native->tasks;
    const struct return_event *ended = event_body(event);
    const frame_id entry = frame_at(sink, event, ended->call.entry, false);
    const frame_id site = frame_at(sink, event, ended->call.return_address, true);
    const struct found_function *found = found_at(sink, entry);
    const struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    if (!found || !has_lasted_until(thread, site, ended->watched_since))
        return;
    if (ended->guarded_since == NO_TIME)
        take_quality(sink, &(struct tracing_quality_event){.has_unproven_ends = true});
    if (!has_lasted_until(thread, site, ended->guarded_since))
        return;
    struct traced_function *traced = traced_of(sink, found);
    traced->resolution = MAXIMUM(traced->resolution, ended->resolution);
    traced_count_length(traced, ended->length);
    if (ended->length < traced->shortest_kept)
        return;
    const stack_id caller = stacks_intern(&profile->stacks, STACK_ROOT, site);
    const uint64_t from = clock_place(&profile->samples.clock, ended->start);
    const struct timed_call call = {
        from, from + ended->length,
        tasks_series(tasks, tasks_find(tasks, event->pid, event->tid),
                     sink->sampled != NO_ID ? sink->sampled : calls_metric(sink)),
        stacks_intern(&profile->stacks, caller, entry), values_of(sink, entry, ended)};
    traced_keep_call(traced, call);
}

static void take_burst(struct traced_calls *calls, const struct burst_event *burst)
{
    ARRAY_EACH (tally, calls->tallies) {
        tally->uncounted += (double)tally->in_burst * burst->unseen_for_each_call;
        tally->in_burst = 0;
    }
}

void traced_calls_take(struct sink *sink, const struct live_event *event)
{
    if (event->kind == EVENT_TRACING)
        take_function(sink, event);
    else if (!sink->calls.asked_name)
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
    ARRAY_FREE(old.tallies);
    idmap_free(&old.place_of_tally);
}

void traced_calls_free(struct traced_calls *calls)
{
    ARRAY_FREE(calls->found);
    ARRAY_FREE(calls->tallies);
    idmap_free(&calls->place_of_tally);
}

static void describe_quality(struct sink *sink, const struct traced_function *traced)
{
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
    else if (quality->was_paused)
        note_set(notes, NOTE_ESTIMATED, subject,
                 "%.200s was not traced while proftui was stopped. Its calls in that time are "
                 "estimated from those before and after, and are not timed.",
                 name);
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
    else if (quality->has_unproven_ends)
        note_set(notes, NOTE_ESTIMATED, subject,
                 "Some calls of %.200s are counted and not timed. An exception or longjmp may have "
                 "left them, and the four breakpoints could not rule that out.",
                 name);
    free(subject);
}

void traced_calls_describe(struct sink *sink)
{
    /* Namesakes share one note, which is then that of the one that was called most. */
    const struct traced_function *most_called = NULL;
    ARRAY_EACH (found, sink->calls.found)
        if (!most_called || traced_of(sink, found)->seen > most_called->seen)
            most_called = traced_of(sink, found);
    if (most_called)
        describe_quality(sink, most_called);
}
