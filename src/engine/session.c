#include "engine/session_state.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/system.h"
#include "live/watch.h"

/* A file of fewer bytes than the second has not got past its header. */
enum { MOST_PIPES = 64, SMALLEST_PROFILE = 64, FETCH_PATIENCE = 100 };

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
    const bool is_saved = !session->current || reading_finish(session->current, stderr, error);
    /* The last samples can be the first in a binary, whose debug file is then asked for. */
    if (session->current && session->options.load.fetcher)
        reading_settle(session->current);
    return is_saved;
}

void session_free(struct session *session)
{
    reading_free(session->current);
    reading_free(session->next);
    reading_free(session->base.reading);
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
    if (!session->base.borrows_executable) {
        options.executable = session->options.base_executable;
        options.symbols = NULL;
    }
    options.follow = false;
    options.is_base = true;
    options.keeps_trace = false;
    struct paths_given paths = {&session->options.base, 1};
    if (session->base.is_in_file && session->current)
        paths = (struct paths_given){session->current->inputs.files.items,
                                     session->current->inputs.files.count};
    reading_free(session->base.reading);
    session->base.reading = reading_of_files(paths, options, &session->error);
    session->base.state = session->base.reading ? BASE_LOADING : BASE_NONE;
    if (!session->base.reading)
        session->state = SESSION_FAILED;
}

static void start(struct session *session)
{
    if (session->options.base && session->base.state == BASE_NONE)
        open_base(session);
    /* A command is not run for a base that cannot be read, nor timed while one is being read. */
    if (session->state == SESSION_FAILED ||
        (session->options.has_target && session->base.state == BASE_LOADING))
        return;
    struct reading *reading = open_reading(session);
    session->reload = reading ? RELOAD_NONE : RELOAD_FAILED;
    if (session->options.wait && !session->options.has_target) {
        session->next = reading;
        session->state = SESSION_AWAITING;
    } else {
        session->current = reading;
        session->state = reading ? SESSION_OPEN : SESSION_FAILED;
    }
}

/* The run before is kept, with its names, for comparison. */
static void show(struct session *session, struct reading *reading)
{
    struct reading *old = session->current;
    session->current = reading;
    session->next = NULL;
    const bool is_same_run = session->reload == RELOAD_OF_SAME_RUN;
    session->state = SESSION_OPEN;
    session->reload = RELOAD_NONE;
    session->base.is_in_file = false;
    session->dependencies_watched = 0;
    if (!old)
        return;
    session->generation++;
    session->earlier_revisions += old->revision;
    struct error unused;
    reading_finish(old, NULL, &unused);
    if (session->options.base || is_same_run || !reading_has_data(old)) {
        reading_free(old);
    } else {
        reading_free(session->base.reading);
        session->base.reading = old;
        session->base.state = BASE_READY;
    }
}

static void give_up_reload(struct session *session)
{
    reading_free(session->next);
    session->next = NULL;
    session->reload = RELOAD_FAILED;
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
        if (session->state == SESSION_AWAITING && !may_still_come(next))
            session->state = SESSION_FAILED;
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
    const bool is_same_run = session->current && !reading_is_outdated(session->current);
    session->next = open_reading(session);
    session->reload = !session->next ? RELOAD_FAILED
                      : is_same_run  ? RELOAD_OF_SAME_RUN
                                     : RELOAD_OF_NEW_RUN;
}

static void look_at_files(struct session *session)
{
    struct reading *latest = session->next ? session->next : session->current;
    if (!latest || session->reload == RELOAD_FAILED || reading_is_outdated(latest))
        reload(session);
    else if (inputs_rescan(&latest->inputs))
        latest->revision++;
}

