/* The text of `perf script`: a line for each sample, and below it a line for each frame. */
#include "base/system.h"
#include "load/named_frames.h"
#include "load/native/functions.h"
#include "load/perf/conventions.h"
#include "load/scan.h"
#include "load/script/fields.h"
#include "load/script/switch_lines.h"
#include "load/stack_builder.h"
#include "load/switches.h"
#include "model/wall.h"
#include "symbols/names.h"

enum { MOST_EVENTS = 256 };

/* What the text after an address stands for. */
struct printed_place {
    const char *name;
    frame_id frame; /* NO_ID for an inlined function, whose module perf leaves out */
    bool has_module;
};

struct printed_frame {
    struct printed_place place;
    uint64_t address;
    const char *file;
    uint32_t line;
};

struct printed_event {
    const char *name;
    bool has_period;
    metric_id metric;
    metric_id sum; /* with the other kind of core, or NO_ID */
    bool is_off_cpu, is_clock, is_at_switch, is_running;
    struct depth_limit depth;
    thread_id last_thread;
    series_id last_series;
};

struct script {
    struct profile *profile;
    struct lines lines;
    struct stack_builder stack;
    struct pool place_texts;
    ARRAY(struct printed_place) places; /* by the id of their text */
    ARRAY(struct printed_event) events;
    struct idmap threads, thread_of_tid;
    struct switches switches;
    metric_id clock; /* the first, or NO_ID */

    /* The sample in hand. Only the next one ends it, so blank lines do not matter. */
    bool in_sample, has_chain, chain_has_tabs, after_blank;
    size_t event;
    thread_id thread;
    uint64_t time, period;
    struct printed_switch printed_switch;
    ARRAY(struct printed_frame) frames;

    bool has_chains, has_modules;
    uint64_t lost;
    struct circumstances run;
};

/* Editors and web pages drop the indent. Then only its module tells a frame from other text. */
static bool is_frame_line(struct line line, uint64_t *address, struct line *place)
{
    struct line symbol, module = {0};
    if (!split_frame_line(line, address, place))
        return false;
    if (!is_blank(*line.text))
        split_place(*place, &symbol, &module);
    return is_blank(*line.text) || module.text;
}

static enum probe probe(struct bytes head)
{
    if (!starts_as_text(head))
        return PROBE_NO;
    size_t certain = 0, samples = 0, frames = 0, others = 0;
    bool after_sample = false, has_header = false;
    for (struct line line, place, symbol, module; next_line(&head, &line);) {
        struct sample_line sample;
        uint64_t address;
        if (line.length && is_later_fields(line))
            continue;
        if (is_comment_or_empty(line)) {
            /* `perf report --header` starts in the same way. */
            has_header = (has_header || take_prefix(&line, "# captured on")) &&
                         !take_prefix(&line, "# Samples:");
        } else if (split_sample_line(line, &sample)) {
            samples +=
                sample.tid != UNKNOWN_NUMBER && sample.time != NO_TIME && sample.event.length;
            after_sample = true;
            if (split_rest(sample.rest, &place)) {
                split_place(place, &symbol, &module);
                certain += module.text || sample.time != NO_TIME;
            }
        } else if (is_frame_line(line, &address, &place)) {
            certain += after_sample;
            frames++;
            after_sample = false;
        } else {
            others++;
            after_sample = false;
        }
    }
    if (certain && (certain + frames) * 4 > others)
        return PROBE_YES;
    return samples > others || (has_header && !others) ? PROBE_MAYBE : PROBE_NO;
}

static void *open_script(struct load_context *context, struct input *input)
{
    struct script *script = allocate(sizeof *script);
    *script = (struct script){.profile = context->profile,
                              .lines = {.input = input},
                              .stack = {.profile = context->profile},
                              .switches = {.profile = context->profile, .wall = NO_ID},
                              .clock = NO_ID,
                              .run = {.traits = RUN_BY_PERF | RUN_IS_TEXT}};
    return script;
}

/* ---- Frames ---- */

