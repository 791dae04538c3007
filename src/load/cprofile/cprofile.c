/* The statistics that Python's cProfile, profile and pstats dump: a marshalled dictionary of
 *
 *     (file, line, name): (primitive calls, calls, self time, total time, callers)
 *
 * where callers maps such keys to (calls, primitive calls, self time, total time), or in the files
 * of `profile` to the calls alone. There are no stacks, and no lines but those of definitions. */
#include <limits.h>
#include <math.h>

#include "base/system.h"
#include "load/cprofile/marshal.h"
#include "load/scan.h"
#include "load/script_frames.h"

#define EXEC_NAME "<built-in method builtins.exec>"

enum { KEY_FILE, KEY_LINE, KEY_NAME, KEY_LENGTH };
enum { CALLS = 1, SELF_TIME, TOTAL_TIME, CALLERS, ENTRY_LENGTH };
enum { CALLER_CALLS = 0, CALLER_TOTAL_TIME = 3, CALLER_LENGTH };
enum { ITEMS_A_STEP = 1 << 16 };

struct call_arc {
    function_id caller, callee;
    uint64_t calls, time;
};

struct cprofile {
    struct profile *profile;
    struct input *input;
    struct marshal marshal;
    thread_id thread; /* NO_ID until all the bytes are there */
    metric_id time, calls;
    struct idmap seen_callers; /* by their first item */
    struct call_arc script;    /* the costliest run of a module by `exec`; no calls if none */
    uint64_t calls_to_exec;    /* of which the callers are known */
    uint64_t functions, unreadable;
};

static bool is_tuple(struct marshal_value value, size_t length)
{
    return value.kind == MARSHAL_TUPLE && value.items.count == length;
}

/* Many keys can refer to one text, so a long one would cost far more than its place in the file. */
static bool is_name(struct marshal_value value)
{
    return value.kind == MARSHAL_TEXT && value.text.length <= PATH_MAX;
}

static bool is_key(const struct marshal *marshal, struct marshal_value key)
{
    return is_tuple(key, KEY_LENGTH) && is_name(marshal_item(marshal, key, KEY_FILE)) &&
           is_name(marshal_item(marshal, key, KEY_NAME));
}

static enum probe probe(struct bytes head)
{
    struct marshal marshal = {.cursor = cursor_over(head.data, head.size, LITTLE_ENDIAN_ORDER)};
    const bool fits = marshal_enter_dict(&marshal) && is_key(&marshal, marshal_read(&marshal));
    marshal_free(&marshal);
    return fits ? PROBE_YES : PROBE_NO;
}

static void *open_cprofile(struct load_context *context, struct input *input)
{
    struct cprofile *reader = allocate(sizeof *reader);
    *reader = (struct cprofile){.profile = context->profile, .input = input, .thread = NO_ID};
    return reader;
}

/* `profile` takes its own overhead off, which can leave a time a little below zero. */
static bool read_amount(struct marshal_value value, uint64_t scale, uint64_t *amount)
{
    const double scaled = value.kind == MARSHAL_NUMBER ? value.number * (double)scale : NAN;
    if (!(fabs(scaled) < 0x1p56))
        return false;
    *amount = (uint64_t)llround(MAXIMUM(scaled, 0));
    return true;
}

static function_id function_of(struct cprofile *reader, struct marshal_value key)
{
    struct profile *profile = reader->profile;
    const struct line file = marshal_item(&reader->marshal, key, KEY_FILE).text,
                      spelt = marshal_item(&reader->marshal, key, KEY_NAME).text;
    const char *name =
        spelt.length ? profile_string_n(profile, spelt.text, spelt.length) : UNKNOWN_NAME;
    if (!file.length || line_is(file, "~"))
        return built_in_function(profile, name);
    uint64_t line = 0;
    read_amount(marshal_item(&reader->marshal, key, KEY_LINE), 1, &line);
    return function_defined_at(profile, name, profile_string_n(profile, file.text, file.length),
                               line <= UINT32_MAX ? (uint32_t)line : 0, 0);
}

