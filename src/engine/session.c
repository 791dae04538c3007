#include "engine/session.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/system.h"
#include "engine/reading.h"
#include "live/watch.h"

/* A file of fewer bytes than the second has not got past its header. */
enum { MOST_PIPES = 64, SMALLEST_PROFILE = 64, FETCH_PATIENCE = 100 };

struct session {
    struct session_options options;
    char *chosen_executable;
    struct watch *watch; /* NULL unless files are followed or awaited */

    struct reading *current; /* NULL until there is something to read */
    struct reading *next;    /* a reload, until it is fit to be shown */
    struct reading *base;
    bool started, awaiting, failed, held, base_read;
    bool reload_failed; /* so any change, to the executable too, is worth another try */
    bool same_run;      /* the reload is of unchanged files, so the base stays */
    bool base_borrows;  /* the base is being tried with the other side's executable and symbols */
    bool base_is_own;   /* it is the other side of the current files */
    size_t dependencies_watched;
    struct error error;
    struct write_remark write_remark;
    uint32_t generation, fetches_taken, arrivals_taken;
    uint64_t earlier_revisions;
};

struct session *session_new(const struct session_options *options)
{
    struct session *session = allocate_zeroed(1, sizeof *session);
    session->options = *options;
    struct load_options *load = &session->options.load;
    load->awaits_fetches = !load->follow;
    if (options->debuginfod)
        load->fetcher = fetcher_new(!load->follow && isatty(STDERR_FILENO) ? stderr : NULL);
    if (!options->has_target && (options->load.follow || options->wait))
        session->watch = watch_new();
    return session;
}

bool session_finish(struct session *session, struct error *error)
{
    const bool is_saved = !session->current || reading_finish(session->current, error);
    /* The last samples can be the first in a binary, whose debug file is then asked for. */
    if (session->current && session->options.load.fetcher)
        reading_settle(session->current);
    return is_saved;
}

void session_free(struct session *session)
{
    reading_free(session->current);
    reading_free(session->next);
    reading_free(session->base);
    watch_free(session->watch);
    fetcher_free(session->options.load.fetcher);
    free(session->chosen_executable);
    free(session);
}

static void watch_inputs(struct session *session, const struct reading *reading)
{
    const struct paths_given paths = session->options.paths;
    struct stat status;
    for (size_t i = 0; i < paths.count; i++) {
        if (stat(paths.list[i], &status) == 0 && S_ISDIR(status.st_mode))
            watch_folder(session->watch, paths.list[i]);
        else if (strcmp(paths.list[i], "-") != 0)
            watch_file(session->watch, paths.list[i]);
    }
    if (!reading)
        watch_folder(session->watch, ".");
    else if (reading->inputs.files.count == 1 && strcmp(reading->inputs.files.items[0], "-") != 0)
        watch_file(session->watch, reading->inputs.files.items[0]);
}

static struct reading *open_reading(struct session *session)
{
    const struct session_options *options = &session->options;
    if (options->has_target)
        return reading_of_target(&options->target, options->load, &session->error);
    /* A file that we chose stays chosen, though a newer one appears beside it. */
    struct paths_given paths = options->paths;
    struct load_options load = options->load;
    if (session->current && !session->current->inputs.folders.count) {
        const struct inputs *inputs = &session->current->inputs;
        paths = (struct paths_given){inputs->files.items, inputs->files.count};
        load.executable = inputs->executable;
    }
    struct reading *reading = reading_of_files(paths, load, &session->error);
    if (session->watch)
        watch_inputs(session, reading);
    return reading;
}

static void open_base(struct session *session)
{
    struct load_options options = session->options.load;
    if (!session->base_borrows) {
        options.executable = session->options.base_executable;
        options.symbols = NULL;
    }
    options.follow = false;
    options.is_base = true;
    struct paths_given paths = {&session->options.base, 1};
    if (session->base_is_own)
        paths = (struct paths_given){session->current->inputs.files.items,
                                     session->current->inputs.files.count};
    session->base = reading_of_files(paths, options, &session->error);
    session->failed = !session->base;
}