/* As `perf report` names it. */
static module_id module_at(struct profile *profile, struct line text)
{
    if (!text.text)
        return NO_MODULE;
    const char *path =
        text.length ? profile_string_n(profile, text.text, text.length) : UNKNOWN_NAME;
    struct line pid = {base_name(path), strlen(base_name(path))};
    if (!take_prefix(&pid, "perf-") || !take_suffix(&pid, ".map"))
        return profile_module(profile, mapped_file_name(profile, path), path);
    char *name = format_string("[JIT] tid %.*s", (int)pid.length, pid.text);
    const module_id module = profile_module(profile, name, path);
    free(name);
    return module;
}

static frame_id frame_of_symbol(struct profile *profile, module_id module, const char *raw,
                                const char *readable)
{
    const function_id id = placed_function(profile, module, raw);
    if (id == NO_ID)
        return profile_named_frame(profile, module, readable);
    const struct function *function = &profile->functions.items[id];
    return profile_frame_at_line(profile, id, function->file, function->line);
}

static struct printed_place place_of(struct script *script, struct line text)
{
    const uint32_t id = pool_id(&script->place_texts, text.text, text.length);
    if (id < script->places.count)
        return script->places.items[id];
    struct line symbol, module;
    split_place(text, &symbol, &module);
    char *raw = copy_string_n(symbol.text, MINIMUM(symbol.length, LONGEST_NAME));
    char *name = readable_name(*raw ? raw : UNKNOWN_NAME);
    struct printed_place place = {profile_string(script->profile, name), NO_ID, module.text};
    if (!module.text || !line_is(module, "inlined"))
        place.frame =
            frame_of_symbol(script->profile, module_at(script->profile, module), raw, name);
    free(name);
    free(raw);
    ARRAY_PUSH(script->places, place);
    return place;
}

static void add_frame(struct script *script, struct printed_place place, uint64_t address)
{
    if (script->frames.count <= DEEPEST_STACK)
        ARRAY_PUSH(script->frames, (struct printed_frame){.place = place, .address = address});
}

static bool read_frame(struct script *script, uint64_t address, struct line text)
{
    if (!script->in_sample)
        return false;
    const struct printed_place place = place_of(script, text);
    if (script->lines.unterminated && script->has_modules && !place.has_module)
        return false;
    script->has_modules |= place.has_module;
    if (!script->has_chain)
        script->frames.count = 0;
    script->has_chain = script->has_chains = true;
    add_frame(script, place, address);
    return true;
}

static bool read_source_line(struct script *script, struct line line)
{
    struct line file;
    uint32_t number;
    bool is_inlined;
    if (!script->in_sample || !split_source_line(line, &file, &number, &is_inlined))
        return false;
    if (script->frames.count) {
        struct printed_frame *frame = &ARRAY_LAST(script->frames);
        frame->line = number;
        frame->file = number ? profile_string_n(script->profile, file.text, file.length) : NULL;
        frame->place.frame = is_inlined ? NO_ID : frame->place.frame;
    }
    return true;
}

/* An inlined function is printed above its host, at the same address. perf also marks the host as
 * inlined when the debug information names it otherwise than the symbol table. */
static frame_id frame_at(struct script *script, size_t at)
{
    struct profile *profile = script->profile;
    const struct printed_frame *printed = &script->frames.items[at];
    frame_id frame = printed->place.frame;
    if (frame == NO_ID) {
        if (at + 1 < script->frames.count && printed[1].address == printed->address)
            return NO_ID;
        frame = profile_named_frame(profile, NO_MODULE, printed->place.name);
    }
    if (!printed->line)
        return frame;
    return profile_frame_at_line(profile, profile->frames.items[frame].function, printed->file,
                                 printed->line);
}

/* ---- Samples ---- */

static void mark_if_cut(struct script *script, struct printed_event *event)
{
    struct stack_builder *stack = &script->stack;
    const size_t depth = stack->frames.count;
    if (!(event->is_off_cpu ? depth == OFF_CPU_DEPTH : depth_may_be_limit(&event->depth, depth)))
        return;
    if (!is_outermost(script->profile, stack->frames.items[depth - 1], depth) &&
        !is_outermost(script->profile, stack->frames.items[depth - 2], depth))
        stack->cut = event->is_off_cpu ? CUT_BY_OFF_CPU_DEPTH : CUT_BY_DEPTH;
}

