#include "live/target.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "live/account.h"
#include "live/command.h"
#include "live/launch.h"
#include "live/mono.h"
#include "live/pace.h"
#include "live/profiled.h"
#include "live/sampler.h"

#define LOOK_INTERVAL (100 * MILLISECOND)
#define SCAN_INTERVAL (500 * MILLISECOND)
#define ACCOUNT_INTERVAL (250 * MILLISECOND)
/* For a program that the command left to start in the background. */
#define STRAGGLER_TIME (200 * MILLISECOND)

/* The parts of a core, as 1/N, that each repeated job may take. */
enum { LOOK_SHARE = 70, SCAN_SHARE = 500, ACCOUNT_SHARE = 500 };
enum { LONGEST_PATIENCE_MS = 50, TERMINATION_MS = 2000, TERMINATION_STEP_MS = 20 };

struct target {
    struct load_context *context;
    struct target_status status;
    char *save_folder;
    uint64_t start, end; /* `end` is 0 until the last process that matters has ended */
    uint64_t root_end;
    bool is_finished, save_failed;
    struct error save_error;

    struct command command;
    struct launch launch;
    struct tree tree;
    struct profiled profiled;
    struct sampler *sampler;
    struct mono *mono;
    struct pace looking, scanning, accounting;
};

/* ---- Starting ---- */

static bool make_save_folder(const char *folder, struct error *error)
{
    char *path = format_string("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    const bool is_usable = access(path, W_OK | X_OK) == 0;
    const int failure = errno;
    free(path);
    return is_usable ||
           fail(error, "%s: cannot save there: %s. Give --save a folder that can be written to.",
                folder, strerror(failure));
}

static bool start_sampler(struct target *target, const struct target_options *options,
                          struct error *error)
{
    char *path = options->save_folder ? format_string("%s/perf.data", options->save_folder) : NULL;
    target->sampler =
        sampler_start(target->context,
                      &(struct sampler_options){.pid = target->status.pid,
                                                .before_exec = target->status.launched,
                                                .frequency = options->frequency,
                                                .dwarf = options->call_graph == CALL_GRAPH_DWARF,
                                                .save_path = path},
                      error);
    free(path);
    if (!target->sampler)
        note_set(&target->context->profile->notes, NOTE_LIVE_LIMITED, "sampler",
                 "Stacks and libraries cannot be sampled. %s", error->text);
    return target->sampler;
}

static void state_command(struct profile *profile, char *const *words)
{
    struct text line = {0};
    for (char *const *word = words; *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t") ? "'" : "";
        text_format(&line, "%s%s%s%s", word == words ? "" : " ", quote, *word, quote);
    }
    origin_command(profile, text_string(&line));
    text_free(&line);
}

static bool run_command(struct target *target, const struct target_options *options,
                        const char *path, struct error *error)
{
    struct profile *profile = target->context->profile;
    struct command *command = &target->command;
    if (mono_is_wanted(options) && !(target->mono = mono_prepare(target->context, options, error)))
        note_set(&profile->notes, NOTE_LIVE_LIMITED, "mono", "%s", error->text);
    *command = command_prepare(options->command, target->mono ? mono_option(target->mono) : NULL);
    state_command(profile, options->command);
    if (target->mono && mono_option(target->mono))
        fact_text(&profile->facts, "run", "added_option", "%s", mono_option(target->mono));

    profiled_expect(&target->profiled, path);
    for (char *const *word = options->command + 1; *word; word++)
        if (access(*word, X_OK) == 0)
            profiled_expect(&target->profiled, *word);
    harvest_scan(&target->profiled.harvest, command->gmon_prefix, SCAN_BEFORE_START, &target->tree);

    if (!launch_prepare(&target->launch, path, command->arguments.items, command->environment.items,
                        options->output_fd, error))
        return false;
    target->status.pid = target->launch.pid;
    target->profiled.harvest.first_local_pid = command->is_mpi ? 0 : target->launch.pid;
    target->tree.keeper = target->launch.keeper;
    if (target->mono)
        mono_started(target->mono, target->status.pid);
    else
        start_sampler(target, options, error);
    target->start = monotonic_now();
    return launch_release(&target->launch, path, error);
}

static bool launch(struct target *target, const struct target_options *options, struct error *error)
{
    target->status.name = profile_string(target->context->profile, base_name(options->command[0]));
    char *path = find_command(options->command[0], error);
    const bool runs = path && run_command(target, options, path, error);
    free(path);
    return runs;
}

static uint64_t age_of(const struct process_state *state)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    const uint64_t since_boot = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    return since_boot - MINIMUM(state->start, since_boot);
}

static void describe_attached(struct target *target)
{
    struct profile *profile = target->context->profile;
    const struct process_state *state = &target->tree.members.items[0].state;
    target->status.name = profile_string(profile, state->name);
    /* gmon has counted since the process began, so the account starts there too. */
    target->start = monotonic_now() - age_of(state);
    struct text words = {0};
    procfs_read(target->status.pid, "cmdline", &words);
    for (size_t i = 0; i + 1 < words.length; i++)
        words.data[i] = (char)(words.data[i] ? words.data[i] : ' ');
    origin_command(profile, words.length ? words.data : state->name);
    text_free(&words);
}

