#include "live/target.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/calls/tracer.h"
#include "live/launch.h"
#include "live/outcome.h"
#include "live/pace.h"
#include "live/resident_history.h"
#include "model/repeats.h"

/* Processes that end this soon after the command are part of its run. */
#define ORPHAN_GRACE_TIME (200 * MILLISECOND)
#define SLOW_EXIT (3 * SECOND)
#define LOOK_INTERVAL (100 * MILLISECOND)

enum {
    /* Looking takes no more than this part of a core, as 1/N. */
    LOOK_SHARE = 70,
    EARLY_LOOK_SHARE = 4,
    STEP_BYTES = 2 << 20,
    /* After a round this large the next comes sooner, or the agent's channel would fill. */
    BUSY_ROUND_BYTES = 1 << 20,
    BUSY_STEP_WAIT_MS = 10,
    STOPPING_STEP_WAIT_MS = 10,
    SMALLEST_RESERVE = 32 << 20,
};

/* The order in which they open. The agent must be the last to change LD_PRELOAD, since it undoes
 * its own change. */
enum source_slot {
    RUNTIMES_SOURCE,
    METHOD_SOURCE,
    WAITS_SOURCE,
    GMON_SOURCE,
    CALLS_SOURCE,
    SOURCE_COUNT
};

/* Reading goes on after the run has ended. Only for a lack of memory does it stop before. */
enum reading_state { BETWEEN_ROUNDS, IN_ROUND, ALL_READ, FINISHED };

struct target {
    struct watched watched;
    struct {
        const struct live_source *source;
        void *state; /* NULL for one that does not run */
    } sources[SOURCE_COUNT];
    struct target_status status;
    struct launch launch;
    struct pace looking;
    struct resident_history resident;
    uint64_t root_end, stop_time; /* 0 until then */
    bool is_over;
    struct cpu_time earlier_cpu; /* used before we attached */

    enum reading_state reading;
    size_t round_bytes;
    int step_wait_ms;
    bool save_failed;
    struct error save_error;
};

static _Atomic enum stop_order chosen_stop = STOP_TERMINATE;

/* Each source that runs and has such a function. */
#define EACH_SOURCE(each, target, function)                            \
    for (__typeof__ (&(target)->sources[0])(each) = (target)->sources; \
         (each) < (target)->sources + SOURCE_COUNT; (each)++)          \
        if ((each)->state && (each)->source->function)

/* Refreshes the list of processes, and shows it to the sources. */
static void look(struct target *target)
{
    struct watched *watched = &target->watched;
    pace_begin(&target->looking);
    process_tracker_list(watched->tracker, &watched->processes);
    resident_history_add(&target->resident, &watched->processes);
    EACH_SOURCE (each, target, look) {
        if (!watched->end)
            each->source->look(each->state);
    }
    /* If memory runs out, this is enough to write the profile as a snapshot. */
    memory_reserve(SMALLEST_RESERVE + procfs_own_resident_size() / 2);
    /* Often at first, so that short runs and early forks are seen. */
    const uint64_t age = monotonic_now() - watched->start;
    pace_end(&target->looking, MINIMUM(MILLISECOND + age / 8, LOOK_INTERVAL),
             age < SECOND ? EARLY_LOOK_SHARE : LOOK_SHARE);
}

static void update_and_look(struct target *target)
{
    process_tracker_update(target->watched.tracker);
    look(target);
}

/* ---- Starting ---- */

static bool open_sources(struct target *target, const struct plan *earlier, struct error *error)
{
    static const struct live_source *const methods[] = {[METHOD_PERF] = &perf_source,
                                                        [METHOD_TIMER] = &timer_source,
                                                        [METHOD_HEAP] = &heap_source,
                                                        [METHOD_MONO_LOG] = &mono_source};
    struct watched *watched = &target->watched;
    const struct plan *plan = &watched->plan;
    if (!plan_make(&watched->plan, watched->options, watched->program, earlier, error) ||
        !save_begin(&watched->save, watched->options->save_folder, error) ||
        ((plan->sampling.event || plan->reads_waits) &&
         !save_is_possible(&watched->save, "perf.data", error)))
        return false;
    target->sources[METHOD_SOURCE].source = methods[plan->method];
    target->sources[WAITS_SOURCE].source = plan->reads_waits ? &waits_source : NULL;
    target->sources[GMON_SOURCE].source = &gmon_source;
    target->sources[CALLS_SOURCE].source = &calls_source;
    /* Mono's log has names of its own. */
    target->sources[RUNTIMES_SOURCE].source =
        plan->method != METHOD_MONO_LOG ? &runtimes_source : NULL;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (target->sources[i].source &&
            !target->sources[i].source->open(watched, &target->sources[i].state, error))
            return false;
    return true;
}

