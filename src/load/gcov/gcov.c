/* gcov's JSON, and .gcda files, which gcov turns into it. Counts of calls and lines, no times.
 * Branch counts are not read. */
#include <errno.h>
#include <unistd.h>

#include "base/system.h"
#include "load/gcov/counts.h"
#include "load/scan.h"

enum { MOST_GCOV_OUTPUT = 1 << 30 };

extern const struct format gcov_format;

struct gcov {
    struct load_context *context;
    struct input *input;
    struct json_stream *json;
    struct gcov_document document;
    struct gcov_tally tally;
};

/* The magic and the version are letters, but zeros come soon after them. */
static bool is_gcda(struct bytes head)
{
    return (bytes_start_with(head, "adcg") || bytes_start_with(head, "gcda")) &&
           memchr(head.data, '\0', MINIMUM(head.size, 32));
}

/* The order of the keys differs between versions. */
static enum probe probe(struct bytes head)
{
    if (is_gcda(head))
        return PROBE_YES;
    if (!starts_as_text(head))
        return PROBE_NO;
    bool in_json = false;
    for (struct line line; next_line(&head, &line);) {
        skip_blanks(&line);
        in_json |= take_prefix(&line, "{");
        if (in_json &&
            (line_find(line, "\"gcc_version\":") || line_find(line, "\"unexecuted_block\":") ||
             line_find(line, "\"blocks_executed\":")))
            return PROBE_YES;
    }
    return PROBE_NO;
}

static void *open_gcov(struct load_context *context, struct input *input)
{
    void **namesakes = load_shared(context, &gcov_format);
    if (!*namesakes)
        *namesakes = allocate_zeroed(1, sizeof(struct namesakes));
    struct gcov *gcov = allocate(sizeof *gcov);
    *gcov = (struct gcov){
        .context = context,
        .input = input,
        .json = json_stream_new(&gcov_schema, &gcov->document),
        .document = {.profile = context->profile, .tally = &gcov->tally, .namesakes = *namesakes}};
    return gcov;
}

/* gcov opens both files by name, so neither may be a pipe. */
static bool check_pair(const char *path, const struct input *input, struct error *error)
{
    if (!ends_with(path, ".gcda") || !S_ISREG(input_status(input)->st_mode))
        return fail(error,
                    "%s: gcov reads its data only from a plain file named NAME.gcda, beside "
                    "NAME.gcno. Open that file, or the output of `gcov --json-format`.",
                    path);
    char *notes = format_string("%.*s.gcno", (int)(strlen(path) - strlen(".gcda")), path);
    const int fd = open_regular(notes, NULL);
    if (fd < 0)
        fail(error, "%s: cannot read %s (%s). The compiler wrote it: copy it here from the build.",
             path, notes, strerror(errno));
    else
        close(fd);
    free(notes);
    return fd >= 0;
}

static bool read_gcda(struct gcov *gcov, struct error *error)
{
    const char *path = input_name(gcov->input);
    if (!check_pair(path, gcov->input, error))
        return false;
    /* A leading "-" would be an option, and "@" a file of options. */
    char *operand = format_string("%s%s", *path == '/' ? "" : "./", path);
    struct text output = {0}, messages = {0};
    const int status =
        run_program((const char *[]){"gcov", "--json-format", "--stdout", operand, NULL},
                    MOST_GCOV_OUTPUT, &output, &messages);
    const char *cause = status < 0 ? strerror(errno) : text_string(&messages);
    const int cause_length = (int)strcspn(cause, "\n");
    if (status == 0 && output.length)
        json_read(gcov->json, (struct bytes){(const uint8_t *)output.data, output.length});
    /* gcov warns of a wrong version or a damaged file, and then prints what it has, or zeros. */
    const bool done = gcov->tally.documents && (gcov->tally.calls || !cause_length);
    if (status < 0)
        fail(error,
             "%s: could not run gcov (%s). Install gcc, or open the output of `gcov "
             "--json-format` from the machine that built it.",
             path, cause);
    else if (!done)
        fail(error,
             "%s: gcov could not read it (%.*s). Run the program again after each build; for "
             "another GCC, open the output of its own `gcov --json-format`.",
             path, cause_length, cause);
    else if (cause_length)
        origin_damaged(
            gcov->context->profile,
            "%s: some counts may be wrong. gcov said \"%.*s\". Rebuild, and run it again.", path,
            cause_length, cause);
    text_free(&output);
    text_free(&messages);
    free(operand);
    return done;
}

