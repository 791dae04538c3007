/* The callgrind format, as valgrind, cachegrind, Xdebug and Python's converters write it: self
 * costs by line, and for each call site its calls and their inclusive cost. */
#include <inttypes.h>

#include "base/system.h"
#include "load/callgrind/position.h"
#include "load/callgrind/sums.h"
#include "load/scan.h"

enum { MOST_METRICS = 256, MOST_SUBPOSITIONS = 3 };

/* What the next line of figures means. */
enum figures_role { SELF_COST, CALL_COST, LOST_CALL_COST };

/* One dump. A file holds several with --combine-dumps. */
struct dump {
    uint64_t number, valgrind_thread;
    uint64_t sum, stated_sum; /* of the first event */
    bool has_totals;
};

/* Valgrind ends each dump with "totals:", and Xdebug each run with "summary:". */
enum writer { OTHER_WRITER, VALGRIND, XDEBUG };

struct callgrind {
    struct profile *profile;
    struct lines lines;
    struct position position;
    const char *command;
    int64_t pid;
    enum writer writer;
    struct dump dump;
    uint64_t cut_dumps; /* before this one */

    struct sums *sums;            /* its thread is NO_ID until the dump has a cost */
    uint64_t scales[MOST_EVENTS]; /* from the figures of the file to the unit of the metric */
    bool is_from_cachegrind;
    metric_id calls_metric;
    size_t subposition_count,
        line_subposition; /* the latter is MOST_SUBPOSITIONS if there is none */
    uint64_t subpositions[MOST_SUBPOSITIONS + 1];

    enum figures_role role;
    struct spelling callee;
    uint64_t calls;

    bool has_costs, has_calls;
    uint64_t sum, unnamed_sum, missing_sum;
};

static enum probe probe(struct bytes head)
{
    if (!starts_as_text(head))
        return PROBE_NO;
    bool has_events = false, has_more = false;
    for (struct line line; next_line(&head, &line);) {
        skip_blanks(&line);
        has_events |= take_prefix(&line, "events:");
        /* yappi and others name all their files first, which can fill all that we see here. */
        has_more |= take_prefix(&line, "fn=") || take_prefix(&line, "fl=") ||
                    take_prefix(&line, "ob=") || take_prefix(&line, "positions:");
        if ((has_events && has_more) || line_is(line, "# callgrind format") ||
            take_prefix(&line, "creator: callgrind"))
            return PROBE_YES;
    }
    return PROBE_NO;
}

static void *open_callgrind(struct load_context *context, struct input *input)
{
    struct callgrind *reader = allocate(sizeof *reader);
    *reader = (struct callgrind){.profile = context->profile,
                                 .lines = {.input = input},
                                 .position = position_new(context->profile),
                                 .pid = pid_in_file_name(input_name(input)),
                                 .sums = sums_new(context->profile),
                                 .command = "",
                                 .calls_metric = NO_ID,
                                 .subposition_count = 1};
    return reader;
}

/* ---- Costs ---- */

static void add_thread(struct callgrind *reader)
{
    struct line command = {reader->command, strlen(reader->command)};
    const struct line program = take_word(&command);
    struct text name = {0};
    if (program.length)
        text_add(&name, base_name(profile_string_n(reader->profile, program.text, program.length)));
    if (reader->dump.valgrind_thread)
        text_format(&name, " thread %" PRIu64, reader->dump.valgrind_thread);
    if (reader->dump.number > 1)
        text_format(&name, " part %" PRIu64, reader->dump.number);
    reader->sums->thread = profile_add_thread(reader->profile, reader->pid, UNKNOWN_NUMBER,
                                              name.length ? name.data + !program.length : NULL,
                                              input_name(reader->lines.input));
    text_free(&name);
}