static void note_limits(const struct watched *watched)
{
    const struct plan *plan = &watched->plan;
    struct notes *notes = &watched->profile->notes;
    if (!plan->method)
        note_set(notes, NOTE_LIVE_LIMITED, "sampler", "Stacks and libraries cannot be sampled. %s",
                 plan->why_unsampled.text);
    /* Unlike a refusal, this comes and goes, and the figures differ from those of other runs. */
    else if (plan->lacks_locked_memory)
        note_set(notes, NOTE_LIVE_LIMITED, "locked memory",
                 "proftui fell back on the timer sampler. %s", plan->why_unsampled.text);
    if (plan->why_no_waits)
        note_set(notes, NOTE_LIVE_LIMITED, "waits", "%s", plan->why_no_waits)->share = 0.1;
}

static bool start_sources(struct target *target, pid_t pid, struct error *error)
{
    struct watched *watched = &target->watched;
    const uint64_t start = monotonic_now();
    target->status.pid = watched->pid = pid;
    EACH_SOURCE (each, target, start) {
        if (!each->source->start(each->state, error))
            return false;
    }
    fact_id(&watched->profile->facts, "run", "pid", (uint64_t)pid);
    target->status.sampler = method_name(watched->plan.method);
    note_limits(watched);
    const struct sink_options options = {
        &watched->plan,
        &watched->save,
        watched->options,
        watched->program ? command_line(watched->profile, watched->command.arguments.items) : NULL,
        pid,
        start,
        &watched->call_site_reader};
    return (watched->sink = sink_new(watched->context, options, error));
}

static bool can_measure(const struct watched *watched)
{
    return watched->plan.method || watched->plan.reads_waits || watched->has_counters;
}

static bool begin_watching(struct target *target, struct error *error)
{
    struct watched *watched = &target->watched;
    if (!stream_add_recorder(&watched->stream, process_tracker_job(watched->tracker),
                             (struct event_buffer){0}, error))
        return false;
    EACH_SOURCE (each, target, started) {
        if (!each->source->started(each->state, error))
            return false;
    }
    return true;
}

static bool launch(struct target *target, const struct plan *earlier, struct error *error)
{
    struct watched *watched = &target->watched;
    const struct target_options *options = watched->options;
    char *path = find_command(options->command[0], error);
    watched->program = profile_string(watched->profile, path);
    free(path);
    watched->command = command_new(options->command);
    watched->profile->command.argv = options->command;
    watched->profile->command.state = COMMAND_RUNNING;
    watched->profile->command.was_stopped = false;
    target->status.name = profile_string(watched->profile, base_name(options->command[0]));
    origin_command(watched->profile, command_line(watched->profile, options->command));
    if (!watched->program || !open_sources(target, earlier, error))
        return false;
    const struct keeper_plan plan = {.path = watched->program,
                                     .arguments = watched->command.arguments.items,
                                     .environment = watched->command.environment.items,
                                     .output_fd = options->output_fd,
                                     .shares_terminal = options->output_fd == STDERR_FILENO};
    if (!launch_prepare(&target->launch, plan, error))
        return false;
    watched->tracker = process_tracker_new(target->launch.keeper);
    if (!start_sources(target, target->launch.report.pid, error))
        return false;
    if (!can_measure(watched))
        return fail(error,
                    "%s was not run, because nothing could be measured. %s If it starts a "
                    "program that was built with -pg, add -m time.",
                    target->status.name, watched->plan.why_unsampled.text);
    watched->start = monotonic_now();
    if (watched->earlier.count)
        profile_place_run(watched->profile, watched->start - watched->earlier.start);
    if (!launch_release(&target->launch, watched->program, error))
        return false;
    process_tracker_add_root(watched->tracker, watched->pid);
    return begin_watching(target, error);
}

