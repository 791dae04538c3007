/* heaptrack's files: lines of a letter and hexadecimal numbers. Each distinct size and trace is
 * defined once, as a kind of block. An allocation or a release then gives only that number. */
#include "base/system.h"
#include "load/heaptrack/traces.h"
#include "load/named_frames.h"
#include "model/blocks.h"

enum { FIRST_VERSION = 1, LAST_VERSION = 3 };
/* This release of heaptrack, a draft of 1.0, wrote the first version but did not say so. */
enum { UNVERSIONED_RELEASE = 0x10200 };

struct block_kind {
    uint64_t bytes, live;
    site_id site;
    bool is_cut;
};

struct heaptrack {
    struct profile *profile;
    struct lines lines;
    struct traces traces;
    struct heap_metrics metrics;
    struct block_tracker *tracker;
    thread_id thread;
    ARRAY(struct block_kind) kinds;

    uint64_t release, page_size, most_pages;
    uint64_t allocations, cut_allocations;
    bool in_command, was_attached, is_whole;
};

static bool take_versions(struct line line, uint64_t *release, uint64_t *version)
{
    if (!take_prefix(&line, "v ") || !take_field(&line, release))
        return false;
    if (!take_field(&line, version))
        *version = *release == UNVERSIONED_RELEASE ? FIRST_VERSION : 0;
    return !line.length;
}

/* A raw recording starts alike, but has modules where this has names. */
static enum probe probe(struct bytes head)
{
    bool has_versions = false;
    uint64_t release, version;
    struct line line;
    for (const bool is_text = starts_as_text(head); is_text && next_line(&head, &line);) {
        if (!has_versions)
            has_versions = take_versions(line, &release, &version) && version && release >= 0x10000;
        else if (take_prefix(&line, "m "))
            return PROBE_NO;
        else if (take_prefix(&line, "s "))
            return PROBE_YES;
    }
    return PROBE_NO;
}

static bool add_kind(struct heaptrack *file, struct line line)
{
    uint64_t bytes, trace;
    const bool is_sound = take_field(&line, &bytes) && take_field(&line, &trace) && !line.length &&
                          trace <= file->traces.list.count;
    if (!is_sound)
        bytes = trace = 0;
    const site_id site =
        tracker_site(file->tracker, file->thread, traces_stack(&file->traces, trace));
    ARRAY_PUSH(file->kinds, (struct block_kind){.bytes = bytes,
                                                .site = site,
                                                .is_cut = traces_is_cut(&file->traces, trace)});
    return is_sound;
}

static inline bool add_event(struct heaptrack *file, uint64_t number, bool is_release)
{
    if (number >= file->kinds.count)
        return false;
    struct block_kind *kind = &file->kinds.items[number];
    if (!is_release) {
        kind->live++;
        file->allocations++;
        file->cut_allocations += kind->is_cut;
        tracker_allocate(file->tracker, kind->site, kind->bytes, 1);
    } else if (kind->live) {
        kind->live--;
        tracker_release(file->tracker, kind->site, kind->bytes);
    } else {
        return false;
    }
    return true;
}

/* Nearly all of a large file is such lines, of about five bytes. */
static size_t take_events(void *state, struct bytes *text)
{
    enum { MOST_DIGITS = 8 };
    const char *start = (const char *)text->data, *end = start + text->size;
    size_t count = 0;
    for (; start < end && (*start == '+' || *start == '-') && start[1] == ' '; count++) {
        const char *const digits = start + 2, *at = digits;
        uint64_t number = 0;
        for (unsigned digit; (digit = hex_digit(*at)) < 16; at++)
            number = number << 4 | digit;
        if (*at != '\n' || at == digits || at - digits > MOST_DIGITS ||
            !add_event(state, number, *start == '-'))
            break;
        start = at + 1;
    }
    *text = (struct bytes){(const uint8_t *)start, (size_t)(end - start)};
    return count;
}

static bool read_event(struct heaptrack *file, struct line line, bool is_release)
{
    uint64_t number;
    return take_field(&line, &number) && !line.length && add_event(file, number, is_release);
}

static bool read_figure(struct heaptrack *file, char letter, struct line line)
{
    const uint64_t latest_time = INT64_MAX / 2 / MILLISECOND;
    uint64_t number;
    if (!take_field(&line, &number) || (letter == 'c' && number > latest_time))
        return false;
    if (letter == 'c')
        tracker_set_time(file->tracker, number * MILLISECOND);
    else if (letter == 'R')
        file->most_pages = MAXIMUM(file->most_pages, number);
    else
        file->page_size = number;
    return letter == 'I' || !line.length;
}

static void set_command(struct heaptrack *file, struct line line)
{
    skip_blanks(&line);
    origin_command(file->profile, profile_string_n(file->profile, line.text, line.length));
    const struct line program = take_word(&line);
    const char *path = profile_string_n(file->profile, program.text, program.length);
    file->profile->threads.items[file->thread].name =
        profile_string(file->profile, base_name(path));
    file->in_command = true;
}

/* A command's arguments may have line ends in them. The size of a page follows, then the program's
 * path. */
static bool ends_command(struct line line)
{
    uint64_t page_size, pages, length;
    if (take_prefix(&line, "I "))
        return take_field(&line, &page_size) && take_field(&line, &pages) && !line.length;
    if (!take_prefix(&line, "s "))
        return false;
    take_field(&line, &length);
    skip_blanks(&line);
    return take_prefix(&line, "/");
}

static bool is_readable(const struct heaptrack *file)
{
    return file->traces.version >= FIRST_VERSION && file->traces.version <= LAST_VERSION;
}