/* Most of a file is numbers of a digit or two, so these three are written for speed. */
static inline bool take_figure(struct line *line, uint64_t *figure)
{
    if (!take_decimal(line, figure))
        return false;
    return !line->length || *line->text != 'x' ||
           (!*figure && take_prefix(line, "x") && take_hex(line, figure));
}

static inline bool take_separator(struct line *line)
{
    const size_t length = line->length;
    skip_blanks(line);
    return !length || line->length < length;
}

/* "12", "+3", "-3" or "*": the last three are relative to the line before. */
static inline bool take_subposition(struct line *line, uint64_t *subposition)
{
    if (take_prefix(line, "*"))
        return take_separator(line);
    const bool is_up = take_prefix(line, "+"), is_down = !is_up && take_prefix(line, "-");
    uint64_t figure;
    if (!take_figure(line, &figure) || !take_separator(line))
        return false;
    *subposition = is_up ? *subposition + figure : is_down ? *subposition - figure : figure;
    return true;
}

/* Zeros at the end may be left out. Returns how many there are, or -1. */
static int read_costs(const struct callgrind *reader, struct line line, uint64_t *costs)
{
    size_t count = 0;
    for (; line.length && count < reader->sums->event_count; count++) {
        if (!take_figure(&line, &costs[count])) {
            /* Xdebug gives freed memory as a negative cost, and cachegrind a zero as ".". */
            if (!take_prefix(&line, ".") &&
                !(take_prefix(&line, "-") && take_decimal(&line, &costs[count])))
                return -1;
            costs[count] = 0;
        }
        if (!take_separator(&line))
            return -1;
        costs[count] *= reader->scales[count];
    }
    return line.length ? -1 : (int)count;
}

static struct line_sum *current_line(struct callgrind *reader)
{
    const struct position *position = &reader->position;
    const uint64_t line = reader->subpositions[reader->line_subposition];
    return sums_find(reader->sums, position->function.function, position->file,
                     position->file && line <= UINT32_MAX ? (uint32_t)line : 0);
}

static void add_self_cost(struct callgrind *reader, const uint64_t *costs, size_t count)
{
    uint64_t *sums = sums_costs(reader->sums, current_line(reader)), any = 0;
    for (size_t i = 0; i < count; i++) {
        sums[i] += costs[i];
        any |= costs[i];
    }
    const uint64_t first = count ? costs[0] : 0;
    reader->has_costs |= any != 0;
    reader->dump.sum += first;
    reader->sum += first;
    reader->unnamed_sum += reader->position.function.is_address ? first : 0;
}

static void add_to_arc(struct callgrind *reader, arc_id arc, metric_id metric, uint64_t amount)
{
    if (amount)
        arcs_add(&reader->profile->arcs, metric, reader->sums->thread, NO_TIME,
                 &(struct arc_amount){arc, amount}, 1);
}

static void add_call(struct callgrind *reader, const uint64_t *costs, size_t count)
{
    const struct spelling *callee = &reader->callee;
    if (callee->is_piece && callee->function == reader->position.function.function)
        return;
    if (reader->calls_metric == NO_ID)
        reader->calls_metric = profile_metric(
            reader->profile,
            (struct metric){
                .name = "calls", .shape = SHAPE_ARCS, .measure = MEASURE_CALLS, .order = 1});
    struct arcs *arcs = &reader->profile->arcs;
    const arc_id arc = (callee->is_reentry ? arcs_intern_reentry : arcs_intern)(
        arcs, current_line(reader)->frame, callee->function);
    /* --mangle-names=no and --separate-recs=1 leave recursion unmarked. */
    arcs->marks_reentries = reader->writer == VALGRIND && reader->position.has_reentries;
    add_to_arc(reader, arc, reader->calls_metric, reader->calls);
    for (size_t i = 0; i < count; i++)
        add_to_arc(reader, arc, reader->sums->events[i], costs[i]);
    reader->has_calls = true;
}