static bool attach(struct target *target, struct error *error)
{
    struct watched *watched = &target->watched;
    const pid_t *pids = watched->options->pids;
    watched->tracker = process_tracker_new(0);
    for (const pid_t *pid = pids; *pid; pid++)
        if (!process_tracker_add_root(watched->tracker, *pid))
            return fail(error,
                        "process %d: no such process is running. Find its pid with pgrep or ps.",
                        *pid);
    struct process_state state = {0};
    procfs_state(*pids, &state);
    target->status.name = profile_string(watched->profile, state.name);
    /* The kernel has counted since the process began, so the account starts there too. */
    watched->start = monotonic_now() - procfs_age(&state);
    char *line = procfs_command(*pids);
    origin_command(watched->profile, line ? line : state.name);
    free(line);
    if (!open_sources(target, NULL, error) || !start_sources(target, *pids, error) ||
        !begin_watching(target, error))
        return false;
    look(target);
    target->earlier_cpu = watched->processes.cpu;
    return can_measure(watched) || fail(error, "%s", watched->plan.why_unsampled.text);
}

static struct target *start_run(struct load_context *context, const struct target_options *options,
                                struct earlier_runs earlier, const struct plan *earlier_plan,
                                struct error *error)
{
    struct target *target = allocate_zeroed(1, sizeof *target);
    target->watched.earlier = earlier;
    target->watched.context = context;
    target->watched.profile = context->profile;
    target->watched.options = options;
    target->watched.call_site_reader.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    context->profile->asked_metric = profile_string(context->profile, options->metric);
    target->status.launched = options->command;
    target->launch.socket = -1;
    if (options->command ? launch(target, earlier_plan, error) : attach(target, error))
        return target;
    launch_end(&target->launch);
    target->is_over = true;
    target->reading = FINISHED;
    target_free(target);
    return NULL;
}

struct target *target_start(struct load_context *context, const struct target_options *options,
                            struct error *error)
{
    return start_run(context, options, (struct earlier_runs){0}, NULL, error);
}

static struct earlier_runs runs_so_far(const struct watched *watched)
{
    const struct earlier_runs *earlier = &watched->earlier;
    return (struct earlier_runs){.count = earlier->count + 1,
                                 .start = earlier->count ? earlier->start : watched->start,
                                 .wall = earlier->wall + watched->wall,
                                 .user = earlier->user + watched->processes.cpu.user,
                                 .system = earlier->system + watched->processes.cpu.system};
}

bool target_repeats(const struct target *target)
{
    const struct watched *watched = &target->watched;
    return watched->earlier.count + 1 < watched->options->runs &&
           !command_failed(&watched->profile->command) && chosen_stop == STOP_TERMINATE;
}

struct target *target_repeat(struct target *target, struct error *error)
{
    struct load_context *context = target->watched.context;
    const struct target_options *options = target->watched.options;
    const struct earlier_runs earlier = runs_so_far(&target->watched);
    const struct plan plan = target->watched.plan;
    target_free(target);
    load_release_shared(context);
    profile_begin_run(context->profile);
    return start_run(context, options, earlier, &plan, error);
}

/* ---- The end of the run ---- */

static void notice_end_of_roots(struct target *target)
{
    const struct keeper_report *report = &target->launch.report;
    struct command_run *run = &target->watched.profile->command;
    if (!target->status.launched) {
        for (const pid_t *pid = target->watched.options->pids; *pid; pid++)
            if (process_in_list(&target->watched.processes, *pid))
                return;
        target->root_end = monotonic_now();
        target->status.state = TARGET_GONE;
    } else if (report->has_ended) {
        const int status = report->wait_status;
        target->root_end = report->end;
        target->status.state = WIFEXITED(status) ? TARGET_EXITED : TARGET_KILLED;
        target->status.code = run->code =
            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
        run->state = WIFEXITED(status) ? COMMAND_EXITED : COMMAND_KILLED;
        /* The terminal's signal reaches it before any order of ours. */
        run->was_stopped |= chosen_stop != STOP_TERMINATE;
        update_and_look(target);
    }
}

static bool is_over(struct target *target)
{
    if (target->status.launched)
        launch_update(&target->launch);
    if (!target->root_end)
        notice_end_of_roots(target);
    if (target->stop_time ? !target->launch.report.is_stopped : !target->root_end)
        return false;
    /* A daemon that forks twice may be between two looks. And once recording has stopped, the
     * tracker has no thread to update it. */
    if (target->root_end && (!target->watched.processes.list.count || target->watched.end))
        update_and_look(target);
    if (target->root_end && !target->watched.processes.list.count)
        return true;
    return (target->stop_time || !target->watched.options->follows_orphans) &&
           monotonic_now() - (target->root_end ? target->root_end : target->stop_time) >=
               ORPHAN_GRACE_TIME;
}

