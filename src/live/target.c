#include "live/target.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/books.h"
#include "live/launch.h"
#include "live/lookout.h"
#include "live/turnover.h"
#include "model/runs.h"
#include "model/wall.h"

/* An earlier one has the first choice of the metric, and of being the sampler. The agent must be
 * the last to change the environment, since it undoes its own change. */
static const struct live_source *const sources[] = {&runtimes_source, &mono_source,  &heap_source,
                                                    &sampler_source,  &timer_source, &waits_source,
                                                    &gmon_source};

/* Processes that end this soon after the command are part of its run. */
#define STRAGGLER_TIME (200 * MILLISECOND)
#define SLOW_EXIT (3 * SECOND)

enum { STOPPING_STEP_MS = 10, MOST_NAMED_ORPHANS = 3, SMALLEST_RESERVE = 32 << 20 };

static _Atomic enum stop_order chosen_stop = STOP_TERMINATE;

struct target {
    struct watched watched;
    void *states[COUNT_OF(sources)]; /* NULL for a source that is not wanted */
    struct target_status status;
    struct launch launch;
    struct pace looking;
    struct lookout *lookout; /* NULL before and after the run */
    struct turnover turnover;
    uint64_t root_end, stop_time; /* 0 until then */
    bool is_over;                 /* the run is, though the sources may have more to read */
    struct cpu_time unwatched;    /* used before we attached */
    struct text gap;              /* why much of the CPU time is not sampled, if so */
    int patience;
    bool is_finished, save_failed;
    struct error save_error;
};

/* Each wanted source that has such a function. */
#define EACH_SOURCE(i, target, function)                \
    for (size_t(i) = 0; (i) < COUNT_OF(sources); (i)++) \
        if ((target)->states[i] && sources[i]->function)

static void look(struct target *target)
{
    pace_begin(&target->looking);
    family_update(&target->watched.family);
    lookout_report(target->lookout, &target->watched.family);
    EACH_SOURCE (i, target, look) {
        if (!target->watched.end)
            sources[i]->look(target->states[i]);
    }
    /* Enough to write the profile as a snapshot. */
    memory_reserve(SMALLEST_RESERVE + procfs_own_resident_size() / 2);
    pace_next_look(&target->looking, target->watched.start);
    lookout_expect_look(target->lookout, target->looking.due);
}

/* ---- Starting ---- */

static bool open_sources(struct target *target, struct error *error)
{
    struct watched *watched = &target->watched;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (!sources[i]->open(watched, &target->states[i], error))
            return false;
    if (!watched->options->metric || watched->has_asked_metric)
        return true;
    struct text names = {0};
    ARRAY_EACH (name, watched->offered_metrics.entries)
        text_format(&names, "%s%s", names.length ? ", " : "", name->text);
    fail(error, "%s: '%s' cannot be measured while it runs. Choose one of: %s.",
         target->status.name, watched->options->metric, text_string(&names));
    text_free(&names);
    return false;
}

static bool start_sources(struct target *target, pid_t pid, struct error *error)
{
    struct watched *watched = &target->watched;
    target->status.pid = watched->pid = pid;
    EACH_SOURCE (i, target, start) {
        if (!sources[i]->start(target->states[i], error))
            return false;
    }
    fact_id(&watched->profile->facts, "run", "pid", (uint64_t)pid);
    if (!(target->status.sampler = watched->sampler))
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, "sampler",
                 "Stacks and libraries cannot be sampled. %s", watched->why_unsampled.text);
    return true;
}

static bool launch(struct target *target, struct error *error)
{
    struct watched *watched = &target->watched;
    char *const *words = watched->options->command;
    char *path = find_command(words[0], error);
    watched->program = profile_string(watched->profile, path);
    free(path);
    watched->command = command_new(words);
    watched->profile->command.argv = words;
    watched->profile->command.state = COMMAND_RUNNING;
    watched->profile->command.was_stopped = false;
    target->status.name = profile_string(watched->profile, base_name(words[0]));
    origin_command(watched->profile, command_line(watched->profile, words));
    if (!watched->program || !open_sources(target, error))
        return false;
    const struct keeper_plan plan = {.path = watched->program,
                                     .arguments = watched->command.arguments.items,
                                     .environment = watched->command.environment.items,
                                     .output_fd = watched->options->output_fd,
                                     .shares_terminal =
                                         watched->options->output_fd == STDERR_FILENO};
    if (!launch_prepare(&target->launch, plan, error))
        return false;
    watched->family.keeper = target->launch.keeper;
    if (!start_sources(target, target->launch.report.pid, error))
        return false;
    watched->start = monotonic_now();
    if (watched->earlier.count)
        profile_place_run(watched->profile, watched->start - watched->earlier.start);
    return launch_release(&target->launch, watched->program, error) &&
           (target->lookout = lookout_start(watched, error));
}