static bool read_figures(struct callgrind *reader, struct line line)
{
    const enum figures_role role = reader->role;
    reader->role = SELF_COST;
    uint64_t costs[MOST_EVENTS];
    for (size_t i = 0; i < reader->subposition_count; i++)
        if (!take_subposition(&line, &reader->subpositions[i]))
            return false;
    const int count = read_costs(reader, line, costs);
    if (count < 0 || !reader->position.function.name || !reader->sums->event_count)
        return false;
    position_enter(&reader->position);
    if (reader->sums->thread == NO_ID)
        add_thread(reader);
    if (role == SELF_COST)
        add_self_cost(reader, costs, (size_t)count);
    else if (role == CALL_COST)
        add_call(reader, costs, (size_t)count);
    return true;
}

static bool read_assignment(struct callgrind *reader, struct line key, struct line value)
{
    if (line_is(key, "calls")) {
        skip_blanks(&value);
        const bool whole = position_take_callee(&reader->position, &reader->callee) &&
                           take_decimal(&value, &reader->calls) && take_separator(&value);
        reader->role = whole ? CALL_COST : LOST_CALL_COST;
        return whole;
    }
    /* Jumps, the blocks of --dump-bbs, and the levels of recursion of --mangle-names=no. */
    if (line_is(key, "jump") || line_is(key, "jcnd") || line_is(key, "bb") || line_is(key, "ln") ||
        line_is(key, "rec"))
        return true;
    /* Until "calls=" comes, figures could be either a call's or the function's own. */
    reader->role = line_is(key, "cfn") ? LOST_CALL_COST
                   : *key.text == 'c'  ? reader->role
                                       : SELF_COST;
    const bool known = position_read(&reader->position, key, value);
    reader->lines.in_data |= known;
    return known;
}

/* ---- Headers ---- */

static uint64_t missing_from(const struct dump *dump)
{
    return dump->stated_sum > dump->sum ? dump->stated_sum - dump->sum : 0;
}

static void start_dump(struct callgrind *reader)
{
    if (reader->sums->thread == NO_ID && !reader->dump.has_totals)
        return;
    reader->missing_sum += reader->writer == VALGRIND ? missing_from(&reader->dump) : 0;
    reader->cut_dumps += reader->writer == XDEBUG && !reader->dump.has_totals;
    reader->dump = (struct dump){0};
    sums_flush(reader->sums);
    reader->sums->thread = NO_ID;
}