static void start(struct session *session)
{
    if (session->options.base && !session->base)
        open_base(session);
    /* A command is not run for a base that cannot be read, nor timed while one is being read. */
    session->started = !session->options.has_target || !session->base || session->base_read;
    if (session->failed || !session->started)
        return;
    struct reading *reading = open_reading(session);
    session->awaiting = session->options.wait && !session->options.has_target;
    *(session->awaiting ? &session->next : &session->current) = reading;
    session->failed = !reading && !session->awaiting;
    session->reload_failed = !reading;
}

/* The run before is kept, with its names, for comparison. */
static void show(struct session *session, struct reading *reading)
{
    struct reading *old = session->current;
    session->current = reading;
    session->next = NULL;
    session->awaiting = session->reload_failed = session->base_is_own = false;
    session->dependencies_watched = 0;
    if (!old)
        return;
    session->generation++;
    session->earlier_revisions += old->revision;
    struct error unused;
    reading_finish(old, &unused);
    if (session->options.base || session->same_run || !reading_has_data(old)) {
        reading_free(old);
    } else {
        reading_free(session->base);
        session->base = old;
        session->base_read = true;
    }
}

static void give_up_reload(struct session *session)
{
    reading_free(session->next);
    session->next = NULL;
    session->reload_failed = true;
}

static const char *flaw_of(const struct reading *reading)
{
    return profile_flaw(reading->context->profile);
}

/* A file that is awaited may be empty or half-written at first, but any other fault is final. */
static bool may_still_come(const struct reading *reading)
{
    ARRAY_EACH (file, reading->files)
        if (file->status.st_size < SMALLEST_PROFILE)
            return true;
    return false;
}

static enum step step_reload(struct session *session)
{
    struct reading *next = session->next;
    const enum step step = reading_step(next, &session->error);
    if (step == STEP_MORE)
        return step;
    if (step == STEP_FAILED) {
        session->failed = session->awaiting && !may_still_come(next);
        give_up_reload(session);
        return STEP_WAITING;
    }
    /* A report comes only once, so it waits for the whole file. */
    if (!session->options.load.follow && reading_has_writer(next)) {
        give_up_reload(session);
        return STEP_WAITING;
    }
    reading_settle(next);
    const char *flaw = flaw_of(next);
    const bool spoils = flaw && step == STEP_DONE && session->current && !flaw_of(session->current);
    if (!session->current || (reading_has_data(next) && !spoils)) {
        show(session, next);
        return STEP_MORE;
    }
    if (step == STEP_DONE) {
        fail(&session->error, "%s", flaw ? flaw : "The new file holds nothing to measure.");
        give_up_reload(session);
    }
    return STEP_WAITING;
}

static void reload(struct session *session)
{
    reading_free(session->next);
    session->same_run = session->current && !reading_is_outdated(session->current);
    session->next = open_reading(session);
    session->reload_failed = !session->next;
}

static void look_at_files(struct session *session)
{
    struct reading *latest = session->next ? session->next : session->current;
    if (!latest || (session->reload_failed && !session->next) || reading_is_outdated(latest))
        reload(session);
    else if (inputs_rescan(&latest->inputs))
        latest->revision++;
}

static enum step step_base(struct session *session)
{
    const enum step step = reading_step(session->base, &session->error);
    session->base_read = step == STEP_DONE;
    const bool can_borrow = !session->base_borrows && !session->options.base_executable &&
                            (session->options.load.executable || session->options.load.symbols);
    if (step == STEP_FAILED && can_borrow) {
        reading_free(session->base);
        session->base_borrows = true;
        open_base(session);
        return STEP_MORE;
    }
    session->failed = step == STEP_FAILED;
    if (session->failed) {
        char *cause = copy_string(session->error.text);
        fail(&session->error, "the base, %s%s", cause,
             session->error.kind == ERROR_EXECUTABLE ? " For the base, the option is --base-exe."
                                                     : "");
        free(cause);
    }
    return step == STEP_WAITING ? step : STEP_MORE;
}