static void apply_switch(struct script *script, thread_id thread, uint64_t time,
                         struct printed_switch printed, enum leaving how)
{
    struct switches *switches = &script->switches;
    const thread_id next = idmap_get(&script->thread_of_tid, (uint64_t)printed.next_tid);
    if (printed.has_ended || script->profile->threads.items[thread].tid <= 0)
        switches_forget(switches, thread);
    else if (printed.is_leaving)
        switches_leave(switches, thread, time, how, printed.is_preempted);
    else
        switches_arrive(switches, thread, time);
    if (next != NO_ID && printed.next_tid > 0)
        switches_arrive(switches, next, time);
}

/* With no clock, the text does not say how long the threads ran between perf's own waits. */
static void follow_waits(struct script *script, const struct printed_event *event, stack_id stack)
{
    struct switches *switches = &script->switches;
    if (event->is_off_cpu && event->has_period && switches->has_clock && !switches->ended_waits)
        switches_add_wait(switches, script->thread, stack, script->time, script->period);
    else if (event->is_at_switch && script->has_chain)
        switches_set_stack(switches, script->thread, script->time, stack);
    else if (event->is_running && script->profile->threads.items[script->thread].tid > 0)
        switches_sample(switches, script->thread, script->time, stack,
                        event->is_clock ? script->period : 0);
    if (script->printed_switch.is_leaving)
        apply_switch(script, script->thread, script->time, script->printed_switch,
                     LEFT_BY_TRACEPOINT);
}

static void finish_sample(struct script *script)
{
    if (script->in_sample) {
        struct printed_event *event = &script->events.items[script->event];
        for (size_t i = 0; i < script->frames.count; i++) {
            const frame_id frame = frame_at(script, i);
            if (frame != NO_ID)
                stack_add_frame(&script->stack, frame);
        }
        mark_if_cut(script, event);
        const stack_id stack = stack_finish(&script->stack, 1);
        struct profile *profile = script->profile;
        if (event->last_thread != script->thread)
            event->last_series = profile_series(profile, event->metric, script->thread);
        event->last_thread = script->thread;
        samples_add(&profile->samples, event->last_series, stack, script->time, script->period, 1);
        trace_add(profile, sample_span(event->last_series, stack, script->time, script->period));
        if (event->sum != NO_ID)
            samples_add(&profile->samples, profile_series(profile, event->sum, script->thread),
                        stack, script->time, script->period, 1);
        follow_waits(script, event, stack);
    }
    script->in_sample = script->has_chain = script->chain_has_tabs = false;
    script->frames.count = 0;
}

/* The sum of both kinds of core is listed last until the second kind has been seen. */
static void add_event(struct script *script, const char *name, bool has_period)
{
    struct profile *profile = script->profile;
    const char *sum = hybrid_sum_name(profile, name);
    struct printed_event event = {.name = name,
                                  .has_period = has_period,
                                  .sum = NO_ID,
                                  .last_thread = NO_ID,
                                  .is_off_cpu = starts_with(name, OFF_CPU_EVENT)};
    event.is_clock =
        has_period && (starts_with(name, "cpu-clock") || starts_with(name, "task-clock"));
    event.is_at_switch =
        starts_with(name, SWITCH_TRACEPOINT) || starts_with(name, "context-switches");
    event.is_running = event.is_clock || strstr(name, "cycles");
    const bool is_time = event.is_clock || (event.is_off_cpu && has_period);
    if (sum)
        event.sum = profile_metric(profile, (struct metric){.name = sum,
                                                            .measure = measure_of_event(sum),
                                                            .tally = TALLY_SAMPLES,
                                                            .order = 1});
    ARRAY_EACH (other, script->events)
        if (sum && other->sum == event.sum)
            profile->metrics.items[event.sum].order = 0;
    event.metric =
        profile_metric(profile, (struct metric){.name = name,
                                                .measure = measure_of_event(name),
                                                .unit = is_time ? UNIT_SECONDS : UNIT_COUNT,
                                                .tally = TALLY_SAMPLES});
    if (event.is_clock && script->clock == NO_ID)
        script->clock = event.metric;
    script->switches.has_clock |= event.is_clock;
    ARRAY_PUSH(script->events, event);
}