static bool attach(struct target *target, struct error *error)
{
    struct watched *watched = &target->watched;
    const pid_t pid = watched->options->pid;
    if (!family_add(&watched->family, pid) || watched->family.members.items[0].state.has_ended)
        return fail(error, "process %d: no such process is running. Find its pid with pgrep or ps.",
                    pid);
    const struct process_state state = watched->family.members.items[0].state;
    target->status.name = profile_string(watched->profile, state.name);
    /* The kernel has counted since the process began, so the account starts there too. */
    watched->start = monotonic_now() - procfs_age(&state);
    char *line = procfs_command(pid);
    origin_command(watched->profile, line ? line : state.name);
    free(line);
    if (!open_sources(target, error) || !start_sources(target, pid, error) ||
        !(target->lookout = lookout_start(watched, error)))
        return false;
    look(target);
    target->unwatched = watched->family.cpu;
    return watched->sampler || watched->is_readable ||
           fail(error, "%s", watched->why_unsampled.text);
}

static struct target *start_run(struct load_context *context, const struct target_options *options,
                                struct earlier_runs earlier, struct error *error)
{
    struct target *target = allocate_zeroed(1, sizeof *target);
    target->watched.earlier = earlier;
    target->watched.context = context;
    target->watched.profile = context->profile;
    target->watched.options = options;
    context->profile->asked_metric = profile_string(context->profile, options->metric);
    target->status.launched = options->command;
    target->launch.socket = -1;
    if (save_begin(&target->watched.save, options->save_folder, error) &&
        (options->command ? launch : attach)(target, error))
        return target;
    launch_end(&target->launch);
    target->is_finished = target->is_over = true;
    target_free(target);
    return NULL;
}

struct target *target_start(struct load_context *context, const struct target_options *options,
                            struct error *error)
{
    return start_run(context, options, (struct earlier_runs){0}, error);
}

static struct earlier_runs runs_so_far(const struct watched *watched)
{
    const struct earlier_runs *earlier = &watched->earlier;
    return (struct earlier_runs){.count = earlier->count + 1,
                                 .start = earlier->count ? earlier->start : watched->start,
                                 .wall = earlier->wall + watched->wall,
                                 .user = earlier->user + watched->family.cpu.user,
                                 .system = earlier->system + watched->family.cpu.system,
                                 .sampled = earlier->sampled + sampled_time(watched),
                                 .lacked_locked_memory = watched->lacks_locked_memory};
}

bool target_repeats(const struct target *target)
{
    const struct watched *watched = &target->watched;
    return watched->earlier.count + 1 < watched->options->runs &&
           !command_failed(&watched->profile->command);
}

struct target *target_repeat(struct target *target, struct error *error)
{
    struct load_context *context = target->watched.context;
    const struct target_options *options = target->watched.options;
    const struct earlier_runs earlier = runs_so_far(&target->watched);
    target_free(target);
    load_release_shared(context);
    profile_begin_run(context->profile);
    return start_run(context, options, earlier, error);
}

/* ---- Watching ---- */

static void notice_end_of_root(struct target *target)
{
    const struct keeper_report *report = &target->launch.report;
    struct command_run *run = &target->watched.profile->command;
    if (!target->status.launched) {
        if (!family_running_member(&target->watched.family, target->status.pid)) {
            target->root_end = monotonic_now();
            target->status.state = TARGET_GONE;
        }
    } else if (report->has_ended) {
        const int status = report->wait_status;
        target->root_end = report->end;
        target->status.state = WIFEXITED(status) ? TARGET_EXITED : TARGET_KILLED;
        target->status.code = run->code =
            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
        run->state = WIFEXITED(status) ? COMMAND_EXITED : COMMAND_KILLED;
        /* The terminal's signal reaches it before any order of ours. */
        run->was_stopped |= chosen_stop != STOP_TERMINATE;
        look(target);
    }
}

static bool is_over(struct target *target)
{
    if (target->status.launched)
        launch_update(&target->launch);
    if (!target->root_end)
        notice_end_of_root(target);
    if (target->stop_time ? !target->launch.report.is_stopped : !target->root_end)
        return false;
    if (target->root_end && !family_running_member(&target->watched.family, ANY_MEMBER))
        return true;
    return (target->stop_time || !target->watched.options->follows_orphans) &&
           monotonic_now() - (target->root_end ? target->root_end : target->stop_time) >=
               STRAGGLER_TIME;
}

