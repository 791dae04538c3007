/* Folded stacks: "outer;inner;leaf COUNT", one stack a line. */
#include "base/text.h"
#include "load/folded/dialect.h"
#include "load/scan.h"
#include "load/script_frames.h"
#include "symbols/names.h"

struct path_step {
    size_t end; /* just past the semicolon after a frame */
    stack_id stack;
};

struct folded {
    struct profile *profile;
    struct lines lines;
    bool reads_base, has_stacks;
    struct folded_dialect dialect;
    series_id series;        /* NO_ID until the dialect is known */
    uint64_t total, carried; /* the latter from fractions that the file's start did not foretell */
    ARRAY(frame_id) frame_of_name; /* by the name's id in the profile's pool, plus one */
    uint64_t cut_lines, cut_total;
    /* Files are mostly sorted, so a line shares its outer frames with the one before. */
    struct text last_line;
    ARRAY(struct path_step) last_path;
};

static enum probe probe(struct bytes head)
{
    return folded_dialect_of(head).is_folded ? PROBE_MAYBE : PROBE_NO;
}

static void *open_folded(struct load_context *context, struct input *input)
{
    struct folded *folded = allocate(sizeof *folded);
    *folded = (struct folded){.profile = context->profile,
                              .lines = {.input = input},
                              .reads_base = context->options.is_base,
                              .series = NO_ID,
                              .carried = FRACTIONAL_ONE / 2};
    return folded;
}

static enum step start(struct folded *folded)
{
    struct profile *profile = folded->profile;
    struct input *input = folded->lines.input;
    const struct bytes head = input_peek(input, PROBE_SIZE);
    if (head.size < PROBE_SIZE && !input_ended(input))
        return STEP_WAITING;
    folded->dialect = folded_dialect_of(head);
    const metric_id metric = profile_metric(
        profile,
        folded->dialect.has_fractions
            ? (struct metric){.name = "weight", .unit = UNIT_FRACTIONAL}
            : (struct metric){.name = "samples", .measure = MEASURE_CPU, .tally = TALLY_VALUES});
    folded->series = profile_series(
        profile, metric,
        profile_add_thread(profile, UNKNOWN_NUMBER, UNKNOWN_NUMBER, NULL, input_name(input)));
    const bool can_be_reread = S_ISREG(input_status(input)->st_mode) &&
                               strcmp(input_name(input), STANDARD_INPUT_NAME) != 0;
    profile_origin(profile)->holds_base = folded->dialect.has_two_counts && can_be_reread;
    if (folded->dialect.has_two_counts && !can_be_reread && !folded->reads_base)
        note_set(&profile->notes, NOTE_UNSAMPLED, input_name(input),
                 "Only the second of each line's two counts is shown. To compare them, save %s "
                 "as a file, and open that.",
                 input_name(input))
            ->metric = metric;
    return STEP_MORE;
}

/* Names stay as they are, but for a place at their end, and Rust's that are half decoded. */
static frame_id new_frame(struct profile *profile, const char *name)
{
    char *decoded = strstr(name, "$LT$") || strstr(name, "$u7b$") ? readable_name(name) : NULL;
    const frame_id frame = frame_of_placed_name(profile, NO_MODULE,
                                                decoded ? decoded
                                                : *name ? name
                                                        : UNKNOWN_NAME);
    free(decoded);
    return frame;
}

static frame_id frame_named(struct folded *folded, const char *name, size_t length)
{
    struct profile *profile = folded->profile;
    const uint32_t id = pool_id(&profile->strings, name, length);
    ARRAY_EXTEND(folded->frame_of_name, (size_t)id + 1);
    frame_id *frame = &folded->frame_of_name.items[id];
    if (!*frame)
        *frame = 1 + new_frame(profile, profile->strings.entries.items[id].text);
    return *frame - 1;
}

/* Drops the outer frames of a stack that is past the limit. */
static bool cut_to_limit(struct line *line)
{
    size_t depth = 1;
    for (size_t at = line->length > DEEPEST_STACK ? line->length : 0; at; at--)
        if (line->text[at - 1] == ';' && ++depth > DEEPEST_STACK) {
            *line = (struct line){line->text + at, line->length - at};
            return true;
        }
    return false;
}

/* Leaves in `last_path` the frames that this line starts with too. */
static void keep_shared_frames(struct folded *folded, struct line line)
{
    size_t shared = 0;
    for (size_t most = folded->last_path.count; shared < most;) {
        const size_t middle = shared + (most - shared) / 2;
        const size_t end = folded->last_path.items[middle].end;
        if (end <= line.length && memcmp(line.text, folded->last_line.data, end) == 0)
            shared = middle + 1;
        else
            most = middle;
    }
    folded->last_path.count = shared;
    text_clear(&folded->last_line);
    text_add_n(&folded->last_line, line.text, line.length);
}