static enum step step_base(struct session *session)
{
    const enum step step = reading_step(session->base.reading, &session->error);
    if (step == STEP_DONE)
        session->base.state = BASE_READY;
    const bool can_borrow = !session->base.borrows_executable &&
                            !session->options.base_executable &&
                            (session->options.load.executable || session->options.load.symbols);
    if (step == STEP_FAILED && can_borrow) {
        session->base.borrows_executable = true;
        open_base(session);
        return STEP_MORE;
    }
    if (step == STEP_FAILED) {
        session->state = SESSION_FAILED;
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
    if (step == STEP_FAILED)
        session->state = SESSION_FAILED;
    for (; session->watch && session->dependencies_watched < current->context->dependencies.count;
         session->dependencies_watched++)
        watch_file(session->watch,
                   current->context->dependencies.items[session->dependencies_watched]);
    if (step != STEP_DONE || session->options.base || session->base.is_in_file ||
        !holds_own_base(current))
        return step;
    session->base.is_in_file = true;
    current->revision++;
    open_base(session);
    return STEP_MORE;
}

static enum step advance(struct session *session)
{
    if (session->base.state == BASE_LOADING)
        return step_base(session);

    const enum step step = session->current ? step_current(session) : STEP_WAITING;
    if (session->state == SESSION_FAILED || session->is_held ||
        (step == STEP_MORE && !session->current->caught_up))
        return step;
    if (session->watch && watch_is_due(session->watch)) {
        look_at_files(session);
        return STEP_MORE;
    }
    return session->next && step_reload(session) == STEP_MORE ? STEP_MORE : step;
}

static void start_afresh(struct session *session)
{
    session->earlier_revisions += session->current ? session->current->revision : 0;
    reading_free(session->current);
    session->current = NULL;
    session->state = SESSION_UNSTARTED;
    session->base.is_in_file = false;
    session->dependencies_watched = 0;
}

/* Files are read again with the new names. A target or a pipe cannot be, and is renamed. */
static void take_fetches(struct session *session)
{
    struct reading *current = session->current;
    const struct fetch_counts counts = fetcher_counts(session->options.load.fetcher);
    if (counts.ended == session->fetches_taken || session->is_held || session->next ||
        (current && !current->caught_up && session->state != SESSION_FAILED))
        return;
    const bool has_arrivals = counts.arrived != session->arrivals_taken;
    const bool reads_again = has_arrivals && !session->options.load.awaits_fetches;
    session->fetches_taken = counts.ended;
    session->arrivals_taken = counts.arrived;
    const bool starts_again = reads_again && (session->state == SESSION_FAILED || !current) &&
                              !session->options.has_target;
    if (reads_again && session->options.base && !session->base.is_in_file) {
        if (session->state == SESSION_FAILED && session->base.state != BASE_READY && !current)
            session->state = SESSION_UNSTARTED;
        open_base(session);
    }
    if (starts_again)
        start_afresh(session);
    else if (reads_again && current && reading_can_be_repeated(current))
        reload(session);
    else if (current)
        reading_rename(current);
}

/* The snapshot comes first, since there may not be memory even to finish reading. */
static void give_up_recording(struct session *session)
{
    struct reading *current = session->current;
    struct profile *profile = current->context->profile;
    const char *cause = "proftui ran out of memory, and recorded no more of this run";
    current->gave_up = true;
    origin_truncated(profile, "%s.", cause);
    char *path = session_rescue(session);
    if (path)
        origin_truncated(profile, "%s. What it had is kept in %s. Raise `ulimit -v` for more.",
                         cause, path);
    free(path);
    target_stop_recording(current->target);
}

enum step session_step(struct session *session, struct error *error)
{
    const struct reading *current = session->current;
    if (memory_is_low() && current && current->target && !current->gave_up)
        give_up_recording(session);
    take_fetches(session);
    if (session->state == SESSION_UNSTARTED)
        start(session);
    const enum step step = session->state == SESSION_FAILED ? STEP_FAILED : advance(session);
    if (session->state != SESSION_FAILED)
        return step;
    if (!session_has_failed(session))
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
    if (session->state != SESSION_FAILED && !session->is_held && session->watch) {
        sources[count++] = (struct pollfd){watch_fd(session->watch), POLLIN, 0};
        most = sooner(most, watch_patience(session->watch));
    }
    const struct reading *readings[] = {session->base.state == BASE_LOADING ? session->base.reading
                                                                            : session->current,
                                        session->is_held ? NULL : session->next};
    for (size_t i = 0; session->state != SESSION_FAILED && i < COUNT_OF(readings); i++) {
        if (readings[i]) {
            count += reading_pipes(readings[i], sources + count, COUNT_OF(sources) - count);
            most = sooner(most, reading_patience(readings[i]));
        }
    }
    poll(sources, count, session_is_fetching(session) ? sooner(most, FETCH_PATIENCE) : most);
}

uint64_t session_revision(const struct session *session)
{
    const bool ready =
        session->current && session->state != SESSION_FAILED && session->base.state != BASE_LOADING;
    return ready ? session->earlier_revisions + session->current->revision : 0;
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

void session_read_trace(struct session *session)
{
    struct reading *old = session->current;
    const struct samples *samples = &old->context->profile->samples;
    if (samples->trace.budget || !samples->timed || !reading_can_be_repeated(old) ||
        reading_is_outdated(old))
        return;
    const struct error earlier = session->error;
    session->options.load.keeps_trace = true;
    struct reading *again = open_reading(session);
    enum step step = again ? STEP_MORE : STEP_FAILED;
    while (step == STEP_MORE && !is_cancelled())
        step = reading_step(again, &session->error);
    session->error = earlier;
    if (step == STEP_MORE || step == STEP_FAILED) {
        reading_free(again);
        return;
    }
    session->earlier_revisions += old->revision;
    session->dependencies_watched = 0;
    session->current = again;
    if (session->base.reading)
        query_cache_invalidate(session->base.reading->cache);
    reading_free(old);
}

struct answer *session_query(struct session *session, const struct request *request)
{
    if (needs_trace(request))
        session_read_trace(session);
    struct reading *current = session->current, *base = session->base.reading;
    reading_settle(current);
    if (base)
        reading_settle(base);
    return run_query(current->cache, base ? base->cache : NULL, request);
}

void session_hold(struct session *session, bool held)
{
    session->is_held = held;
}

void session_restart(struct session *session, struct better_run change)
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
    const bool is_saved = reading_finish(current, NULL, &unsaved);
    struct target_options *target = &session->options.target;
    const struct target_options before = *target;
    target->sampler = change.by_timer ? SAMPLER_TIMER : target->sampler;
    target->call_graph = change.with_dwarf_stacks ? CALL_GRAPH_DWARF : target->call_graph;
    target->frequency = change.frequency ? change.frequency : target->frequency;
    struct reading *rerun = open_reading(session);
    if (rerun) {
        show(session, rerun);
        session->unsaved_run = is_saved ? session->unsaved_run : unsaved;
    } else {
        *target = before;
        session->reload = RELOAD_FAILED;
    }
}

void session_end_run(struct session *session)
{
    struct error unsaved;
    if (session->current && session->current->target)
        target_finish(session->current->target, stderr, &unsaved);
}

void session_take_shot(struct session *session)
{
    if (session->current && session->current->target)
        target_take_shot(session->current->target);
}

void session_trace(struct session *session, uint64_t identity)
{
    struct reading *current = session->current;
    if (!current || !current->target)
        return;
    struct error error = {0};
    const struct function *function = identity ? query_function(current->cache, identity) : NULL;
    if (identity && !function)
        fail(&error, "That row is no function of this run, or only an inlined copy of one.");
    else if (target_trace(current->target, function, &error))
        *error.text = '\0';
    session->tracing.number++;
    snprintf(session->tracing.failure, sizeof session->tracing.failure, "%.500s", error.text);
}

void session_ask_for_names(struct session *session)
{
    if (!session->current || !session->current->target)
        return;
    target_ask_for_names(session->current->target);
    session->current->revision++;
}

void session_use_executable(struct session *session, const char *path)
{
    start_afresh(session);
    free(session->chosen_executable);
    session->options.load.executable = session->chosen_executable = copy_string(path);
}
