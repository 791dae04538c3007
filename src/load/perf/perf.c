/* perf.data: a file, a stream from a pipe, or the folder that `perf record --threads` makes. */
#include <errno.h>
#include <unistd.h>

#include "base/system.h"
#include "load/perf/header.h"
#include "load/perf/stream.h"

enum {
    STEP_SIZE = 512 * 1024,
    /* What a turn of the stream that gives no record counts for. */
    BUSY_SIZE = 64 * 1024,
    /* A folder's files are read in turns of this much, the one that is furthest behind first. */
    TURN_SIZE = 64 * 1024,
    MOST_FILES = 4096,
    /* To reach the features of a compressed file is to unpack all of it. */
    FURTHEST_EARLY_FEATURES = 16 << 20,
    /* How far belongs_to looks for the mappings of a recording with no table of build ids. */
    STEPS_TO_MATCH = 4,
};

enum phase { AT_EVENTS, AT_RECORDS, AT_FEATURES };

struct record_source {
    struct perf_stream stream;
    uint64_t latest; /* time */
    bool dry, ended;
};

struct perf_file {
    struct load_context *context;
    struct input *input;
    enum phase phase;
    struct perf_header header;
    struct perf_decoder *decoder;        /* NULL until the header is read */
    ARRAY(struct record_source) sources; /* the input's own, then the other files of a folder */
    int folder_failure;                  /* why the next of those could not be opened, or 0 */
    enum part_state features;
};

static enum probe probe(struct bytes head)
{
    return perf_has_magic(head) ? PROBE_YES : PROBE_NO;
}

static void *open_perf(struct load_context *context, struct input *input)
{
    struct perf_file *file = allocate(sizeof *file);
    *file = (struct perf_file){.context = context, .input = input, .features = PART_SHORT};
    return file;
}

static void close_perf(void *state)
{
    struct perf_file *file = state;
    ARRAY_EACH (source, file->sources) {
        perf_stream_free(&source->stream);
        if (source->stream.input != file->input)
            input_close(source->stream.input);
    }
    ARRAY_FREE(file->sources);
    perf_decoder_free(file->decoder);
    free(file);
}

/* ---- Before the records ---- */

static bool is_regular(const struct perf_file *file)
{
    return S_ISREG(input_status(file->input)->st_mode);
}

static enum step refuse_header(const struct perf_file *file, enum part_state state,
                               struct error *error)
{
    if (state == PART_DAMAGED)
        fail(error, "%s: the header of this perf recording is damaged. Copy or record it again.",
             input_name(file->input));
    else
        fail(error,
             "%s: this perf recording ends inside its header. Copy it again, or check that perf "
             "could start and had room on the disk.",
             input_name(file->input));
    return STEP_FAILED;
}

static enum step read_header(struct perf_file *file, struct error *error)
{
    const struct stat *status = input_status(file->input);
    const struct bytes head = input_peek(file->input, FILE_HEADER_SIZE);
    if (perf_is_version_1(head)) {
        fail(error,
             "%s: this is version 1 of perf.data, which only early perfs wrote. Record it with a "
             "newer one, or open the output of the old one's `perf script`.",
             input_name(file->input));
        return STEP_FAILED;
    }
    const enum part_state state = perf_header_parse(head, &file->header);
    if (state == PART_SHORT && !input_ended(file->input))
        return STEP_WAITING;
    if (state != PART_READ)
        return refuse_header(file, state, error);
    const struct native_source source = {.name = input_name(file->input),
                                         .owner = is_regular(file) ? status->st_uid : geteuid()};
    file->decoder = perf_decoder_new(file->context, source, file->header.order, error);
    return file->decoder ? STEP_MORE : STEP_FAILED;
}

static void add_source(struct perf_file *file, struct input *input)
{
    ARRAY_PUSH(file->sources,
               (struct record_source){
                   .stream = {.input = input, .order = file->header.order, .end = UNKNOWN_END}});
}

