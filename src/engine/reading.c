#include "engine/reading.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "engine/run_grouping.h"
#include "load/formats.h"
#include "model/repeats.h"
#include "symbols/fetcher.h"

#define STALL_TIME (200 * MILLISECOND)
/* How long a file counts as live after it grew, when we cannot see its writer: perf writes in
 * bursts, several seconds apart. And when it has none, in case one opens it for each addition. */
#define LIVE_TIME (10 * SECOND)
#define CLOSED_LIVE_TIME (2 * SECOND)

static void make_profile(struct reading *reading, struct load_options options)
{
    reading->context = load_context_new(options);
    reading->cache = query_cache_new(reading->context->profile);
    reading->revision = 1;
    fact_list_clear(&reading->context->profile->facts, "", "files");
}

struct reading *reading_of_files(struct paths_given paths, struct load_options options,
                                 struct error *error)
{
    struct reading *reading = allocate_zeroed(1, sizeof *reading);
    if (!inputs_find(&reading->inputs, paths, options.executable, error)) {
        reading_free(reading);
        return NULL;
    }
    options.executable = reading->inputs.executable;
    reading->siblings = count_siblings(&reading->inputs);
    struct stat status;
    /* A pipe cannot be read again when its trace is asked for. */
    ARRAY_EACH (path, reading->inputs.files)
        options.keeps_trace |=
            options.follow &&
            (strcmp(*path, "-") == 0 || (stat(*path, &status) == 0 && !S_ISREG(status.st_mode)));
    make_profile(reading, options);
    ARRAY_EACH (path, reading->inputs.files)
        if (options.follow && stat(*path, &status) == 0)
            reading->bytes_in_all += (uint64_t)status.st_size;
    return reading;
}

struct reading *reading_of_target(const struct target_options *target, struct load_options options,
                                  struct error *error)
{
    struct reading *reading = allocate_zeroed(1, sizeof *reading);
    options.follow = true;
    options.awaits_fetches = false;
    make_profile(reading, options);
    samples_go_live(&reading->context->profile->samples);
    reading->caught_up = true;
    reading->target = target_start(reading->context, target, error);
    if (reading->target)
        return reading;
    reading_free(reading);
    return NULL;
}

void reading_free(struct reading *reading)
{
    if (!reading)
        return;
    if (reading->target)
        target_free(reading->target);
    ARRAY_EACH (file, reading->files)
        reader_close(file->reader);
    ARRAY_FREE(reading->files);
    query_cache_free(reading->cache);
    load_context_free(reading->context);
    inputs_free(&reading->inputs);
    free(reading);
}

static void record_failure(struct reading *reading, const struct opened *file,
                           const struct error *error)
{
    struct profile *profile = reading->context->profile;
    if (!reading->failures++)
        reading->first_failure = *error;
    const origin_id before = profile_feed_from(profile, file->origin);
    origin_damaged(profile, "%s was left out. %s", base_name(file->path), error->text);
    profile_feed_from(profile, before);
}

static uint64_t age_of(const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - modified_time(status);
}

static void open_next(struct reading *reading)
{
    struct opened file = {.path = reading->inputs.files.items[reading->files.count]};
    struct error error;
    struct input *input = input_open(file.path, &error);
    if (input) {
        file.status = *input_status(input);
        const uint64_t age = age_of(&file.status), now = monotonic_now();
        file.last_growth = age < MINIMUM(LIVE_TIME, now) ? now - age : 0;
        const struct format *format = recognise_format(input_peek(input, PROBE_SIZE), PROBE_YES);
        file.put_off = format && format->loads_last;
        file.reader = reader_open(reading->context, input, format);
        file.origin = reader_origin(file.reader);
        fact_list_add(&reading->context->profile->facts, "", "files", "%s", input_name(input));
    } else {
        stat(file.path, &file.status);
        file.origin = profile_add_origin(reading->context->profile, file.path);
        record_failure(reading, &file, &error);
    }
    ARRAY_PUSH(reading->files, file);
}

static uint64_t live_until(const struct opened *file)
{
    switch (writers_of(input_fd(reader_input(file->reader)))) {
    case SOME_WRITER:
        return UINT64_MAX;
    case NO_WRITER:
        return file->seen_growing ? file->last_growth + CLOSED_LIVE_TIME : 0;
    default:
        return file->last_growth ? file->last_growth + LIVE_TIME : 0;
    }
}

