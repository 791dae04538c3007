#include <stdio.h>
#include <string.h>

#include "live/sink/state.h"
#include "live/warning.h"
#include "load/python_function.h"

#define SUBJECT "Python"
#define UNSETTLED_NAME "[brief calls]"

/* ---- Events ---- */

static void take_function(struct sink *sink, const struct live_event *event)
{
    const struct python_function *function = event_body(event);
    struct python_stacks *python = &sink->python;
    const char *name = (const char *)(function + 1), *end = (const char *)function + event->size;
    /* An agent's record can hold anything. */
    if (event->size <= sizeof *function || end[-1] || name + strlen(name) + 1 == end ||
        idmap_get(&python->by_key, function->key) != NO_ID)
        return;
    idmap_put(&python->by_key, function->key, (uint32_t)python->functions.count);
    ARRAY_PUSH(python->functions,
               (struct known_function){profile_string(sink->profile, *name ? name : UNKNOWN_NAME),
                                       profile_string(sink->profile, name + strlen(name) + 1),
                                       (uint32_t)function->first_line, NO_ID});
}

static void take_build(struct sink *sink, struct python_build build)
{
    const unsigned minor = python_minor_version(build);
    char version[32] = "older than 3.9";
    if (minor)
        snprintf(version, sizeof version, "%u.%u", build.version ? build.version >> 24 : 3, minor);
    if (python_layout_of(build)) {
        sink->python.is_shown = sink->plan->method != METHOD_PERF || sink->plan->samples_python;
        fact_text(&sink->profile->facts, "run", "python", "%s, read from its memory", version);
        return;
    }
    const bool is_known = python_layout_of(
        (struct python_build){.version = (uint32_t)(3 << 24 | minor << 16 | 0xf0)});
    char *words = format_string(
        "This Python's functions are not shown, only its interpreter's. It is %s%s, and proftui "
        "reads the usual builds of " PYTHON_VERSIONS_READ ". Use one of those, or open a file of "
        "`python -m cProfile -o FILE`.",
        build.is_free_threaded                  ? "a free-threaded "
        : !is_known                             ? ""
        : build.traces_references && minor < 13 ? "a --with-trace-refs build of "
                                                : "an alpha or beta of ",
        version);
    if (!sink->python.has_warned)
        warn_at_once(sink->profile, sink->options.target, SUBJECT, words);
    sink->python.has_warned = true;
    free(words);
}

void python_take(struct sink *sink, const struct live_event *event)
{
    if (event->kind == EVENT_PYTHON_FUNCTION)
        take_function(sink, event);
    else
        take_build(sink, *(const struct python_build *)event_body(event));
}

/* ---- Frames ---- */

frame_id python_frame_id(struct sink *sink, const struct python_frame *frame)
{
    struct profile *profile = sink->profile;
    if (frame->kind == PYTHON_UNSETTLED)
        return profile_named_frame(profile, NO_MODULE, UNSETTLED_NAME);
    const uint32_t place = idmap_get(&sink->python.by_key, frame->key);
    if (place == NO_ID)
        return sink->native->unknown;
    struct known_function *known = &sink->python.functions.items[place];
    if (known->id == NO_ID)
        known->id = python_function_in(profile, known->name, known->file, known->first_line);
    return profile_frame_at_line(profile, known->id, known->file, frame->line);
}

static const struct function *function_of(const struct profile *profile, frame_id frame)
{
    return &profile->functions.items[profile->frames.items[frame].function];
}

/* 3.14 can be built with a function for each instruction, each of which jumps to the next. */
static bool evaluates(const struct profile *profile, frame_id frame)
{
    const char *name = function_of(profile, frame)->name;
    return starts_with(name, "_PyEval_EvalFrameDefault") || starts_with(name, "_TAIL_CALL_");
}

/* ---- Matching entries to native frames ---- */

/* An entry lies on the native stack, in the frame that made it. So this needs no names, and is
 * right for a frame that has yet to link its entry. False if the unwinding does not cover them. */
static bool match_by_address(struct sink *sink, const struct python_frame *frames, size_t depth,
                             size_t first_user_frame)
{
    struct python_stacks *python = &sink->python;
    const struct unwind_step *steps = sink->stacks.trail.steps.items;
    size_t count = 0;
    while (first_user_frame != SIZE_MAX && count < sink->stacks.trail.steps.count &&
           first_user_frame + count < python->native.count &&
           steps[count].frame == python->native.items[first_user_frame + count])
        count++;
    python->hosts.count = 0;
    for (size_t i = 0, step = 0; i < depth; i++) {
        if (frames[i].kind != PYTHON_ENTRY)
            continue;
        while (step + 1 < count && steps[step + 1].sp <= frames[i].key)
            step++;
        if (step + 1 >= count || steps[step].sp > frames[i].key)
            return false;
        ARRAY_PUSH(python->hosts, first_user_frame + step++);
    }
    return true;
}

/* The innermost native frame may have yet to link its Python one. So where both stacks are whole,
 * they are counted from the outside. */