/* All that is known of a function's lines is where it is defined. */
static frame_id frame_of(struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    return profile_frame_at_line(profile, id, function->line ? function->file : NULL,
                                 function->line);
}

static void add_arc(struct cprofile *reader, struct call_arc call)
{
    struct arcs *arcs = &reader->profile->arcs;
    if (!call.calls)
        return;
    const arc_id arc = arcs_intern(arcs, frame_of(reader->profile, call.caller), call.callee);
    arcs_add(arcs, reader->calls, reader->thread, NO_TIME, &(struct arc_amount){arc, call.calls},
             1);
    if (call.time)
        arcs_add(arcs, reader->time, reader->thread, NO_TIME, &(struct arc_amount){arc, call.time},
                 1);
}

static bool is_named(const struct cprofile *reader, function_id id, const char *name)
{
    return strcmp(reader->profile->functions.items[id].name, name) == 0;
}

static void take_arc(struct cprofile *reader, struct call_arc call)
{
    reader->calls_to_exec += is_named(reader, call.callee, EXEC_NAME) ? call.calls : 0;
    if (call.time > reader->script.time && is_named(reader, call.caller, EXEC_NAME) &&
        is_named(reader, call.callee, "<module>")) {
        add_arc(reader, reader->script);
        reader->script = call;
    } else {
        add_arc(reader, call);
    }
}

/* The profiler runs the script with `exec`, as each import does its module. With that call, the
 * script would be in one cycle with all that it imports, and its tree would say nothing. */
static void add_script_arc(struct cprofile *reader)
{
    const struct call_arc script = reader->script;
    if (script.calls &&
        (!reader->calls_to_exec || script.calls > 1 ||
         reader->profile->functions.items[script.caller].counted_calls <= reader->calls_to_exec))
        add_arc(reader, script);
}

static bool add_caller(struct cprofile *reader, function_id callee, struct marshal_value key,
                       struct marshal_value figures)
{
    const struct marshal *marshal = &reader->marshal;
    uint64_t calls, time = 0;
    if (!is_key(marshal, key) ||
        !(is_tuple(figures, CALLER_LENGTH)
              ? read_amount(marshal_item(marshal, figures, CALLER_CALLS), 1, &calls) &&
                    read_amount(marshal_item(marshal, figures, CALLER_TOTAL_TIME), SECOND, &time)
              : read_amount(figures, 1, &calls)))
        return false;
    take_arc(reader, (struct call_arc){function_of(reader, key), callee, calls, time});
    return true;
}

static bool add_entry(struct cprofile *reader, struct marshal_value key, struct marshal_value entry)
{
    struct profile *profile = reader->profile;
    const struct marshal *marshal = &reader->marshal;
    uint64_t calls, self, total;
    if (!is_key(marshal, key) || !is_tuple(entry, ENTRY_LENGTH) ||
        !read_amount(marshal_item(marshal, entry, CALLS), 1, &calls) ||
        !read_amount(marshal_item(marshal, entry, SELF_TIME), SECOND, &self) ||
        !read_amount(marshal_item(marshal, entry, TOTAL_TIME), SECOND, &total))
        return false;
    /* No two functions share their callers. If they could, a small file could mean any number. */
    const struct marshal_value callers = marshal_item(marshal, entry, CALLERS);
    if (callers.kind != MARSHAL_DICT ||
        (callers.items.count && idmap_get(&reader->seen_callers, callers.items.start) != NO_ID))
        return false;
    if (callers.items.count)
        idmap_put(&reader->seen_callers, callers.items.start, 0);

    const function_id id = function_of(reader, key);
    struct function *function = &profile->functions.items[id];
    function->flags |= FUNCTION_COUNTED;
    function->counted_calls += calls;
    function->measured_time += total;
    const frame_id frame = frame_of(profile, id);
    samples_add(&profile->samples, profile_series(profile, reader->time, reader->thread),
                stacks_intern(&profile->stacks, STACK_ROOT, frame), NO_TIME, self, 0);
    reader->functions++;
    for (uint32_t i = 0; i + 1 < callers.items.count; i += 2)
        reader->unreadable += !add_caller(reader, id, marshal_item(marshal, callers, i),
                                          marshal_item(marshal, callers, i + 1));
    return true;
}