static bool read_entry(struct heaptrack *file, struct line line)
{
    const struct line rest = line_after(line, 1);
    if (rest.length && *rest.text != ' ')
        return false;
    switch (*line.text) {
    case '+':
    case '-':
        return read_event(file, rest, *line.text == '-');
    case 's':
        return traces_add_string(&file->traces, rest);
    case 'i':
        return traces_add_address(&file->traces, rest);
    case 't':
        return traces_add_trace(&file->traces, rest);
    case 'a':
        return add_kind(file, rest);
    case 'c':
    case 'R':
    case 'I':
        return read_figure(file, *line.text, rest);
    case 'X':
        if (file->traces.strings.count)
            return false;
        set_command(file, rest);
        return true;
    case 'A':
        file->was_attached = true;
        return true;
    default:
        return *line.text == 'S'; /* a pattern of leaks for heaptrack_print to leave out */
    }
}

static bool read_line(void *state, struct line line)
{
    struct heaptrack *file = state;
    if (!file->lines.in_data)
        return file->lines.in_data = take_versions(line, &file->release, &file->traces.version);
    file->in_command = file->in_command && !ends_command(line);
    if (file->in_command || !is_readable(file))
        return true;
    if (is_comment_or_empty(line)) {
        file->is_whole |= take_prefix(&line, "# ips:");
        return true;
    }
    /* A number that was cut short would pass for another. */
    return file->lines.unterminated || read_entry(file, line);
}

static void *open_heaptrack(struct load_context *context, struct input *input)
{
    struct profile *profile = context->profile;
    struct heaptrack *file = allocate(sizeof *file);
    *file = (struct heaptrack){.profile = profile,
                               .lines = {.input = input, .take_run = take_events},
                               .traces = {.profile = profile},
                               .metrics = profile_heap_metrics(profile),
                               .thread = profile_add_thread(profile, UNKNOWN_NUMBER, UNKNOWN_NUMBER,
                                                            NULL, input_name(input))};
    heap_metrics_fold_runtime(profile, file->metrics);
    file->tracker = tracker_new(profile, file->metrics);
    tracker_set_time(file->tracker, 0);
    return file;
}

static enum step step(void *state, struct error *error)
{
    struct heaptrack *file = state;
    const enum step result = lines_step(&file->lines, read_line, file);
    if (!is_readable(file) && (file->lines.in_data || result == STEP_DONE)) {
        fail(error,
             "%s: this heaptrack file has format version %s, and proftui reads versions %d to %d. "
             "Use the heaptrack_print of the heaptrack that wrote it.",
             input_name(file->lines.input), figure_exact(file->traces.version).text, FIRST_VERSION,
             LAST_VERSION);
        return STEP_FAILED;
    }
    return result == STEP_WAITING && file->is_whole ? STEP_DONE : result;
}

static void describe(const struct heaptrack *file)
{
    struct facts *facts = &file->profile->facts;
    fact_text(facts, "heaptrack", "version", "%u.%u.%u", (uint8_t)(file->release >> 16),
              (uint8_t)(file->release >> 8), (uint8_t)file->release);
    fact_id(facts, "heaptrack", "format_version", file->traces.version);
    if (file->most_pages && file->page_size)
        fact_amount(facts, "heaptrack", "peak_resident", file->most_pages * file->page_size,
                    UNIT_BYTES);
}

static void note_gaps(const struct heaptrack *file, enum settle reason)
{
    struct profile *profile = file->profile;
    const char *name = input_name(file->lines.input);
    lines_state_flaws(&file->lines, profile);
    if (!file->is_whole && reason != SETTLE_PROGRESS)
        origin_truncated(profile,
                         "%s ends before the run does. heap-bytes has what was held there, and "
                         "leaks are not known. Let heaptrack finish, or copy the file again.",
                         name);
    else
        origin_not_truncated(profile);
    if (file->cut_allocations)
        note_set(&profile->notes, NOTE_CUT_STACKS, name,
                 "%s of the stacks reach heaptrack's limit of %d frames. Their outer frames may be "
                 "missing.",
                 figure_share(file->cut_allocations, file->allocations).text, HEAPTRACK_DEEPEST)
            ->share = note_share(file->cut_allocations, file->allocations);
    note_unnamed_allocators(profile, file->metrics.allocated, file->thread, name);
    if (file->was_attached)
        note_set(&profile->notes, NOTE_UNSAMPLED, name,
                 "heaptrack attached to a running program, so older blocks are missing. What it "
                 "calls leaks was still held when it left. Start the program under heaptrack to "
                 "see all.");
    if (!file->allocations && file->is_whole)
        note_set(&profile->notes, NOTE_NO_DATA, name,
                 "%s has no allocations. heaptrack sees only calls of malloc and its kin, in a "
                 "program that is linked dynamically.",
                 name);
}

static void settle(void *state, enum settle reason)
{
    struct heaptrack *file = state;
    if (file->is_whole && file->allocations)
        tracker_leak_all(file->tracker);
    tracker_settle(file->tracker);
    describe(file);
    note_gaps(file, reason);
}

static void close_heaptrack(void *state)
{
    struct heaptrack *file = state;
    traces_free(&file->traces);
    tracker_free(file->tracker);
    ARRAY_FREE(file->kinds);
    free(file);
}

const struct format heaptrack_format = {
    .name = "heaptrack",
    .grows = true,
    .probe = probe,
    .open = open_heaptrack,
    .step = step,
    .settle = settle,
    .close = close_heaptrack,
};