/* Makes it the event of the sample in hand. False if there are too many. */
static bool choose_event(struct script *script, const struct sample_line *sample)
{
    const struct line name = sample->event.length ? sample->event : (struct line){"samples", 7};
    for (script->event = 0; script->event < script->events.count; script->event++) {
        const struct printed_event *event = &script->events.items[script->event];
        if (line_is(name, event->name) && event->has_period == sample->has_period)
            return true;
    }
    if (script->event < MOST_EVENTS)
        add_event(script, profile_string_n(script->profile, name.text, name.length),
                  sample->has_period);
    return script->event < MOST_EVENTS;
}

/* A thread goes by its latest name. With no ids, the name is all that tells threads apart. */
static thread_id thread_of(struct script *script, const struct sample_line *sample)
{
    struct profile *profile = script->profile;
    const char *name = sample->comm.length
                           ? profile_string_n(profile, sample->comm.text, sample->comm.length)
                           : NULL;
    const uint64_t key = sample->tid == UNKNOWN_NUMBER
                             ? ~(uint64_t)(uintptr_t)name
                             : (uint64_t)(sample->pid + 1) << 32 | (uint64_t)sample->tid;
    thread_id thread = idmap_get(&script->threads, key);
    if (thread == NO_ID) {
        thread = profile_add_thread(profile, sample->pid, sample->tid, name,
                                    input_name(script->lines.input));
        idmap_put(&script->threads, key, thread);
        idmap_put(&script->thread_of_tid, (uint64_t)sample->tid, thread);
    }
    profile->threads.items[thread].name = name;
    return thread;
}

static bool read_sample(struct script *script, const struct sample_line *sample)
{
    finish_sample(script);
    struct line record = sample->event.length ? sample->event : sample->rest, text;
    skip_blanks(&record);
    if (take_prefix(&record, "PERF_RECORD_")) {
        uint64_t lost;
        struct printed_switch printed;
        if (take_prefix(&record, "LOST lost ") && take_decimal(&record, &lost))
            script->lost += lost;
        else if (split_switch_record(record, &printed))
            apply_switch(script, thread_of(script, sample), sample->time, printed, LEFT_BY_RECORD);
        return true;
    }
    const bool has_frame = split_rest(sample->rest, &text);
    const struct printed_place place =
        has_frame ? place_of(script, text) : (struct printed_place){0};
    const bool is_cut = script->lines.unterminated && (script->has_chains || script->has_modules) &&
                        !place.has_module;
    if (is_cut || !choose_event(script, sample))
        return false;
    script->thread = thread_of(script, sample);
    script->time = sample->time;
    script->period = sample->has_period ? sample->period : 1;
    if (!script->events.items[script->event].is_at_switch ||
        !split_switch_fields(sample->rest, &script->printed_switch))
        script->printed_switch.is_leaving = false;
    script->in_sample = script->lines.in_data = true;
    script->has_modules |= place.has_module;
    if (has_frame)
        add_frame(script, place, 0);
    return true;
}

/* "# os release : 6.1.0" */
static void read_comment(struct script *script, struct line line)
{
    static const struct {
        const char *label, *section, *key;
    } known[] = {{"# captured on", "perf", "captured_on"},
                 {"# hostname", "perf", "host"},
                 {"# os release", "perf", "kernel"},
                 {"# perf version", "perf", "version"},
                 {"# arch", "perf", "architecture"},
                 {"# cpudesc", "perf", "processor"},
                 {"# cmdline", NULL, NULL}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct line value = line;
        if (!take_prefix(&value, known[i].label) || !line_is(take_word(&value), ":"))
            continue;
        skip_blanks(&value);
        const char *text = profile_string_n(script->profile, value.text, value.length);
        if (known[i].key)
            fact_text(&script->profile->facts, known[i].section, known[i].key, "%s", text);
        else
            origin_command(script->profile, script->run.command = text);
    }
}

static bool read_data(struct script *script, struct line line)
{
    struct sample_line sample;
    struct line place;
    uint64_t address;
    /* perf puts a tab before a frame, but a paste turns it into blanks; and a sample's line, which
     * may be indented too, can start with a name such as "cc1" that reads as an address. */
    const bool is_frame = is_frame_line(line, &address, &place);
    const bool has_tab = is_frame && *line.text == '\t';
    if (!has_tab && script->in_sample && is_later_fields(line))
        return true;
    if (!has_tab && split_sample_line(line, &sample))
        return read_sample(script, &sample);
    /* Below frames with tabs, an address with none is the sample's physical address. */
    if (is_frame && !has_tab && script->chain_has_tabs)
        return true;
    script->chain_has_tabs |= has_tab;
    if (is_frame)
        return read_frame(script, address, place);
    return read_source_line(script, line) || take_prefix(&line, "PERF_RECORD_");
}

