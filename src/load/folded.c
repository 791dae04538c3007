/* Folded stacks: "outer;inner;leaf COUNT", one stack a line. */
#include "base/text.h"
#include "load/scan.h"

struct path_step {
    size_t end; /* just past the semicolon after a frame */
    stack_id stack;
};

struct folded {
    struct profile *profile;
    struct lines lines;
    series_id series;
    ARRAY(frame_id) frame_of_name; /* by the name's id in the profile's pool, plus one */
    uint64_t cut_lines;
    /* Files are mostly sorted, so a line shares its outer frames with the one before. */
    struct text last_line;
    ARRAY(struct path_step) last_path;
};

/* Takes the count off the end, and leaves the stack. Some tools write "12.0"; fractions round. */
static bool split_count(struct line *line, uint64_t *count)
{
    struct line word = take_last_word(line);
    if (!take_decimal(&word, count))
        return false;
    if (word.length > 1 && take_prefix(&word, ".")) {
        *count += *word.text >= '5';
        while (word.length && is_digit(*word.text))
            word = line_after(word, 1);
    }
    drop_last_blanks(line);
    skip_blanks(line);
    return !word.length && line->length && !memchr(line->text, '\0', line->length) &&
           !memchr(line->text, '\r', line->length);
}

/* Above the data, "Samples taken: 120" or a row of numbers is not a stack of one frame. */
static bool is_tool_output(struct line stack)
{
    uint64_t number;
    struct line words = stack;
    return !memchr(stack.text, ';', stack.length) &&
           (strchr(":=,", stack.text[stack.length - 1]) || line_find(stack, ": ") ||
            line_find(stack, "== ") || is_decimal(take_word(&words), &number));
}

static enum probe probe(struct bytes head)
{
    size_t stacks = 0, nested = 0, others = 0;
    const bool more_follows = head.size == PROBE_SIZE;
    uint64_t count;
    for (struct line line; next_line(&head, &line);) {
        if (is_comment_or_empty(line))
            continue;
        const bool has_frames = memchr(line.text, ';', line.length);
        const bool is_cut = more_follows && !head.size;
        if (is_cut ? has_frames && !memchr(line.text, '\0', line.length) &&
                         !memchr(line.text, '\r', line.length)
                   : split_count(&line, &count) && (stacks || !is_tool_output(line))) {
            stacks++;
            nested += has_frames;
        } else {
            others += !is_cut;
        }
    }
    /* Prose has lines that end in a number too, so demand more of a file with no semicolons. */
    const bool fits = nested ? nested * 8 > others : stacks > others * 4;
    return fits ? PROBE_MAYBE : PROBE_NO;
}

static void *open_folded(struct load_context *context, struct input *input)
{
    struct profile *profile = context->profile;
    const metric_id metric =
        profile_metric(profile, (struct metric){.name = "samples", .tally = TALLY_VALUES});
    const thread_id thread =
        profile_add_thread(profile, UNKNOWN_NUMBER, UNKNOWN_NUMBER, NULL, input_name(input));
    struct folded *folded = allocate(sizeof *folded);
    *folded = (struct folded){.profile = profile,
                              .lines = {.input = input},
                              .series = profile_series(profile, metric, thread)};
    return folded;
}

static frame_id frame_named(struct folded *folded, const char *name, size_t length)
{
    struct profile *profile = folded->profile;
    const uint32_t id = pool_id(&profile->strings, name, length);
    ARRAY_EXTEND(folded->frame_of_name, (size_t)id + 1);
    frame_id *frame = &folded->frame_of_name.items[id];
    if (!*frame)
        *frame = 1 + profile_named_frame(profile, NO_MODULE,
                                         length ? profile->strings.entries.items[id].text
                                                : UNKNOWN_NAME);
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
    while (step.end < line.length) {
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

static bool read_line(void *state, struct line line)
{
    struct folded *folded = state;
    uint64_t count;
    if (is_comment_or_empty(line))
        return true;
    if (!split_count(&line, &count) || (!folded->lines.in_data && is_tool_output(line)))
        return false;
    folded->lines.in_data = true;

    struct stacks *stacks = &folded->profile->stacks;
    stack_id stack = STACK_ROOT;
    if (cut_to_limit(&line)) {
        stack = stacks_intern(stacks, stack,
                              profile_named_frame(folded->profile, NO_MODULE, TRUNCATED_NAME));
        folded->cut_lines++;
    }
    stack = stack_below(folded, stack, line);
    samples_add(&folded->profile->samples, folded->series, stack, NO_TIME, count, 0);
    return true;
}

static enum step step(void *state, struct error *error)
{
    (void)error;
    struct folded *folded = state;
    return lines_step(&folded->lines, read_line, folded);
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
                 TRUNCATED_NAME);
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