static void match_by_name(struct sink *sink, const struct python_frame *frames, size_t depth)
{
    struct python_stacks *python = &sink->python;
    size_t entries = 0, evaluations = 0, at = 0;
    for (size_t i = 0; i < depth; i++)
        entries += frames[i].kind == PYTHON_ENTRY;
    ARRAY_EACH (frame, python->native)
        evaluations += evaluates(sink->profile, *frame);
    const enum gap cut = sink->native->stack.cut;
    const bool is_whole =
        (!cut || cut == CALLERS_ESTIMATED) && frames[depth - 1].kind != PYTHON_TOO_DEEP;
    python->hosts.count = 0;
    for (; is_whole && evaluations && entries > evaluations; entries--)
        ARRAY_PUSH(python->hosts, SIZE_MAX);
    for (; at < python->native.count && entries; at++) {
        if (!evaluates(sink->profile, python->native.items[at]) ||
            (is_whole && evaluations-- > entries))
            continue;
        ARRAY_PUSH(python->hosts, at);
        entries--;
    }
}

enum native_part { WITHIN_CALLS, BETWEEN_CALLS, AROUND_CALLS };

/* A stripped interpreter names only what it exports, and each of those would seem to cost what its
 * nameless callees do. So within a Python call, all of its time goes to that call's line. */
static bool is_left_out(const struct profile *profile, frame_id frame, enum native_part part)
{
    const struct function *function = function_of(profile, frame);
    const struct module *module = &profile->modules.items[function->module];
    return module->runtime == RUNTIME_PYTHON &&
           (part == BETWEEN_CALLS || function->flags & FUNCTION_UNNAMED ||
            strcmp(function->name, UNKNOWN_NAME) == 0 ||
            (part == WITHIN_CALLS && module->binary && binary_is_stripped(module->binary)));
}

static void add_native(struct sink *sink, size_t from, size_t to, enum native_part part)
{
    for (size_t i = from; i < to; i++) {
        const frame_id frame = sink->python.native.items[i];
        if (!evaluates(sink->profile, frame) && !is_left_out(sink->profile, frame, part))
            stack_add_frame(&sink->native->stack, frame);
    }
}

void python_tidy(struct sink *sink)
{
    struct stack_builder *stack = &sink->native->stack;
    size_t kept = 0;
    ARRAY_EACH (frame, stack->frames)
        if (!is_left_out(sink->profile, *frame, AROUND_CALLS))
            stack->frames.items[kept++] = *frame;
    stack->frames.count = kept ? kept : stack->frames.count;
}

void python_merge(struct sink *sink, const struct python_frame *frames, size_t depth,
                  size_t first_user_frame)
{
    struct python_stacks *python = &sink->python;
    struct stack_builder *stack = &sink->native->stack;
    python->native.count = 0;
    ARRAY_EACH (frame, stack->frames)
        ARRAY_PUSH(python->native, *frame);
    if (!match_by_address(sink, frames, depth, first_user_frame))
        match_by_name(sink, frames, depth);
    stack->frames.count = 0;

    size_t entry = 0, added = 0; /* of the native frames */
    bool has_calls = false, starts_entry = true;
    for (size_t i = 0; i < depth; i++) {
        if (starts_entry) {
            /* Calls beyond a native stack that is cut come after all of it. Those whose native
             * frame is unknown come just before the next that is known. */
            size_t next = entry;
            while (next < python->hosts.count && python->hosts.items[next] == SIZE_MAX)
                next++;
            const size_t host =
                next < python->hosts.count ? python->hosts.items[next] : python->native.count;
            add_native(sink, added, host, has_calls ? BETWEEN_CALLS : WITHIN_CALLS);
            added = next == entry ? host + 1 : host;
        }
        starts_entry = frames[i].kind == PYTHON_ENTRY;
        entry += starts_entry;
        if (frames[i].kind == PYTHON_TOO_DEEP) {
            stack->cut = CUT_BY_DEPTH;
            return;
        }
        if (!starts_entry) {
            stack_add_frame(stack, python_frame_id(sink, &frames[i]));
            has_calls = true;
        }
    }
    add_native(sink, added, python->native.count, AROUND_CALLS);
}

void python_describe(struct sink *sink)
{
    const struct python_stacks *python = &sink->python;
    if (!python->outside_time)
        return;
    struct note *note = note_set(
        &sink->profile->notes, NOTE_LIVE_LIMITED, "Python from outside",
        "Running Python threads show no native frames, so the time in C code goes to the line that "
        "called it. To see both kinds of frame, %s.",
        sink->options.command ? "run it again with --sampler timer"
                              : "launch it with `proftui -- COMMAND`");
    note->share = note_share(python->outside_time, sink->cpu.sampled) / 10;
    note->metric = sink->sampled;
}

void python_stacks_free(struct python_stacks *python)
{
    ARRAY_FREE(python->functions);
    ARRAY_FREE(python->native);
    ARRAY_FREE(python->hosts);
    idmap_free(&python->by_key);
}