static bool read_line(void *state, struct line line)
{
    struct script *script = state;
    /* Blanks with no line end are the indent of a frame or a sample that is missing. */
    if (!line.length && script->lines.unterminated && script->in_sample && !script->after_blank) {
        script->in_sample = !script->has_chains;
        return false;
    }
    if (is_comment_or_empty(line)) {
        script->after_blank |= !line.length;
        if (line.length)
            read_comment(script, line);
        return true;
    }
    const bool known = read_data(script, line);
    /* If that was a sample's own line, its frames must not join the sample before. */
    if (!known && script->after_blank)
        finish_sample(script);
    /* The file was cut in this sample. */
    if (!known && script->lines.unterminated && is_blank(*line.text) && script->has_chains)
        script->in_sample = false;
    script->after_blank = false;
    return known;
}

static enum step step(void *state, struct error *error)
{
    (void)error;
    struct script *script = state;
    const enum step result = lines_step(&script->lines, read_line, script);
    if (result == STEP_DONE)
        finish_sample(script);
    return result;
}

static void note_stacks(struct script *script, const char *name)
{
    const struct module *modules = script->profile->modules.items;
    stacks_count_modules(&script->stack);
    ARRAY_EACH (counts, script->stack.modules)
        if (!script->run.runtime)
            script->run.runtime = modules[counts->id].runtime;
    ARRAY_EACH (counts, script->stack.modules)
        if (counts->unnamed && counts->unnamed == counts->self &&
            starts_with(modules[counts->id].name, "[JIT]"))
            counts->remedy = advice_for(script->profile, UNNAMED_ANONYMOUS, script->run);
    stacks_note_cuts(&script->stack, name, script->run);
    stacks_note_unnamed(&script->stack, name, script->run);
}

static void settle(void *state, enum settle reason)
{
    struct script *script = state;
    struct notes *notes = &script->profile->notes;
    const char *name = input_name(script->lines.input);
    lines_state_flaws(&script->lines, script->profile);
    note_stacks(script, name);
    switches_settle(&script->switches, name, reason == SETTLE_ENDED);
    if (script->switches.wall != NO_ID)
        profile_wall_metric(script->profile, script->clock);
    if (script->lost)
        note_set(notes, NOTE_LOST_SAMPLES, name, "perf lost %s of its records. %s",
                 figure_share(script->lost, script->lost + script->stack.samples).text,
                 advice_for(script->profile, NO_ROOM_FOR_SAMPLES, script->run))
            ->share = (double)script->lost / ((double)script->lost + (double)script->stack.samples);
    if (reason != SETTLE_ENDED)
        return;
    struct metric *metrics = script->profile->metrics.items;
    ARRAY_EACH (event, script->events)
        if (!script->has_chains)
            metrics[event->metric].lacks_callers =
                metrics[event->sum == NO_ID ? event->metric : event->sum].lacks_callers = true;
    if (!script->stack.samples)
        note_set(notes, NOTE_NO_DATA, name,
                 "%s has no samples. Record for longer, and run `perf script` without "
                 "--header-only.",
                 name);
    else if (!script->has_chains)
        note_set(notes, NOTE_NO_STACKS, name, "%s has no call chains, so there are no callers. %s",
                 name, advice_for(script->profile, NO_STACKS, script->run));
}

static void close_script(void *state)
{
    struct script *script = state;
    stack_builder_free(&script->stack);
    pool_free(&script->place_texts);
    ARRAY_FREE(script->places);
    ARRAY_FREE(script->events);
    ARRAY_FREE(script->frames);
    idmap_free(&script->threads);
    idmap_free(&script->thread_of_tid);
    switches_free(&script->switches);
    free(script);
}

const struct format perf_script_format = {
    .name = "perf-script",
    .probe = probe,
    .open = open_script,
    .step = step,
    .settle = settle,
    .close = close_script,
};