static bool holds_own_base(const struct reading *reading)
{
    ARRAY_EACH (origin, reading->context->profile->origins)
        if (origin->holds_base)
            return true;
    return false;
}

static enum step step_current(struct session *session)
{
    struct reading *current = session->current;
    const enum step step = reading_step(current, &session->error);
    session->failed = step == STEP_FAILED;
    for (; session->watch && session->dependencies_watched < current->context->dependencies.count;
         session->dependencies_watched++)
        watch_file(session->watch,
                   current->context->dependencies.items[session->dependencies_watched]);
    if (step != STEP_DONE || session->options.base || session->base_is_own ||
        !holds_own_base(current))
        return step;
    reading_free(session->base);
    session->base_is_own = true;
    session->base_read = false;
    current->revision++;
    open_base(session);
    return STEP_MORE;
}

static enum step advance(struct session *session)
{
    if (session->base && !session->base_read)
        return step_base(session);

    const enum step step = session->current ? step_current(session) : STEP_WAITING;
    if (session->failed || session->held || (step == STEP_MORE && !session->current->caught_up))
        return step;
    if (session->watch && watch_is_due(session->watch)) {
        look_at_files(session);
        return STEP_MORE;
    }
    return session->next && step_reload(session) == STEP_MORE ? STEP_MORE : step;
}

static bool is_fetching(const struct session *session)
{
    return fetcher_counts(session->options.load.fetcher).asked != session->fetches_taken;
}

/* A stripped executable is refused, but its symbols may be on their way. */
static bool has_failed(const struct session *session)
{
    return session->failed && !(session->error.kind == ERROR_EXECUTABLE && is_fetching(session));
}

static void start_afresh(struct session *session)
{
    session->earlier_revisions += session->current ? session->current->revision : 0;
    reading_free(session->current);
    session->current = NULL;
    session->started = session->failed = session->base_is_own = false;
    session->dependencies_watched = 0;
}

/* Files are read again with the new names. A target or a pipe cannot be, and is renamed. */
static void take_fetches(struct session *session)
{
    struct reading *current = session->current;
    const struct fetch_counts counts = fetcher_counts(session->options.load.fetcher);
    if (counts.ended == session->fetches_taken || session->held || session->next ||
        (current && !current->caught_up && !session->failed))
        return;
    const bool has_arrivals = counts.arrived != session->arrivals_taken;
    const bool reads_again = has_arrivals && !session->options.load.awaits_fetches;
    session->fetches_taken = counts.ended;
    session->arrivals_taken = counts.arrived;
    const bool starts_again =
        reads_again && (session->failed || !current) && !session->options.has_target;
    if (reads_again && session->options.base && !session->base_is_own) {
        reading_free(session->base);
        session->base_read = false;
        open_base(session);
    }
    if (starts_again)
        start_afresh(session);
    else if (reads_again && current && reading_can_be_repeated(current))
        reload(session);
    else if (current)
        reading_rename(current);
}

enum step session_step(struct session *session, struct error *error)
{
    take_fetches(session);
    if (!session->started)
        start(session);
    const enum step step = session->failed ? STEP_FAILED : advance(session);
    if (!session->failed)
        return step;
    if (!has_failed(session))
        return STEP_WAITING;
    *error = session->error;
    return STEP_FAILED;
}

static int sooner(int a, int b)
{
    return a < 0 || b < 0 ? MAXIMUM(a, b) : MINIMUM(a, b);
}