/* Returns how many of the unit one of the event is worth. */
static uint64_t unit_of_event(const struct callgrind *reader, struct line name, enum unit *unit)
{
    static const struct {
        const char *ending;
        enum unit unit;
        uint64_t scale;
        bool is_xdebugs; /* before version 3 it gave no unit */
    } known[] = {
        {"(bytes)", UNIT_BYTES, 1, false},          {"(ns)", UNIT_SECONDS, 1, false},
        {"(10ns)", UNIT_SECONDS, 10, false},        {"(us)", UNIT_SECONDS, 1000, false},
        {"(\xc2\xb5s)", UNIT_SECONDS, 1000, false}, {"(ms)", UNIT_SECONDS, MILLISECOND, false},
        {"Time", UNIT_SECONDS, 1000, true},         {"Memory", UNIT_BYTES, 1, true}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if ((reader->writer == XDEBUG || !known[i].is_xdebugs) &&
            take_suffix(&name, known[i].ending)) {
            *unit = known[i].unit;
            return known[i].scale;
        }
    *unit = UNIT_COUNT;
    return 1;
}

static bool read_events(struct callgrind *reader, struct line names)
{
    struct profile *profile = reader->profile;
    sums_flush(reader->sums);
    reader->sums->event_count = 0;
    for (struct line name; (name = take_word(&names)).length;) {
        if (reader->sums->event_count == MOST_EVENTS || profile->metrics.count >= MOST_METRICS)
            return false;
        enum unit unit;
        reader->scales[reader->sums->event_count] = unit_of_event(reader, name, &unit);
        reader->is_from_cachegrind |= reader->writer == OTHER_WRITER && line_is(name, "Ir");
        reader->sums->events[reader->sums->event_count++] = profile_metric(
            profile, (struct metric){.name = profile_string_n(profile, name.text, name.length),
                                     .unit = unit,
                                     .shape = SHAPE_ARCS});
    }
    return reader->sums->event_count;
}

static bool read_subposition_kinds(struct callgrind *reader, struct line kinds)
{
    size_t count = 0, line_subposition = MOST_SUBPOSITIONS;
    for (struct line kind; (kind = take_word(&kinds)).length; count++)
        if (line_is(kind, "line"))
            line_subposition = count;
    if (!count || count > MOST_SUBPOSITIONS)
        return false;
    reader->subposition_count = count;
    reader->line_subposition = line_subposition;
    return true;
}

/* "desc: I1 cache: 32768 B, 64 B, 8-way associative" */
static void read_description(struct callgrind *reader, struct line value)
{
    static const struct {
        const char *label, *key;
    } known[] = {{"I1 cache:", "i1_cache"},
                 {"D1 cache:", "d1_cache"},
                 {"L2 cache:", "last_level_cache"},
                 {"LL cache:", "last_level_cache"},
                 {"Trigger:", "trigger"}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (take_prefix(&value, known[i].label) && value.length) {
            skip_blanks(&value);
            fact_text(&reader->profile->facts, "callgrind", known[i].key, "%.*s", (int)value.length,
                      value.text);
        }
}

static bool read_header(struct callgrind *reader, struct line key, struct line value)
{
    struct facts *facts = &reader->profile->facts;
    skip_blanks(&value);
    uint64_t number;
    if (line_is(key, "events"))
        return read_events(reader, value);
    if (line_is(key, "positions"))
        return read_subposition_kinds(reader, value);
    if (line_is(key, "totals") && take_decimal(&value, &reader->dump.stated_sum)) {
        reader->dump.has_totals = true;
    } else if (line_is(key, "summary") && take_decimal(&value, &number)) {
        reader->dump.stated_sum = number;
        reader->dump.has_totals |= reader->writer == XDEBUG;
    } else if (line_is(key, "part") && is_decimal(value, &number)) {
        start_dump(reader);
        reader->dump.number = number;
    } else if (line_is(key, "thread") && is_decimal(value, &number)) {
        start_dump(reader);
        reader->dump.valgrind_thread = number;
    } else if (line_is(key, "pid") && is_decimal(value, &number) && number <= INT32_MAX) {
        start_dump(reader);
        reader->pid = (int64_t)number;
    } else if (line_is(key, "cmd")) {
        reader->command = profile_string_n(reader->profile, value.text, value.length);
        origin_command(reader->profile, reader->command);
    } else if (line_is(key, "creator")) {
        fact_text(facts, "callgrind", "creator", "%.*s", (int)value.length, value.text);
        reader->writer = take_prefix(&value, "callgrind-") ? VALGRIND
                         : take_prefix(&value, "xdebug ")  ? XDEBUG
                                                           : OTHER_WRITER;
        reader->position.from_valgrind = reader->writer == VALGRIND;
    } else if (line_is(key, "desc")) {
        read_description(reader, value);
    } else {
        return line_is(key, "version") || line_is(key, "event");
    }
    return true;
}

static bool read_line(void *state, struct line line)
{
    struct callgrind *reader = state;
    skip_blanks(&line);
    if (is_comment_or_empty(line))
        return true;
    /* The last line is the totals, so any other without a line end has lost its tail. */
    if (reader->lines.unterminated && reader->writer != OTHER_WRITER &&
        !line_find(line, reader->writer == XDEBUG ? "summary:" : "totals:"))
        return true;
    size_t length = 0;
    while (length < line.length && line.text[length] >= 'a' && line.text[length] <= 'z')
        length++;
    if (!length) /* Xdebug puts a banner above each run that it appends */
        return *line.text == '=' ? take_prefix(&line, "==== NEW PROFILING FILE")
                                 : read_figures(reader, line);
    if (length == line.length)
        return false;
    const struct line key = {line.text, length}, value = line_after(line, length + 1);
    return line.text[length] == '=' ? read_assignment(reader, key, value)
                                    : line.text[length] == ':' && read_header(reader, key, value);
}

static enum step step(void *state, struct error *error)
{
    (void)error;
    struct callgrind *reader = state;
    return lines_step(&reader->lines, read_line, reader);
}

static void note_losses(const struct callgrind *reader, const char *name)
{
    const uint64_t missing = reader->missing_sum + missing_from(&reader->dump);
    const struct figure share = figure_share(missing, reader->sum + missing);
    if (reader->writer == XDEBUG && (reader->cut_dumps || !reader->dump.has_totals))
        origin_truncated(
            reader->profile,
            "%s holds a run that did not finish. Xdebug writes a call when it returns, "
            "so those that were still running are missing. Let the script end, or call exit().",
            name);
    if (reader->writer != VALGRIND)
        return;
    if (!reader->dump.has_totals)
        origin_truncated(reader->profile,
                         "%s ends before its totals%s%s%s. Copy it again, or let valgrind finish.",
                         name, missing ? ": " : "", missing ? share.text : "",
                         missing ? " of the cost is missing" : "");
    else if (missing && !reader->lines.bad_count)
        origin_damaged(reader->profile,
                       "%s lacks %s of the cost that its totals state. Copy or record it again.",
                       name, share.text);
}

static void settle(void *state, enum settle reason)
{
    const struct callgrind *reader = state;
    struct notes *notes = &reader->profile->notes;
    const char *name = input_name(reader->lines.input);
    sums_flush(reader->sums);
    lines_state_flaws(&reader->lines, reader->profile);
    if (reason != SETTLE_ENDED)
        return;
    note_losses(reader, name);
    const bool is_whole = reader->sums->event_count && !reader->lines.bad_count &&
                          (reader->dump.has_totals || reader->writer == OTHER_WRITER);
    if (!reader->has_costs && !is_whole)
        note_set(notes, NOTE_NO_DATA, name,
                 "%s is cut short or damaged before its first cost. Copy or record it again.",
                 name);
    else if (!reader->has_costs)
        note_set(notes, NOTE_NO_DATA, name, "%s has a header but no costs.%s", name,
                 reader->writer == XDEBUG
                     ? ""
                     : " Nothing ran while callgrind was collecting: check "
                       "--instr-atstart and --toggle-collect, or open another part of the run.");
    else if (!reader->has_calls && reader->writer != XDEBUG)
        note_set(notes, NOTE_NO_ARCS, name, "%s has no calls, so there are no callers or totals.%s",
                 name,
                 reader->is_from_cachegrind ? " Record with `valgrind --tool=callgrind`." : "");
    if (reader->unnamed_sum > reader->sum / 100 || reader->position.omits_names)
        note_set(notes, NOTE_NO_SYMBOLS, name, "%s of the cost is in functions with no name. %s",
                 figure_share(reader->unnamed_sum, reader->sum).text,
                 reader->position.omits_names
                     ? "The file uses names that it never defines. Valgrind does that with "
                       "--mangle-names=no: record without it, or else copy the file again."
                     : "Build with -g, or install the debug symbols, and record again.")
            ->share = note_share(reader->unnamed_sum, reader->sum);
}

static void close_callgrind(void *state)
{
    struct callgrind *reader = state;
    position_free(&reader->position);
    sums_free(reader->sums);
    free(reader);
}

const struct format callgrind_format = {
    .name = "callgrind",
    .probe = probe,
    .open = open_callgrind,
    .step = step,
    .settle = settle,
    .close = close_callgrind,
};