static enum step step_file(struct reading *reading, struct opened *file)
{
    const bool followed = reading->context->options.follow && S_ISREG(file->status.st_mode);
    if (followed && reading->caught_up && input_is_rewritten(reader_input(file->reader)))
        return STEP_WAITING;
    struct error error;
    const enum step step = reader_step(file->reader, &error);
    const uint64_t bytes_read = input_file_offset(reader_input(file->reader));
    const bool grew = bytes_read != file->bytes_read;
    file->bytes_read = bytes_read;
    if (grew && (reading->caught_up || !followed))
        file->last_growth = monotonic_now();
    file->seen_growing |= grew && reading->caught_up;
    if (step == STEP_WAITING)
        file->live_until = followed ? live_until(file) : UINT64_MAX;
    file->stalled &= !grew;
    reading->revision += grew || step != STEP_WAITING;

    if (step == STEP_WAITING && !file->stalled &&
        monotonic_now() - file->last_growth >= STALL_TIME) {
        file->stalled = true;
        reader_settle(file->reader, SETTLE_STALLED);
        reading->revision++;
    } else if (step == STEP_DONE || step == STEP_FAILED) {
        if (step == STEP_FAILED)
            record_failure(reading, file, &error);
        /* What was followed to its end is current as of now. */
        if (followed && (uint64_t)file->status.st_size < bytes_read &&
            !input_is_rewritten(reader_input(file->reader)))
            fstat(input_fd(reader_input(file->reader)), &file->status);
        reader_close(file->reader);
        file->reader = NULL;
    }
    return step;
}

static enum step step_target(struct reading *reading, struct error *error)
{
    if (reading->target_done)
        return STEP_DONE;
    const enum step step = target_step(reading->target);
    reading->revision++;
    if (step == STEP_DONE && target_repeats(reading->target) && !memory_is_low()) {
        reading->target = target_repeat(reading->target, error);
        return reading->target ? STEP_MORE : STEP_FAILED;
    }
    reading->target_done = step == STEP_DONE;
    return step;
}

enum step reading_step(struct reading *reading, struct error *error)
{
    if (reading->target)
        return step_target(reading, error);
    while (reading->first_unfinished < reading->files.count &&
           !reading->files.items[reading->first_unfinished].reader)
        reading->first_unfinished++;
    for (int put_off = 0; put_off <= 1; put_off++) {
        for (size_t i = reading->first_unfinished; i < reading->files.count; i++) {
            struct opened *file = &reading->files.items[i];
            if (file->reader && file->put_off == put_off &&
                step_file(reading, file) != STEP_WAITING)
                return STEP_MORE;
        }
        if (reading->files.count < reading->inputs.files.count) {
            open_next(reading);
            return STEP_MORE;
        }
    }
    reading->revision += !reading->caught_up;
    reading->caught_up = true;
    if (reading->failures == reading->files.count) {
        *error = reading->first_failure;
        return STEP_FAILED;
    }
    return reading->first_unfinished < reading->files.count ? STEP_WAITING : STEP_DONE;
}

/* Only beside a note that names are missing: a binary with no lines is no news. */
static void note_failed_fetches(const struct load_context *context)
{
    static const char subject[] = "debuginfod";
    struct notes *notes = &context->profile->notes;
    struct text text = {0};
    note_withdraw(notes, NOTE_NO_SYMBOLS, subject);
    if (context->options.fetcher && note_find(notes, NOTE_NO_SYMBOLS) &&
        fetcher_describe_failures(context->options.fetcher, &text))
        note_set(notes, NOTE_NO_SYMBOLS, subject, "%s", text.data)->share = 0;
    text_free(&text);
}

void reading_rename(struct reading *reading)
{
    query_cache_free(reading->cache);
    reading->cache = query_cache_new(reading->context->profile);
    reading->revision++;
}

void reading_settle(struct reading *reading)
{
    const bool is_growing = reading_is_live(reading) || !reading->caught_up;
    ARRAY_EACH (file, reading->files)
        reading->context->profile->origins.items[file->origin].is_growing =
            file->reader && is_growing;
    if (reading->settled_revision == reading->revision)
        return;
    reading->settled_revision = reading->revision;
    if (reading->target)
        target_settle(reading->target);
    ARRAY_EACH (file, reading->files)
        if (file->reader)
            reader_settle(file->reader, file->stalled ? SETTLE_STALLED : SETTLE_PROGRESS);
    note_failed_fetches(reading->context);
    profile_align_clocks(reading->context->profile);
    if (reading->caught_up)
        note_mixed_inputs(reading);
    profile_match_runs(reading->context->profile);
    query_cache_invalidate(reading->cache);
}