void session_wait(struct session *session, int wake_fd, int most)
{
    struct pollfd sources[MOST_PIPES + 2] = {{wake_fd, POLLIN, 0}};
    size_t count = 1;
    if (!session->failed && !session->held && session->watch) {
        sources[count++] = (struct pollfd){watch_fd(session->watch), POLLIN, 0};
        most = sooner(most, watch_patience(session->watch));
    }
    const struct reading *readings[] = {session->base && !session->base_read ? session->base
                                                                             : session->current,
                                        session->held ? NULL : session->next};
    for (size_t i = 0; !session->failed && i < COUNT_OF(readings); i++) {
        if (readings[i]) {
            count += reading_pipes(readings[i], sources + count, COUNT_OF(sources) - count);
            most = sooner(most, reading_patience(readings[i]));
        }
    }
    poll(sources, count, is_fetching(session) ? sooner(most, FETCH_PATIENCE) : most);
}

uint64_t session_revision(const struct session *session)
{
    const bool ready =
        session->current && !session->failed && (!session->base || session->base_read);
    return ready ? session->earlier_revisions + session->current->revision : 0;
}

static void write_title(const struct session *session, struct session_status *status)
{
    const struct session_options *options = &session->options;
    const struct reading *reading = session->current;
    const size_t size = sizeof status->title;
    if (options->has_target && options->target.command)
        snprintf(status->title, size, "%s", base_name(options->target.command[0]));
    else if (options->has_target)
        snprintf(status->title, size, "pid %d", (int)options->target.pid);
    else if (!reading)
        snprintf(status->title, size, "%s",
                 options->paths.count ? options->paths.list[0] : "a profile");
    else if (reading->inputs.files.count > 1)
        snprintf(status->title, size, "%s files", figure_exact(reading->inputs.files.count).text);
    else if (strcmp(reading->inputs.files.items[0], "-") == 0)
        snprintf(status->title, size, "standard input");
    else
        snprintf(status->title, size, "%s", reading->inputs.files.items[0]);
}

struct session_status session_status(const struct session *session)
{
    const struct reading *current = session->current;
    struct session_status status = {0};
    if (has_failed(session))
        status.phase = PHASE_FAILED;
    else if (session->awaiting)
        status.phase = PHASE_AWAITING;
    else if (!session_revision(session) || !current->caught_up)
        status.phase = PHASE_LOADING;
    else
        status.phase = reading_is_live(current) ? PHASE_LIVE : PHASE_AT_REST;
    write_title(session, &status);
    if (status.phase == PHASE_LOADING && current)
        status.percent_loaded = (int)(100 * reading_progress(current));
    status.generation = session->generation;
    status.reloading = session->next && !session->next->caught_up && current;
    status.fetching = is_fetching(session);
    status.fetches = fetcher_counts(session->options.load.fetcher);
    status.has_base = session->base_read;
    status.base_is_given = session->options.base || session->base_is_own;
    status.has_target = session->options.has_target;
    if (current && current->target) {
        const struct target_status target = target_status(current->target);
        status.launched = target.launched;
        status.sampler = target.sampler;
        status.can_take_shots = target.can_take_shots;
        status.target_state = target.state;
        status.target_code = target.code;
        status.run = current->context->profile->run_count;
    }
    if (current && current->files.count && reading_can_be_repeated(current)) {
        char *folder = folder_of(current->inputs.files.items[0]);
        snprintf(status.folder, sizeof status.folder, "%s", folder);
        free(folder);
        status.siblings = current->siblings;
    }
    if (session->reload_failed && current)
        snprintf(status.setback, sizeof status.setback, "%.500s", session->error.text);
    return status;
}

bool session_status_equal(const struct session_status *a, const struct session_status *b)
{
    return a->phase == b->phase && a->percent_loaded == b->percent_loaded &&
           a->generation == b->generation && a->reloading == b->reloading &&
           a->fetching == b->fetching && a->fetches.asked == b->fetches.asked &&
           a->fetches.ended == b->fetches.ended && a->has_base == b->has_base &&
           a->launched == b->launched && a->sampler == b->sampler && a->run == b->run &&
           a->can_take_shots == b->can_take_shots && a->target_state == b->target_state &&
           strcmp(a->title, b->title) == 0 && strcmp(a->setback, b->setback) == 0;
}