/* Values refer to earlier ones, so all the bytes are kept. */
static enum step start(struct cprofile *reader)
{
    struct profile *profile = reader->profile;
    const struct bytes bytes = input_peek(reader->input, LARGEST_PEEK);
    if (bytes.size < LARGEST_PEEK && !input_ended(reader->input))
        return STEP_WAITING;
    reader->marshal.cursor = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
    marshal_enter_dict(&reader->marshal);
    reader->thread = profile_add_thread(profile, UNKNOWN_NUMBER, UNKNOWN_NUMBER, NULL,
                                        input_name(reader->input));
    reader->time = profile_metric(
        profile, (struct metric){.name = "python-time", .unit = UNIT_SECONDS, .shape = SHAPE_ARCS});
    reader->calls = profile_metric(
        profile, (struct metric){
                     .name = "calls", .shape = SHAPE_ARCS, .measure = MEASURE_CALLS, .order = 1});
    return STEP_MORE;
}

static enum step step(void *state, struct error *error)
{
    struct cprofile *reader = state;
    struct marshal *marshal = &reader->marshal;
    if (reader->thread == NO_ID)
        return start(reader);
    for (const size_t first = marshal->items.count; !marshal_leave_dict(marshal);) {
        if (marshal->items.count - first > ITEMS_A_STEP)
            return STEP_MORE;
        const struct marshal_value key = marshal_read(marshal), entry = marshal_read(marshal);
        if (marshal->cursor.failed)
            break;
        reader->unreadable += !add_entry(reader, key, entry);
    }
    /* Its second key holds the script's code, whose layout differs in every version of Python. */
    if (marshal->met_code && reader->functions == 1) {
        fail(error,
             "%s: this is from `python -m profile`, whose files only the same Python can read. "
             "Record with `python -m cProfile`.",
             input_name(reader->input));
        return STEP_FAILED;
    }
    add_script_arc(reader);
    if (reader->functions)
        return STEP_DONE;
    fail(error, "%s: this cProfile file %s before its first function. Copy or record it again.",
         input_name(reader->input), marshal->ran_out ? "ends" : "is damaged");
    return STEP_FAILED;
}

static void settle(void *state, enum settle reason)
{
    const struct cprofile *reader = state;
    const struct marshal *marshal = &reader->marshal;
    const char *name = input_name(reader->input);
    if (reason != SETTLE_ENDED)
        return;
    if (marshal->ran_out)
        origin_truncated(reader->profile,
                         "%s ends early, after %s function%s. The time of the others is missing. "
                         "Copy or record it again.",
                         name, figure_exact(reader->functions).text, plural(reader->functions));
    else if (marshal->cursor.failed || cursor_left(&marshal->cursor))
        origin_damaged(reader->profile,
                       "%s is damaged at byte %zu. The %s function%s before that can be shown. "
                       "Copy or record it again.",
                       name, marshal->cursor.pos, figure_exact(reader->functions).text,
                       plural(reader->functions));
    else if (reader->unreadable)
        origin_damaged(reader->profile,
                       "%s: %s record%s could not be read. Copy or record it again.", name,
                       figure_exact(reader->unreadable).text, plural(reader->unreadable));
}

static void close_cprofile(void *state)
{
    struct cprofile *reader = state;
    marshal_free(&reader->marshal);
    idmap_free(&reader->seen_callers);
    free(reader);
}

const struct format cprofile_format = {
    .name = "cprofile",
    .probe = probe,
    .open = open_cprofile,
    .step = step,
    .settle = settle,
    .close = close_cprofile,
};