static void note_orphans(struct target *target)
{
    const struct family *family = &target->watched.family;
    struct notes *notes = &target->watched.profile->notes;
    struct text names = {0}, pids = {0};
    size_t count = 0;
    ARRAY_EACH (member, family->members) {
        if (member->state.has_ended || family_running_member(family, member->state.parent))
            continue;
        if (count++ < MOST_NAMED_ORPHANS)
            text_format(&names, "%s%s", names.length ? ", " : "", member->state.name);
        text_format(&pids, "%s%d", pids.length ? "," : "", member->pid);
    }
    if (count > MOST_NAMED_ORPHANS)
        text_format(&names, " and %zu more", count - MOST_NAMED_ORPHANS);
    const char *them = count == 1 ? "it" : "them";
    if (!count)
        note_withdraw(notes, NOTE_LEFT_RUNNING, "");
    else if (target->is_over)
        note_set(notes, NOTE_LEFT_RUNNING, "",
                 "%s %s left running. Watch %s with `proftui -p %s`%s.", names.data,
                 count == 1 ? "was" : "were", them, pids.data,
                 target->watched.options->follows_orphans ? "" : ", or next time add --duration");
    else
        note_set(notes, NOTE_LEFT_RUNNING, "",
                 "The command has exited, and proftui is still watching %s. Quitting leaves %s "
                 "running; `proftui -p %s` watches %s again.",
                 names.data, them, pids.data, them);
    text_free(&names);
    text_free(&pids);
}

static void end_run(struct target *target)
{
    struct watched *watched = &target->watched;
    look(target);
    launch_end(&target->launch);
    lookout_free(target->lookout);
    target->lookout = NULL;
    target->is_over = true;
    uint64_t end = monotonic_now();
    if (target->status.launched && !family_running_member(&watched->family, ANY_MEMBER)) {
        /* We may have been busy, or stopped, when its last process ended. */
        end = target->launch.report.last_end;
        watched->family.cpu = launch_cpu_time(&target->launch);
    }
    watched->end = watched->end ? watched->end : end;
    if (target->status.launched)
        note_orphans(target);
    if (target->launch.report.killed)
        note_set(&watched->profile->notes, NOTE_COMMAND_KILLED, "",
                 "%s was asked to stop, but %u process%s had not exited %s later, and got SIGKILL. "
                 "Check any files that it was writing.",
                 target->status.name, target->launch.report.killed,
                 target->launch.report.killed == 1 ? "" : "es",
                 figure_time(monotonic_now() - target->stop_time).text);
}

static void note_outcome(struct target *target)
{
    const struct watched *watched = &target->watched;
    struct profile *profile = watched->profile;
    const struct target_status status = target->status;
    char *outcome =
        status.state == TARGET_EXITED ? format_string("exited with status %d", status.code)
        : status.state == TARGET_KILLED
            ? format_string("was ended by signal %d (%s)", status.code, strsignal(status.code))
            : copy_string(status.state == TARGET_GONE ? "ended" : "was left running");
    fact_text(&profile->facts, "run", "outcome", "%s", outcome);
    if (command_failed(&profile->command))
        note_set(&profile->notes, NOTE_COMMAND_FAILED, "",
                 "%s %s. This is the profile of a run that failed: see its output for why.",
                 status.name, outcome);
    bool has_data = false;
    for (metric_id id = 0; id < profile->metrics.count; id++)
        has_data |= profile->metrics.items[id].is_wall && !watched->options->metric
                        ? profile_has_waits(profile)
                        : profile_metric_total(profile, id).value > 0;
    const char *why = "It used too little CPU time to be sampled: give it more work, or watch for "
                      "longer.";
    if (!watched->sampler)
        why = watched->why_unsampled.text;
    else if (target->gap.length)
        why = target->gap.data;
    else if (watched->coverage.lacks_clock && watched->options->metric)
        why = "Nothing happened that this metric counts: choose another with -m.";
    if (!has_data)
        note_set(&profile->notes, NOTE_NO_DATA, "target", "Nothing was measured, and %s %s. %s",
                 status.name, outcome, why);
    free(outcome);
}

static void step_sources(struct target *target)
{
    target->patience = LONGEST_PATIENCE;
    EACH_SOURCE (i, target, step) {
        const int patience = sources[i]->step(target->states[i]);
        target->patience = MINIMUM(target->patience, patience);
    }
}