static bool attach(struct target *target, const struct target_options *options, struct error *error)
{
    const pid_t pid = target->status.pid = options->pid;
    if (!tree_add(&target->tree, pid) || target->tree.members.items[0].state.has_ended)
        return fail(error, "process %d: no such process is running. Find its pid with pgrep or ps.",
                    pid);
    describe_attached(target);
    const bool is_sampled = start_sampler(target, options, error);
    target->profiled.is_attaching = true;
    tree_update(&target->tree);
    profiled_look(&target->profiled, &target->tree);
    target->profiled.is_attaching = false;
    return is_sampled || target->profiled.running;
}

struct target *target_start(struct load_context *context, const struct target_options *options,
                            struct error *error)
{
    if (options->save_folder && !make_save_folder(options->save_folder, error))
        return NULL;
    struct target *target = allocate_zeroed(1, sizeof *target);
    target->context = context;
    target->status.launched = options->command;
    target->launch.socket = -1;
    target->save_folder = options->save_folder ? copy_string(options->save_folder) : NULL;
    target->profiled.harvest.collection = gmon_collection(context);
    target->profiled.harvest.collection->is_live = true;
    target->profiled.harvest.keeps_recordings = options->save_folder;
    if ((options->command ? launch : attach)(target, options, error)) {
        fact_id(&context->profile->facts, "run", "pid", (uint64_t)target->status.pid);
        return target;
    }
    profiled_finish(&target->profiled, &target->tree);
    launch_end(&target->launch);
    target->is_finished = true;
    target_free(target);
    return NULL;
}

/* ---- Watching ---- */

static void look(struct target *target)
{
    pace_begin(&target->looking);
    tree_update(&target->tree);
    profiled_look(&target->profiled, &target->tree);
    /* Often at first, so that short runs and early forks are seen. */
    const uint64_t age = monotonic_now() - target->start;
    pace_end(&target->looking, MINIMUM(MILLISECOND + age / 8, LOOK_INTERVAL),
             age < SECOND ? 4 : LOOK_SHARE);
}

static bool root_has_ended(struct target *target)
{
    if (target->status.launched)
        return launch_wait(&target->launch, 0);
    return !tree_running_member(&target->tree, target->status.pid);
}

static bool any_is_running(const struct tree *tree)
{
    ARRAY_EACH (member, tree->members)
        if (!member->state.has_ended)
            return true;
    return false;
}

/* A -pg program that goes on in the background is still what the user came to see. */
static bool is_over(struct target *target)
{
    if (!target->root_end && root_has_ended(target)) {
        target->root_end = monotonic_now();
        look(target);
    }
    return target->root_end && !target->profiled.running &&
           (!any_is_running(&target->tree) || monotonic_now() - target->root_end > STRAGGLER_TIME);
}

static void set_final_status(struct target *target)
{
    const int status = target->launch.wait_status;
    if (target->status.launched) {
        target->status.state = WIFEXITED(status) ? TARGET_EXITED : TARGET_KILLED;
        target->status.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    } else if (target->root_end) {
        target->status.state = TARGET_GONE;
    }
}

static void save(struct target *target, bool sampler_saved)
{
    struct error *error = &target->save_error;
    const bool gmon_saved =
        !target->save_folder || harvest_save(&target->profiled.harvest, target->save_folder, error);
    const bool mono_saved = !target->mono || mono_save(target->mono, error);
    target->save_failed = !sampler_saved || !gmon_saved || !mono_saved;
}

/* No more will be counted. Only Mono's file may still have more to read. */
static void end_run(struct target *target)
{
    target->end = monotonic_now();
    launch_end(&target->launch);
    set_final_status(target);
    if (target->mono)
        mono_ended(target->mono);
    profiled_finish(&target->profiled, &target->tree);
    if (target->status.launched)
        harvest_scan(&target->profiled.harvest, target->command.gmon_prefix, SCAN_AT_END,
                     &target->tree);
}

static void note_outcome(struct target *target)
{
    struct profile *profile = target->context->profile;
    const struct target_status status = target->status;
    char *outcome =
        status.state == TARGET_EXITED ? format_string("exited with status %d", status.code)
        : status.state == TARGET_KILLED
            ? format_string("was ended by signal %d (%s)", status.code, strsignal(status.code))
            : copy_string(status.state == TARGET_GONE ? "ended" : "was left running");
    fact_text(&profile->facts, "run", "outcome", "%s", outcome);
    if (target->profiled.unfinished)
        origin_truncated(
            profile,
            "%s -pg process%s ended without a gmon.out of %s own. What was last read from "
            "memory is shown, so about the last 0.1 s is missing. A signal, _exit and exec "
            "write no file, and processes overwrite each other's unless " PREFIX_VARIABLE
            " is set.",
            figure_exact(target->profiled.unfinished).text,
            target->profiled.unfinished == 1 ? "" : "es",
            target->profiled.unfinished == 1 ? "its" : "their");
    bool has_data = false;
    for (metric_id id = 0; id < profile->metrics.count; id++)
        has_data |= profile_metric_total(profile, id).value > 0;
    if (!has_data) {
        const struct note *limit = note_find(&profile->notes, NOTE_LIVE_LIMITED);
        note_set(&profile->notes, NOTE_NO_DATA, "target", "Nothing was measured, and %s %s. %s",
                 status.name, outcome,
                 limit ? limit->text
                       : "It used too little CPU time to be sampled: give it more work, or watch "
                         "for longer.");
    }
    free(outcome);
}