bool reading_finish(struct reading *reading, FILE *progress, struct error *error)
{
    reading->revision++;
    ARRAY_EACH (file, reading->files) {
        if (file->reader)
            reader_settle(file->reader, SETTLE_ENDED);
        reader_close(file->reader);
        file->reader = NULL;
    }
    if (!reading->target)
        load_release_shared(reading->context);
    struct profile *profile = reading->context->profile;
    if (reading->target && !reading->target_done && profile->run_count > 1)
        origin_truncated(profile, "Run %u was cut short, and lowers the mean. Let every run end.",
                         profile->run_count);
    reading->target_done = true;
    return !reading->target || target_finish(reading->target, progress, error);
}

size_t reading_pipes(const struct reading *reading, struct pollfd *pipes, size_t most)
{
    size_t count = 0;
    ARRAY_EACH (file, reading->files)
        if (file->reader && !S_ISREG(file->status.st_mode) && count < most)
            pipes[count++] = (struct pollfd){input_fd(reader_input(file->reader)), POLLIN, 0};
    return count;
}

int reading_patience(const struct reading *reading)
{
    if (reading->target)
        return reading->target_done ? -1 : target_patience(reading->target);
    const uint64_t now = monotonic_now();
    uint64_t due = UINT64_MAX;
    ARRAY_EACH (file, reading->files) {
        if (file->reader && !file->stalled)
            due = MINIMUM(due, MAXIMUM(file->last_growth + STALL_TIME, now));
        if (file->reader && file->live_until > now)
            due = MINIMUM(due, file->live_until);
    }
    return due == UINT64_MAX ? -1 : (int)((due - now) / MILLISECOND) + 1;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool reading_is_outdated(const struct reading *reading)
{
    ARRAY_EACH (file, reading->files) {
        struct stat now;
        if (strcmp(file->path, "-") == 0 || stat(file->path, &now) != 0 || !S_ISREG(now.st_mode))
            continue;
        if (!is_same_file(&now, &file->status))
            return true;
        if (file->reader ? input_is_rewritten(reader_input(file->reader))
                         : now.st_size != file->status.st_size ||
                               modified_time(&now) != modified_time(&file->status))
            return true;
    }
    return false;
}

bool reading_is_live(const struct reading *reading)
{
    if (reading->target)
        return !reading->target_done;
    ARRAY_EACH (file, reading->files)
        if (file->reader && reading->caught_up && monotonic_now() < file->live_until)
            return true;
    return false;
}

bool reading_can_be_repeated(const struct reading *reading)
{
    ARRAY_EACH (file, reading->files)
        if (strcmp(file->path, "-") == 0 ||
            (file->status.st_mode && !S_ISREG(file->status.st_mode)))
            return false;
    return !reading->target;
}

bool reading_uses(const struct reading *reading, const struct stat *file)
{
    ARRAY_EACH (opened, reading->files)
        if (is_same_file(&opened->status, file))
            return true;
    struct stat status;
    const char *symbols = reading->context->options.symbols;
    if (symbols && stat(symbols, &status) == 0 && is_same_file(&status, file))
        return true;
    ARRAY_EACH (module, reading->context->profile->modules)
        if (module->binary && stat(binary_path(module->binary), &status) == 0 &&
            is_same_file(&status, file))
            return true;
    return false;
}

bool reading_has_writer(const struct reading *reading)
{
    bool any = false;
    ARRAY_EACH (file, reading->files) {
        const int fd = open_regular(file->path, NULL);
        if (fd >= 0) {
            any |= writers_of(fd) == SOME_WRITER;
            close(fd);
        }
    }
    return any;
}

bool reading_has_data(const struct reading *reading)
{
    const struct profile *profile = reading->context->profile;
    bool any = profile->heap.shots.count;
    for (metric_id metric = 0; !any && metric < profile->metrics.count; metric++)
        any = profile_metric_total(profile, metric).value;
    return any;
}

double reading_progress(const struct reading *reading)
{
    uint64_t done = 0;
    ARRAY_EACH (file, reading->files)
        done += file->bytes_read;
    return done < reading->bytes_in_all ? (double)done / (double)reading->bytes_in_all : 1;
}