static bool explain_emptiness(const struct gcov *gcov, struct error *error)
{
    const char *name = input_name(gcov->input);
    return fail(error,
                "%s: gcov's JSON %s. Run `gcov --json-format` again, or open the .gcda file.", name,
                json_flaws(gcov->json)->is_cut ? "ends early" : "is damaged");
}

static void add_metric(const struct gcov *gcov)
{
    struct profile *profile = gcov->context->profile;
    const char *name = input_name(gcov->input);
    const metric_id calls = profile_metric(
        profile, (struct metric){
                     .name = "calls", .shape = SHAPE_ARCS, .measure = MEASURE_CALLS, .order = 1});
    profile->metrics.items[calls].is_approximate |= gcov->tally.negative || gcov->tally.is_rounded;
    if (gcov->tally.negative)
        note_set(
            &profile->notes, NOTE_RACY_COUNTS, gcov_format.name,
            "Threads shared gcov's counters, so any count may be wrong. In %s, %s came out "
            "negative and are left out. Compile with -fprofile-update=atomic, delete the .gcda "
            "files, and run it again.",
            name, figure_exact(gcov->tally.negative).text)
            ->share = 0.6;
    if (gcov->tally.is_rounded)
        note_set(
            &profile->notes, NOTE_ESTIMATED, gcov_format.name,
            "Counts of a million or more are rounded to six digits. gcov 9 writes them so: for "
            "exact counts, use a later GCC.");
}

static enum step step(void *state, struct error *error)
{
    struct gcov *gcov = state;
    struct input *input = gcov->input;
    if (!input_offset(input) && is_gcda(input_peek(input, PROBE_SIZE))) {
        if (!read_gcda(gcov, error))
            return STEP_FAILED;
    } else {
        const enum step result = json_step(gcov->json, input);
        if (result != STEP_DONE)
            return result;
        const struct json_flaws *flaws = json_flaws(gcov->json);
        const bool is_flawed = gcov->tally.unreadable || flaws->is_cut || flaws->damage_count;
        if ((!gcov->tally.documents || (is_flawed && !gcov->tally.functions)) &&
            !explain_emptiness(gcov, error))
            return STEP_FAILED;
    }
    add_metric(gcov);
    return STEP_DONE;
}

static void settle(void *state, enum settle reason)
{
    const struct gcov *gcov = state;
    struct profile *profile = gcov->context->profile;
    struct notes *notes = &profile->notes;
    const char *name = input_name(gcov->input);
    if (reason != SETTLE_ENDED)
        return;
    if (gcov->tally.unreadable)
        origin_damaged(profile,
                       "%s: %s record%s could not be read. Run `gcov --json-format` again.", name,
                       figure_exact(gcov->tally.unreadable).text, plural(gcov->tally.unreadable));
    json_state_damage(gcov->json, profile, name);
    if (json_flaws(gcov->json)->is_cut)
        origin_truncated(
            profile,
            "%s ends in the middle of a JSON document. Its complete records are shown. Run `gcov "
            "--json-format` again.",
            name);
    /* An object file whose code never ran is no news, so these notes are about all the inputs. */
    bool has_calls = false, has_callers = profile->arcs.arcs.count || profile->samples.rows.count;
    for (size_t i = 0; !has_calls && i < profile->functions.count; i++)
        has_calls = profile->functions.items[i].counted_calls;
    note_withdraw(notes, NOTE_NO_DATA, gcov_format.name);
    if (!has_calls && !has_callers)
        note_set(notes, NOTE_NO_DATA, gcov_format.name,
                 "%s: every count is zero. Run the program, let it exit normally, and run gcov "
                 "after that.",
                 name);
    else if (!has_callers)
        note_set(notes, NOTE_NO_ARCS, gcov_format.name,
                 "gcov counts calls and lines, but has no callers and no times. Build with -pg as "
                 "well, and open gmon.out together with it.");
}

static void close_gcov(void *state)
{
    struct gcov *gcov = state;
    gcov_document_clear(&gcov->document);
    json_stream_free(gcov->json);
    free(gcov);
}

static void free_shared(void *state)
{
    namesakes_free(state);
    free(state);
}

const struct format gcov_format = {
    .name = "gcov",
    .loads_last = true,
    .probe = probe,
    .open = open_gcov,
    .step = step,
    .settle = settle,
    .close = close_gcov,
    .free_shared = free_shared,
};