static void forget_departed(struct target *target)
{
    struct departures gone = {0};
    if (target->is_finished ? !turnover_finish(&target->watched, &gone)
                            : !turnover_sweep(&target->turnover, &target->watched, &gone))
        return;
    EACH_SOURCE (i, target, forget)
        sources[i]->forget(target->states[i], &gone);
    departures_free(&gone);
}

static void finish_sources(struct target *target)
{
    target->is_finished = true;
    EACH_SOURCE (i, target, finish) {
        struct error error;
        if (!sources[i]->finish(target->states[i], &error) && !target->save_failed) {
            target->save_failed = true;
            target->save_error = error;
        }
    }
    target->save_failed =
        !save_finish(&target->watched.save, !target->save_failed,
                     command_failed(&target->watched.profile->command), &target->save_error);
    forget_departed(target);
    target_settle(target);
}

enum step target_step(struct target *target)
{
    if (target->is_finished && target->is_over)
        return STEP_DONE;
    if (!target->is_over && monotonic_now() >= target->looking.due)
        look(target);
    if (!target->is_over && is_over(target))
        end_run(target);
    if (!target->is_finished) {
        step_sources(target);
        if (!target->patience)
            return STEP_MORE;
        forget_departed(target);
        if (target->watched.end)
            finish_sources(target);
    }
    if (!target->is_over)
        return STEP_WAITING;
    note_outcome(target);
    return STEP_DONE;
}

int target_patience(const struct target *target)
{
    const uint64_t now = monotonic_now(), due = MAXIMUM(target->looking.due, now);
    return (int)MINIMUM((due - now) / MILLISECOND + 1, (uint64_t)target->patience);
}

void target_settle(struct target *target)
{
    struct watched *watched = &target->watched;
    struct facts *facts = &watched->profile->facts;
    const struct cpu_time cpu = watched->family.cpu;
    watched->wall = (watched->end ? watched->end : monotonic_now()) - watched->start;
    watched->waiting = watched->wall - MINIMUM(watched->wall, cpu.user + cpu.system);
    if (watched->options->runs > 1)
        fact_text(facts, "run", "number", "%u of %zu", watched->earlier.count + 1,
                  watched->options->runs);
    fact_amount(facts, "run", "wall_time", watched->wall, UNIT_SECONDS);
    fact_amount(facts, "run", "user_time", cpu.user, UNIT_SECONDS);
    fact_amount(facts, "run", "system_time", cpu.system, UNIT_SECONDS);
    fact_amount(facts, "run", "waiting", watched->waiting, UNIT_SECONDS);
    EACH_SOURCE (i, target, settle)
        sources[i]->settle(target->states[i]);
    if (target->status.launched) {
        const struct earlier_runs all = runs_so_far(watched);
        watched->profile->command.wall = all.wall / all.count;
        watched->profile->command.user = all.user / all.count;
        watched->profile->command.system = all.system / all.count;
    }
    /* What a source has yet to read is not missing. */
    if (target->patience) {
        text_clear(&target->gap);
        balance_books(watched,
                      (struct cpu_time){cpu.user - target->unwatched.user,
                                        cpu.system - target->unwatched.system},
                      &target->gap);
    }
    label_threads(watched);
    if (target->status.launched && target->root_end && !target->is_over &&
        monotonic_now() - target->root_end >= STRAGGLER_TIME)
        note_orphans(target);
}

struct target_status target_status(const struct target *target)
{
    struct target_status status = target->status;
    status.can_take_shots = target->watched.takes_shots && !target->watched.end;
    return status;
}

void target_take_shot(struct target *target)
{
    EACH_SOURCE (i, target, take_shot)
        sources[i]->take_shot(target->states[i]);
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
    look(target);
    if (is_over(target) || !target->status.launched || target->root_end) {
        end_run(target);
        return;
    }
    target->watched.profile->command.was_stopped = true;
    EACH_SOURCE (i, target, flush) {
        if (!target->watched.end)
            sources[i]->flush(target->states[i]);
    }
    target->watched.is_stopping = true;
    target->stop_time = monotonic_now();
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
             step == STEP_WAITING ? MINIMUM(target_patience(target), STOPPING_STEP_MS) : 0);
    }
    if (target->save_failed)
        *error = target->save_error;
    return !target->save_failed;
}

void target_free(struct target *target)
{
    struct error ignored;
    target_finish(target, NULL, &ignored);
    EACH_SOURCE (i, target, close)
        sources[i]->close(target->states[i]);
    lookout_free(target->lookout);
    save_free(&target->watched.save);
    family_free(&target->watched.family);
    command_free(&target->watched.command);
    pool_free(&target->watched.offered_metrics);
    text_free(&target->gap);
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