static void complete(struct target *target)
{
    target->is_finished = true;
    save(target, !target->sampler || sampler_finish(target->sampler, &target->save_error));
    target->accounting.due = 0;
    target_settle(target);
    note_outcome(target);
}

enum step target_step(struct target *target)
{
    if (target->is_finished)
        return STEP_DONE;
    if (!target->end) {
        const uint64_t now = monotonic_now();
        if (now >= target->looking.due)
            look(target);
        if (target->sampler)
            sampler_step(target->sampler);
        if (target->command.gmon_prefix && now >= target->scanning.due) {
            pace_begin(&target->scanning);
            harvest_scan(&target->profiled.harvest, target->command.gmon_prefix, SCAN_WHILE_RUNNING,
                         &target->tree);
            pace_end(&target->scanning, SCAN_INTERVAL, SCAN_SHARE);
        }
        if (is_over(target))
            end_run(target);
    }
    if (target->mono && mono_step(target->mono))
        return STEP_MORE;
    if (!target->end)
        return STEP_WAITING;
    complete(target);
    return STEP_DONE;
}

int target_patience(const struct target *target)
{
    const uint64_t now = monotonic_now(), due = MAXIMUM(target->looking.due, now);
    const int patience = (int)MINIMUM((due - now) / MILLISECOND + 1, LONGEST_PATIENCE_MS);
    return target->sampler ? MINIMUM(patience, sampler_patience(target->sampler)) : patience;
}

/* The sampler's threads get their process's rank too. */
static void label_ranks(struct target *target)
{
    ARRAY_EACH (thread, target->context->profile->threads) {
        const uint32_t rank = idmap_get(&target->profiled.ranks, (uint64_t)thread->pid);
        if (rank != NO_ID)
            thread->rank = rank;
    }
}

void target_settle(struct target *target)
{
    struct gmon_collection *collection = target->profiled.harvest.collection;
    struct profile *profile = target->context->profile;
    if (target->sampler && !target->is_finished)
        sampler_settle(target->sampler);
    if (target->mono)
        mono_settle(target->mono);
    profile_origin(profile)->format = collection->programs.count ? "gmon"
                                      : target->mono             ? "mlpd"
                                                                 : "perf";
    label_ranks(target);
    gmon_describe(collection);
    /* Early on, calls may just not have happened yet. */
    if (!target->is_finished && monotonic_now() - target->start < SECOND)
        note_withdraw(&profile->notes, NOTE_NO_ARCS, "gmon");

    const uint64_t now = monotonic_now();
    if (now < target->accounting.due)
        return;
    pace_begin(&target->accounting);
    const bool is_exact = target->status.launched && target->end;
    account_for_time(collection,
                     (struct run_times){.wall = (target->end ? target->end : now) - target->start,
                                        .cpu = is_exact ? target->launch.cpu : target->tree.cpu,
                                        .began_unwatched = !target->status.launched});
    pace_end(&target->accounting, ACCOUNT_INTERVAL, ACCOUNT_SHARE);
}

struct target_status target_status(const struct target *target)
{
    return target->status;
}

/* ---- Stopping ---- */

/* A program that handles SIGTERM gets the time to exit, and so to write its files. */
static void stop_command(struct target *target)
{
    if (target->mono && !target->root_end)
        mono_flush(target->mono);
    const uint64_t unfinished = target->profiled.unfinished;
    launch_terminate(&target->launch);
    for (int waited = 0; waited < TERMINATION_MS; waited += TERMINATION_STEP_MS) {
        const bool has_ended = launch_wait(&target->launch, TERMINATION_STEP_MS);
        if (target->sampler)
            sampler_step(target->sampler);
        if (has_ended || monotonic_now() >= target->looking.due)
            look(target);
        if (has_ended)
            break;
    }
    /* They were read just before, so nothing is missing. */
    target->profiled.unfinished = unfinished;
}

bool target_finish(struct target *target, struct error *error)
{
    if (!target->end) {
        look(target);
        if (!is_over(target) && target->status.launched)
            stop_command(target);
        end_run(target);
    }
    while (target_step(target) != STEP_DONE)
        continue;
    if (target->save_failed)
        *error = target->save_error;
    return !target->save_failed;
}

void target_free(struct target *target)
{
    if (!target)
        return;
    struct error ignored;
    if (!target->is_finished)
        target_finish(target, &ignored);
    sampler_free(target->sampler);
    mono_free(target->mono);
    profiled_free(&target->profiled);
    tree_free(&target->tree);
    command_free(&target->command);
    free(target->save_folder);
    free(target);
}

void target_kill_launched(void)
{
    launch_abandon();
}