struct runs *session_runs(const struct session *session)
{
    if (!session->current || !session->current->inputs.folders.count)
        return NULL;
    struct runs *runs = find_runs(session->current);
    if (runs->list.count > 1)
        return runs;
    runs_free(runs);
    return NULL;
}

struct answer *session_query(struct session *session, const struct request *request)
{
    struct reading *current = session->current, *base = session->base;
    reading_settle(current);
    if (base)
        reading_settle(base);
    return run_query(current->cache, base ? base->cache : NULL, request);
}

static bool is_input(const struct session *session, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (reading_uses(session->current, &status) ||
            (session->base && reading_uses(session->base, &status)));
}

static bool write_whole(struct session *session, const struct request *request,
                        const struct output *output, FILE *notes, struct error *error)
{
    const atomic_bool *flag = cancel_on(NULL);
    struct answer *answer = session_query(session, &(struct request){.most_rows = 1});
    const struct snapshot snapshot = {
        .profile = session->current->context->profile,
        .other_side = session->base_is_own ? session->base->context->profile : NULL,
        .without_source = session->options.without_source,
        .source_folder = request->source.folder};
    if (notes)
        write_snapshot_notes(notes, output, answer);
    if (notes && !scope_equal(&request->scope, &(struct scope){0}))
        fputs(
            "note: a snapshot holds the whole profile, so filters apply only when it is opened.\n",
            notes);
    const bool is_written = keep_snapshot(snapshot, *output, notes, &session->write_remark, error);
    cancel_on(flag);
    answer_free(answer);
    return is_written;
}

struct write_remark session_write_remark(const struct session *session)
{
    return session->write_remark;
}

bool session_write(struct session *session, const struct request *request,
                   const struct output *output, FILE *notes, struct error *error)
{
    if (!session_revision(session))
        return fail(error, "there is nothing to write yet.");
    if (output->path && is_input(session, output->path))
        return fail(error, "%s: this is one of the inputs. Write to another file.", output->path);
    session->write_remark = (struct write_remark){""};
    if (output->format->is_snapshot)
        return write_whole(session, request, output, notes, error);
    const atomic_bool *flag = cancel_on(NULL);
    struct answer *answer = session_query(session, request);
    cancel_on(flag);
    const char *refusal = output_refusal(output, answer);
    const struct session_status status = session_status(session);
    /* The file is named once, and some refusals name it already. */
    const bool is_written = !refusal ? write_output(output, answer, error)
                            : strstr(refusal, status.title)
                                ? fail(error, "%s", refusal)
                                : fail(error, "%s: %s", status.title, refusal);
    if (is_written && notes && !output->format->holds_notes)
        write_notes(notes, answer);
    answer_free(answer);
    return is_written;
}

void session_hold(struct session *session, bool held)
{
    session->held = held;
}

void session_restart(struct session *session)
{
    struct reading *current = session->current;
    if (!current || (session->options.has_target && !session->options.target.command))
        return;
    if (!session->options.has_target) {
        if (reading_can_be_repeated(current))
            reload(session);
        return;
    }
    struct error unsaved;
    reading_finish(current, &unsaved);
    struct reading *rerun = open_reading(session);
    session->reload_failed = !rerun;
    if (rerun)
        show(session, rerun);
}

void session_end_run(struct session *session)
{
    struct error unsaved;
    if (session->current && session->current->target)
        target_finish(session->current->target, &unsaved);
}

void session_take_shot(struct session *session)
{
    if (session->current && session->current->target)
        target_take_shot(session->current->target);
}

void session_use_executable(struct session *session, const char *path)
{
    start_afresh(session);
    free(session->chosen_executable);
    session->options.load.executable = session->chosen_executable = copy_string(path);
}