static stack_id stack_below(struct folded *folded, stack_id root, struct line line)
{
    if (root != STACK_ROOT)
        folded->last_path.count = 0;
    keep_shared_frames(folded, line);
    struct path_step step =
        folded->last_path.count ? ARRAY_LAST(folded->last_path) : (struct path_step){0, root};
    while (step.end < line.length || step.stack == STACK_ROOT) {
        const struct line rest = line_after(line, step.end);
        const char *separator = memchr(rest.text, ';', rest.length);
        const size_t length = separator ? (size_t)(separator - rest.text) : rest.length;
        step.stack = stacks_intern(&folded->profile->stacks, step.stack,
                                   frame_named(folded, rest.text, length));
        step.end += length + 1;
        if (separator && root == STACK_ROOT)
            ARRAY_PUSH(folded->last_path, step);
    }
    return step.stack;
}

/* Leaves the stack, which is empty for a sample in which the profiler saw no frame. */
static bool take_value(struct folded *folded, struct line *line, uint64_t *value)
{
    struct folded_count count, before;
    if (!take_folded_count(line, &count) ||
        (folded->dialect.has_two_counts && !take_folded_count(line, &before)))
        return false;
    drop_last_blanks(line);
    skip_blanks(line);
    if (!folded->lines.in_data && is_tool_output(*line))
        return false;
    if (folded->dialect.has_two_counts && folded->reads_base)
        count = before;
    if (folded->dialect.has_fractions) {
        *value = count.whole * FRACTIONAL_ONE + count.fraction;
        return count.whole < UINT64_MAX / FRACTIONAL_ONE;
    }
    folded->carried += count.fraction;
    *value = count.whole + folded->carried / FRACTIONAL_ONE;
    folded->carried %= FRACTIONAL_ONE;
    return true;
}

static bool read_line(void *state, struct line line)
{
    struct folded *folded = state;
    uint64_t value;
    if (is_comment_or_empty(line))
        return true;
    /* A stack whose count cannot be read is damage even on the first line. */
    if (!folded->lines.in_data && is_digit(line.text[line.length - 1]) && line_find(line, ";") &&
        !line_find(line, "; "))
        folded->lines.in_data = true;
    if (!take_value(folded, &line, &value) || value > UINT64_MAX - 1 - folded->total)
        return false;
    folded->lines.in_data = true;
    folded->has_stacks = true;
    folded->total += value;

    struct stacks *stacks = &folded->profile->stacks;
    stack_id stack = STACK_ROOT;
    if (cut_to_limit(&line)) {
        stack = stacks_intern(stacks, stack,
                              profile_named_frame(folded->profile, NO_MODULE, TRUNCATED_NAME));
        folded->cut_lines++;
        folded->cut_total += value;
    }
    stack = stack_below(folded, stack, line);
    samples_add(&folded->profile->samples, folded->series, stack, NO_TIME, value, 0);
    return true;
}

static enum step step(void *state, struct error *error)
{
    struct folded *folded = state;
    if (folded->series == NO_ID)
        return start(folded);
    const enum step result = lines_step(&folded->lines, read_line, folded);
    if (result != STEP_DONE || folded->has_stacks || input_fault(folded->lines.input))
        return result;
    /* One very long line looked like a stack, but it had no count. */
    fail(error,
         "%s: not a profile that proftui knows. It starts like folded stacks, but no line ends in "
         "a count. Open the file that it was made from.",
         input_name(folded->lines.input));
    return STEP_FAILED;
}

static void settle(void *state, enum settle reason)
{
    (void)reason;
    const struct folded *folded = state;
    struct notes *notes = &folded->profile->notes;
    lines_state_flaws(&folded->lines, folded->profile);
    if (folded->cut_lines)
        note_set(notes, NOTE_CUT_STACKS, input_name(folded->lines.input),
                 "%s stack%s had more than %d frames. Their innermost are kept, below %s.",
                 figure_exact(folded->cut_lines).text, plural(folded->cut_lines), DEEPEST_STACK,
                 TRUNCATED_NAME)
            ->share = note_share(folded->cut_total, folded->total);
}

static void close_folded(void *state)
{
    struct folded *folded = state;
    ARRAY_FREE(folded->frame_of_name);
    ARRAY_FREE(folded->last_path);
    text_free(&folded->last_line);
    free(folded);
}

const struct format folded_format = {
    .name = "folded",
    .probe = probe,
    .open = open_folded,
    .step = step,
    .settle = settle,
    .close = close_folded,
};