static void add_folder_sources(struct perf_file *file)
{
    char *folder = folder_of(input_name(file->input));
    for (int fd = 0; fd >= 0;) {
        char *path = format_string("%s/data.%zu", folder, file->sources.count - 1);
        errno = EMFILE;
        fd = file->sources.count <= MOST_FILES ? open_regular(path, NULL) : -1;
        file->folder_failure = fd < 0 && errno != ENOENT ? errno : 0;
        if (fd >= 0)
            add_source(file, input_from_fd(fd, path));
        free(path);
    }
    free(folder);
}

static bool has_stack_copies(const struct perf_decoder *decoder)
{
    ARRAY_EACH (event, decoder->events.list)
        if (event->sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    return false;
}

/* Names can be mended when the build ids come late, but a stack unwound by the wrong rules cannot.
 */
static void learn_end(struct perf_file *file)
{
    struct perf_stream *stream = &file->sources.items[0].stream;
    stream->unfinished = !file->header.is_piped && !file->header.data.size;
    if (!file->header.data.size)
        return;
    stream->end = file->header.data.offset + file->header.data.size;
    const bool is_near = stream->end <= (uint64_t)input_status(file->input)->st_size ||
                         stream->end <= FURTHEST_EARLY_FEATURES;
    if (is_regular(file) && (is_near || has_stack_copies(file->decoder)))
        file->features = perf_read_features(file->input, &file->header, file->decoder);
}

/* Reads to the end of what has come, which is the only way to learn that no more will. */
static bool has_ended(struct perf_file *file)
{
    const size_t shown = input_peek(file->input, 0).size;
    return input_peek(file->input, shown + 1).size == shown && input_ended(file->input);
}

static enum step read_events(struct perf_file *file, struct error *error)
{
    const bool ended = has_ended(file);
    const enum part_state state = file->header.is_piped
                                      ? PART_READ
                                      : perf_read_events(file->input, &file->header, file->decoder);
    if (state == PART_SHORT && !ended &&
        input_peek(file->input, FURTHEST_EARLY_FEATURES).size < FURTHEST_EARLY_FEATURES)
        return input_ended(file->input) ? STEP_MORE : STEP_WAITING;
    if (state != PART_READ)
        return refuse_header(file, state, error);
    file->decoder->counts_only = perf_header_has(&file->header, FEATURE_STAT);
    add_source(file, file->input);
    file->sources.items[0].stream.to_skip = file->header.data.offset;
    learn_end(file);
    input_read_ahead(file->input, NULL);
    file->phase = AT_RECORDS;
    return STEP_MORE;
}

/* ---- The records ---- */

/* perf writes the header again once the features are in place. */
static bool has_just_finished(struct perf_file *file)
{
    uint8_t head[FILE_HEADER_SIZE];
    struct perf_header header;
    if (!file->sources.items[0].stream.unfinished)
        return false;
    const size_t size = input_read_at(file->input, 0, head, sizeof head);
    if (perf_header_parse((struct bytes){head, size}, &header) != PART_READ || !header.data.size)
        return false;
    file->header = header;
    learn_end(file);
    return true;
}

/* To hold a chunk for only a few of its records would waste memory, so those are copied. */
static struct chunk *chunk_to_hold(const struct perf_file *file)
{
    const bool are_all_queued = file->sources.count == 1 && !file->sources.items[0].stream.zstd &&
                                !file->decoder->has_trace;
    return are_all_queued ? input_chunk(file->input) : NULL;
}

/* Returns how much work that was, in bytes. */
static size_t read_turn(struct perf_file *file, struct record_source *source)
{
    struct perf_queue *queue = &file->decoder->queue;
    const bool is_own = source == file->sources.items;
    size_t done = 0;
    while (done < TURN_SIZE && !perf_queue_has_released(queue) && !source->dry && !source->ended) {
        struct perf_record record;
        const enum perf_stream_state state = perf_stream_next(&source->stream, &record);
        if (state == STREAM_RECORD) {
            const uint64_t time = perf_decoder_feed(file->decoder, &record, chunk_to_hold(file));
            source->latest = time ? time : source->latest;
            done += record.body.size;
        } else if ((is_own && has_just_finished(file)) || state == STREAM_BUSY) {
            done += BUSY_SIZE;
        } else {
            source->dry = state == STREAM_DRY;
            source->ended = state == STREAM_ENDED;
        }
    }
    return done;
}

static struct record_source *furthest_behind(struct perf_file *file)
{
    struct record_source *chosen = NULL;
    ARRAY_EACH (source, file->sources)
        if (!source->dry && !source->ended && (!chosen || source->latest < chosen->latest))
            chosen = source;
    return chosen;
}

static enum step wait_for_records(struct perf_file *file)
{
    bool any_dry = false;
    ARRAY_EACH (source, file->sources) {
        any_dry |= source->dry;
        source->dry = false;
    }
    if (!any_dry) {
        perf_queue_release(&file->decoder->queue, UINT64_MAX);
        file->phase = AT_FEATURES;
        return STEP_MORE;
    }
    /* The other files of a folder have yet to be told that the first has ended. */
    if (file->sources.items[0].ended)
        return STEP_MORE;
    /* A folder has no marks between rounds, but to have caught up with every file is as good. */
    if (file->sources.count > 1)
        perf_queue_end_round(&file->decoder->queue);
    return perf_queue_has_released(&file->decoder->queue) ? STEP_MORE : STEP_WAITING;
}

/* A folder's other files grow for as long as its first is followed and unfinished. */
static void keep_up_with_folder(struct perf_file *file)
{
    if (file->sources.count == 1 || file->sources.items[0].stream.unfinished)
        add_folder_sources(file);
    for (size_t i = 1; i < file->sources.count; i++)
        input_follow(file->sources.items[i].stream.input, !file->sources.items[0].ended);
}

static enum step read_records(struct perf_file *file)
{
    if (perf_header_has(&file->header, FEATURE_FOLDER) && is_regular(file))
        keep_up_with_folder(file);
    for (size_t done = 0; done < STEP_SIZE;) {
        if (perf_queue_has_released(&file->decoder->queue))
            return STEP_MORE;
        struct record_source *source = furthest_behind(file);
        if (!source)
            return wait_for_records(file);
        done += read_turn(file, source);
    }
    return STEP_MORE;
}

/* ---- After the records ---- */

static enum step read_features(struct perf_file *file, struct error *error)
{
    if (file->header.data.size && file->features == PART_SHORT) {
        /* Features in a file are read in place, so its stream is free to run on to the end. */
        for (size_t shown; is_regular(file) && (shown = input_peek(file->input, 1).size);)
            input_skip(file->input, shown);
        const bool ended = has_ended(file);
        file->features = perf_read_features(file->input, &file->header, file->decoder);
        if (file->features == PART_SHORT && !ended)
            return input_ended(file->input) ? STEP_MORE : STEP_WAITING;
    }
    native_rename(file->decoder->native);
    return images_check_given(&file->decoder->native->images, error) ? STEP_DONE : STEP_FAILED;
}

static enum step step(void *state, struct error *error)
{
    struct perf_file *file = state;
    if (!file->decoder)
        return read_header(file, error);
    if (perf_decoder_apply(file->decoder, STEP_SIZE))
        return STEP_MORE;
    switch (file->phase) {
    case AT_EVENTS:
        return read_events(file, error);
    case AT_RECORDS:
        return read_records(file);
    default:
        return read_features(file, error);
    }
}

/* ---- Notes ---- */

static void note_damage(const struct perf_file *file)
{
    struct text text = {0};
    const char *name = input_name(file->input);
    const uint64_t bad = file->decoder->bad_records;
    ARRAY_EACH (source, file->sources)
        if (source->stream.damaged_bytes)
            text_format(&text, "%s of %s could not be read, from byte %s on. ",
                        figure_bytes(source->stream.damaged_bytes).text,
                        base_name(input_name(source->stream.input)),
                        figure_exact(source->stream.first_damage).text);
    if (bad)
        text_format(&text, "%s record%s of %s made no sense. ", figure_exact(bad).text, plural(bad),
                    base_name(name));
    if (file->features == PART_DAMAGED)
        text_format(&text, "The event names or build ids at the end of %s are damaged. ",
                    base_name(name));
    if (text.length)
        origin_damaged(file->context->profile, "%sThe rest is shown. %s", text.data,
                       file->header.is_piped ? "Keep other output out of perf's stream: no 2>&1."
                                             : "Copy or record it again.");
    text_free(&text);
}

static void note_truncation(const struct perf_file *file)
{
    struct profile *profile = file->context->profile;
    const char *name = input_name(file->input);
    const struct perf_stream *own = &file->sources.items[0].stream;
    const uint64_t offset = input_offset(file->input);
    const struct record_source *cut = NULL;
    ARRAY_EACH (source, file->sources)
        if (!cut && perf_stream_is_cut(&source->stream))
            cut = source;
    if (file->folder_failure)
        origin_truncated(
            profile,
            "data.%zu and the files after it are left out: %s. Check that you may read them, "
            "and that `ulimit -n` allows for them all.",
            file->sources.count - 1, strerror(file->folder_failure));
    else if (own->unfinished)
        origin_truncated(
            profile,
            "perf has not finished %s: it was killed, or is still running. Every complete "
            "record is shown, but the last moments may be missing. Stop perf with Ctrl-C or "
            "SIGTERM.",
            base_name(name));
    else if (own->end != UNKNOWN_END && offset < own->end)
        origin_truncated(
            profile,
            "%s is cut short: %s of its records are missing. Every complete one is shown. Copy "
            "it again.",
            base_name(name),
            figure_share(MINIMUM(own->end - offset, file->header.data.size), file->header.data.size)
                .text);
    else if (cut)
        origin_truncated(
            profile,
            "%s ends in the middle of a record. Every complete one is shown. Copy it again, "
            "or let perf finish.",
            base_name(input_name(cut->stream.input)));
    else if (!file->header.is_piped && file->features == PART_SHORT)
        origin_truncated(
            profile,
            "%s is cut short after its samples, which are all shown. Event names and build "
            "ids may be missing. Copy it again.",
            base_name(name));
    else if (perf_header_has(&file->header, FEATURE_FOLDER) && file->sources.count == 1)
        origin_truncated(
            profile,
            "%s is one file of a recording made with --threads. The samples are in data.0 and "
            "the others beside it: open the whole folder.",
            base_name(name));
}

static void settle(void *state, enum settle reason)
{
    struct perf_file *file = state;
    if (!file->sources.count)
        return;
    struct stat status;
    if (is_regular(file) && fstat(input_fd(file->input), &status) == 0)
        file->decoder->native->images.source.modified = modified_time(&status);
    perf_decoder_settle(file->decoder, reason);
    note_damage(file);
    origin_not_truncated(file->context->profile);
    if (reason != SETTLE_PROGRESS)
        note_truncation(file);
}

/* ---- Choosing among files ---- */

static bool belongs_to(struct input *input, struct binary *executable)
{
    struct load_context *context = load_context_new((struct load_options){0});
    struct perf_file *file = open_perf(context, input);
    struct error ignored;
    for (size_t steps = 0; steps < STEPS_TO_MATCH; steps += file->phase >= AT_RECORDS)
        if (step(file, &ignored) != STEP_MORE)
            break;
    if (file->sources.count)
        perf_decoder_settle(file->decoder, SETTLE_ENDED);
    const bool belongs =
        file->decoder && images_include(&file->decoder->native->images, executable);
    close_perf(file);
    load_context_free(context);
    return belongs;
}

static char *entry_of_folder(const char *folder)
{
    uint8_t head[FILE_HEADER_SIZE];
    char *path = format_string("%s%sdata", folder, ends_with(folder, "/") ? "" : "/");
    const int fd = open_regular(path, NULL);
    const bool fits = fd >= 0 && read(fd, head, sizeof head) == sizeof head &&
                      perf_has_magic((struct bytes){head, sizeof head});
    if (fd >= 0)
        close(fd);
    if (fits)
        return path;
    free(path);
    return NULL;
}

const struct format perf_format = {
    .name = "perf",
    .grows = true,
    .judges_executable = true,
    .probe = probe,
    .open = open_perf,
    .step = step,
    .settle = settle,
    .close = close_perf,
    .belongs_to = belongs_to,
    .entry_of_folder = entry_of_folder,
};