static void end_run(struct target *target)
{
    struct watched *watched = &target->watched;
    update_and_look(target);
    launch_end(&target->launch);
    target->is_over = true;
    uint64_t end = monotonic_now();
    if (target->status.launched && !watched->processes.list.count) {
        /* We may have been busy, or stopped, when its last process ended. */
        end = target->launch.report.last_end;
        watched->processes.cpu = launch_cpu_time(&target->launch);
    }
    watched->end = watched->end ? watched->end : end;
    if (target->status.launched)
        note_orphans(watched, true);
    if (target->launch.report.killed)
        note_kill(watched, target->status.name, target->launch.report.killed,
                  monotonic_now() - target->stop_time);
}

/* ---- Reading ---- */

/* Returns as a source's step does. */
static int pass_events_to_sink(struct target *target)
{
    struct watched *watched = &target->watched;
    struct event_stream *stream = &watched->stream;
    if (target->reading == BETWEEN_ROUNDS) {
        target->round_bytes = stream_begin_round(stream, watched->end);
        target->reading = IN_ROUND;
    }
    if (target->reading != IN_ROUND)
        return LONGEST_STEP_WAIT_MS;
    size_t done = 0;
    for (const struct live_event *event; (event = stream_next(stream));) {
        sink_take(watched->sink, event);
        if ((done += sizeof *event + event->size) >= STEP_BYTES)
            return 0;
    }
    sink_end_round(watched->sink, stream->is_last_round ? watched->end : stream->round_time);
    target->reading = stream->is_last_round ? ALL_READ : BETWEEN_ROUNDS;
    if (watched->end && !stream->is_last_round)
        return 0;
    return target->round_bytes > BUSY_ROUND_BYTES ? BUSY_STEP_WAIT_MS : LONGEST_STEP_WAIT_MS;
}

static void finish_reading(struct target *target)
{
    struct watched *watched = &target->watched;
    const struct cpu_time cpu = watched->processes.cpu,
                          used = {cpu.user - target->earlier_cpu.user,
                                  cpu.system - target->earlier_cpu.system};
    target->reading = FINISHED;
    stream_free(&watched->stream);
    bool is_saved = sink_finish(watched->sink, watched->end, used, &target->save_error);
    EACH_SOURCE (each, target, finish) {
        struct error later;
        is_saved &= each->source->finish(each->state, is_saved ? &target->save_error : &later);
    }
    target->save_failed = !save_finish(
        &watched->save, is_saved, command_failed(&watched->profile->command), &target->save_error);
    target_settle(target);
}

enum step target_step(struct target *target)
{
    if (target->reading == FINISHED && target->is_over)
        return STEP_DONE;
    if (!target->is_over && monotonic_now() >= target->looking.due)
        look(target);
    if (!target->is_over && is_over(target))
        end_run(target);
    if (target->reading != FINISHED) {
        target->step_wait_ms = pass_events_to_sink(target);
        EACH_SOURCE (each, target, step) {
            const int step_wait_ms = each->source->step(each->state);
            target->step_wait_ms = MINIMUM(target->step_wait_ms, step_wait_ms);
        }
        if (!target->step_wait_ms)
            return STEP_MORE;
        if (target->reading == ALL_READ)
            finish_reading(target);
    }
    if (!target->is_over)
        return STEP_WAITING;
    note_outcome(&target->watched, target->status);
    return STEP_DONE;
}

int target_patience(const struct target *target)
{
    const uint64_t now = monotonic_now(), due = MAXIMUM(target->looking.due, now);
    return (int)MINIMUM((due - now) / MILLISECOND + 1, (uint64_t)target->step_wait_ms);
}

void target_flush(struct target *target)
{
    if (target->reading != FINISHED)
        sink_flush(target->watched.sink);
}

void target_settle(struct target *target)
{
    struct watched *watched = &target->watched;
    struct facts *facts = &watched->profile->facts;
    const struct cpu_time cpu = watched->processes.cpu;
    watched->wall = (watched->end ? watched->end : monotonic_now()) - watched->start;
    watched->waiting = watched->wall - MINIMUM(watched->wall, cpu.user + cpu.system);
    if (watched->options->runs > 1)
        fact_text(facts, "run", "number", "%u of %zu", watched->earlier.count + 1,
                  watched->options->runs);
    fact_amount(facts, "run", "wall_time", watched->wall, UNIT_SECONDS);
    fact_amount(facts, "run", "user_time", cpu.user, UNIT_SECONDS);
    fact_amount(facts, "run", "system_time", cpu.system, UNIT_SECONDS);
    fact_amount(facts, "run", "waiting", watched->waiting, UNIT_SECONDS);
    resident_history_describe(&target->resident, facts);
    sink_settle(watched->sink);
    EACH_SOURCE (each, target, settle)
        each->source->settle(each->state);
    if (!target->status.launched)
        return;
    const struct earlier_runs all = runs_so_far(watched);
    watched->profile->command.wall = all.wall / all.count;
    watched->profile->command.user = all.user / all.count;
    watched->profile->command.system = all.system / all.count;
    if (target->root_end && !target->is_over &&
        monotonic_now() - target->root_end >= ORPHAN_GRACE_TIME)
        note_orphans(watched, false);
}

struct target_status target_status(const struct target *target)
{
    struct target_status status = target->status;
    status.can_take_shots = target->watched.takes_shots && !target->watched.end;
    status.is_tracing = target->watched.is_tracing;
    status.can_give_names = target->watched.gives_names && !target->watched.end;
    return status;
}

void target_take_shot(struct target *target)
{
    EACH_SOURCE (each, target, take_shot)
        each->source->take_shot(each->state);
}

bool target_trace(struct target *target, const struct function *function, struct error *error)
{
    if (target->watched.end)
        return fail(error, "The run is over, so no more calls can be timed.");
    return calls_source.trace(target->sources[CALLS_SOURCE].state, function, error);
}

void target_ask_for_names(struct target *target)
{
    EACH_SOURCE (each, target, ask_for_names)
        each->source->ask_for_names(each->state);
}

/* ---- Stopping ---- */

void target_stop_recording(struct target *target)
{
    if (!target->status.launched && !target->is_over)
        end_run(target);
    else if (!target->watched.end)
        target->watched.end = monotonic_now();
}

static void stop(struct target *target)
{
    update_and_look(target);
    if (is_over(target) || !target->status.launched || target->root_end) {
        end_run(target);
        return;
    }
    target->watched.profile->command.was_stopped = true;
    EACH_SOURCE (each, target, flush) {
        if (!target->watched.end)
            each->source->flush(each->state);
    }
    target->watched.is_stopping = true;
    target->stop_time = monotonic_now();
    sink_note_stop(target->watched.sink, target->stop_time);
    launch_stop(&target->launch, chosen_stop);
}

bool target_finish(struct target *target, FILE *progress, struct error *error)
{
    if (!target->is_over)
        stop(target);
    for (enum step step; (step = target_step(target)) != STEP_DONE;) {
        if (!target->is_over && chosen_stop == STOP_KILL)
            launch_stop(&target->launch, STOP_KILL);
        if (!target->is_over && progress && monotonic_now() > target->stop_time + SLOW_EXIT) {
            fputs("proftui: waiting up to 30 s for the command to exit. Ctrl-C kills it now.\n",
                  progress);
            progress = NULL;
        }
        poll(NULL, 0,
             step == STEP_WAITING ? MINIMUM(target_patience(target), STOPPING_STEP_WAIT_MS) : 0);
    }
    if (target->save_failed)
        *error = target->save_error;
    return !target->save_failed;
}

void target_free(struct target *target)
{
    struct watched *watched = &target->watched;
    struct error ignored;
    target_finish(target, NULL, &ignored);
    stream_free(&watched->stream);
    EACH_SOURCE (each, target, close)
        each->source->close(each->state);
    sink_free(watched->sink);
    call_site_reader_free(&watched->call_site_reader);
    process_tracker_free(watched->tracker);
    ARRAY_FREE(watched->processes.list);
    command_free(&watched->command);
    save_free(&watched->save);
    free(target);
}

void target_choose_stop(enum stop_order order)
{
    chosen_stop = order;
}

void target_abandon(void)
{
    launch_abandon();
}

void target_pause_tracing(bool is_paused)
{
    tracers_pause(is_paused);
}
