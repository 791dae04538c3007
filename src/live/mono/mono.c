/* Mono's log profiler, for the metrics that no sampler gives. Our library starts it in each Mono of
 * the command, and puts the logs in a private folder: see mono_agent/protocol.h. */
#include "live/mono/mono.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "live/mono/agent.h"
#include "live/mono/log.h"
#include "live/runtimes/survey.h"
#include "mono_agent/protocol.h"

#define FILE_NAME "output.mlpd"
#define LONGEST_SHOT (10 * SECOND)

enum {
    /* Mono writes this much at a time. */
    BUFFER_SIZE = 64 * 1024,
    FLUSH_WAIT_MS = 250,
    /* Mono's own default. Each tick signals every thread, idle or not. */
    SAMPLE_RATE = 100,
};

struct mono {
    struct watched *watched;
    struct library agent;
    char *folder_path;
    DIR *folder;
    ARRAY(struct mono_log) logs;
    char *full_folder;    /* whose disk filled up; or NULL */
    bool has_silent_mono; /* one started, and wrote nothing */
};

/* ---- Choosing ---- */

/* The events that each metric takes. Stacks are as deep as the profiler allows. */
static const struct recording_of_metric {
    const char *metric, *events;
} recordings[] = {
    {"samples", NULL},        {"time", "calls,calldepth=10000"}, {"calls", "calls,calldepth=10000"},
    {"alloc-bytes", "alloc"}, {"alloc-count", "alloc"},          {"throws", "exception"},
    {"lock-wait", "monitor"}, {"heap-bytes", "heapshot,alloc"},
};

static const struct recording_of_metric *recording_of(const char *metric)
{
    for (size_t i = 0; metric && i < COUNT_OF(recordings); i++)
        if (strcmp(recordings[i].metric, metric) == 0)
            return &recordings[i];
    return NULL;
}

static bool starts_mono(const struct target_options *options)
{
    if (!options->command)
        return false;
    struct survey survey = survey_command(options->command);
    const bool found = survey_found(&survey, RUNTIME_MONO);
    survey_free(&survey);
    return found;
}

/* What follows --profile=log in Mono's own arguments or its variable, or NULL. */
static const char *given_options(char *const *command)
{
    const char *found = NULL, *variable = getenv("MONO_ENV_OPTIONS");
    for (; *command && !found && !ends_with(*command, ".exe"); command++)
        found = starts_with(*command, MONO_LOG_OPTION) ? *command : NULL;
    if (!found && variable)
        found = strstr(variable, MONO_LOG_OPTION);
    return found ? found + strlen(MONO_LOG_OPTION) : NULL;
}

static bool writes_file(const char *given)
{
    return !strstr(given, "output=|") && !strstr(given, "output=#") && !strstr(given, ",report") &&
           !starts_with(given, ":report");
}

bool mono_log_is_wanted(const struct target_options *options)
{
    if (!starts_mono(options))
        return false;
    const char *given = given_options(options->command);
    return options->metric ? recording_of(options->metric) != NULL : given && writes_file(given);
}

const char *mono_log_metric(const struct target_options *options, size_t index)
{
    return index < COUNT_OF(recordings) && starts_mono(options) ? recordings[index].metric : NULL;
}

/* ---- Starting ---- */

static void ask_for_events(struct watched *watched, const struct recording_of_metric *recording)
{
    const uint32_t frequency = watched->options->frequency;
    /* On the wall clock, the signals would swamp a process that is idle or short of a CPU. */
    char *options = recording->events
                        ? format_string("%s,maxframes=32", recording->events)
                        : format_string("sample=%u,maxframes=32",
                                        frequency == DEFAULT_FREQUENCY ? SAMPLE_RATE : frequency);
    command_set_variable(&watched->command, MONO_LOG_VARIABLE, options);
    fact_text(&watched->profile->facts, "run", "added_option", MONO_LOG_OPTION ":%s", options);
    free(options);
}

static bool make_folder(struct mono *mono, struct error *error)
{
    char *pattern = format_string("%s/proftui-XXXXXX", temporary_folder());
    mono->folder_path = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    free(pattern);
    if (!mono->folder_path || !(mono->folder = opendir(mono->folder_path)))
        return fail(error, "Mono has nowhere to record. %s: %s. Set TMPDIR to another folder.",
                    temporary_folder(), strerror(errno));
    command_set_variable(&mono->watched->command, MONO_FOLDER_VARIABLE, mono->folder_path);
    return true;
}

static bool open_mono(struct watched *watched, void **state, struct error *error)
{
    const struct target_options *options = watched->options;
    const char *given = given_options(options->command);
    if (given && !writes_file(given))
        return fail(error, "Mono's options send its profile where proftui cannot follow. Give it "
                           "output=FILE, or leave --profile out.");
    struct mono *mono = *state = allocate_zeroed(1, sizeof *mono);
    mono->watched = watched;
    if (!given)
        ask_for_events(watched, recording_of(options->metric));
    profile_origin(watched->profile)->format = "mlpd";
    return make_folder(mono, error) && mono_agent_preload(&mono->agent, watched, error) &&
           save_is_possible(&watched->save, FILE_NAME, error);
}

/* ---- Following the logs ---- */

static void find_logs(struct mono *mono)
{
    mono->has_silent_mono = false;
    rewinddir(mono->folder);
    for (const struct dirent *entry; (entry = readdir(mono->folder));) {
        if (!ends_with(entry->d_name, MONO_LOG_ENDING))
            continue;
        struct mono_log log;
        if (mono_log_open(&log, mono->watched, dirfd(mono->folder),
                          (pid_t)strtol(entry->d_name, NULL, 10), !mono->logs.count))
            ARRAY_PUSH(mono->logs, log);
        else
            mono->has_silent_mono = true;
    }
}

/* Mono says nothing when its writes fail. */
static void check_disk(struct mono *mono, const char *file)
{
    struct statvfs disk;
    if (!mono->full_folder && file && statvfs(file, &disk) == 0 && disk.f_blocks &&
        (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < BUFFER_SIZE)
        mono->full_folder = folder_of(file);
}

static int step_logs(void *state)
{
    struct mono *mono = state;
    struct watched *watched = mono->watched;
    check_disk(mono, mono->folder_path);
    find_logs(mono);
    bool has_more = false;
    watched->takes_shots = false;
    ARRAY_EACH (log, mono->logs) {
        if (log->is_read)
            continue;
        check_disk(mono, log->users_path);
        has_more |= mono_log_step(log, dirfd(mono->folder));
        watched->takes_shots |= log->takes_shots && log->shot_socket >= 0;
        if (log->is_read && !watched->options->save_folder)
            mono_log_release(log);
    }
    return has_more ? 0 : LONGEST_STEP_WAIT_MS;
}

static size_t ask_for_shots(struct mono *mono)
{
    size_t asked = 0;
    ARRAY_EACH (log, mono->logs)
        asked += !mono->watched->end && mono_log_ask_for_shot(log);
    return asked;
}

static void take_shot(void *state)
{
    ask_for_shots(state);
}

static size_t shots_since(const struct heap *heap, uint64_t time)
{
    size_t count = 0;
    ARRAY_EACH (shot, heap->shots)
        count += shot->time >= time;
    return count;
}

/* Mono takes a shot when it exits, but not when a signal ends it. Its clock is ours. */
static void await_last_shots(struct mono *mono)
{
    const uint64_t start = monotonic_now();
    const size_t asked = ask_for_shots(mono);
    while (shots_since(&mono->watched->profile->heap, start) < asked &&
           monotonic_now() < start + LONGEST_SHOT && mono->watched->takes_shots)
        poll(NULL, 0, step_logs(mono));
}

static void flush(void *state)
{
    struct mono *mono = state;
    const struct target_options *options = mono->watched->options;
    step_logs(mono);
    /* Its last moments are worth a wait only for a report or a saved file. */
    if (options->save_folder || options->output_fd == STDERR_FILENO)
        await_last_shots(mono);
    bool is_asked = false;
    ARRAY_EACH (log, mono->logs)
        is_asked |= mono_log_ask_for_flush(log);
    if (is_asked)
        poll(NULL, 0, FLUSH_WAIT_MS);
}

static void settle(void *state)
{
    struct mono *mono = state;
    ARRAY_EACH (log, mono->logs)
        if (!log->is_read)
            reader_settle(log->reader, SETTLE_PROGRESS);
}

/* ---- The end ---- */

static void note_no_profile(struct mono *mono, const char *what, const char *why)
{
    fail(&mono->watched->why_nothing_recorded, "%s %s", what, why);
    note_set(&mono->watched->profile->notes, NOTE_LIVE_LIMITED, "mono", "%s %s", what, why);
}

static bool report_full_disk(struct mono *mono, struct error *error)
{
    struct profile *profile = mono->watched->profile;
    const bool is_users = mono->logs.count && ARRAY_LAST(mono->logs).users_path;
    fail(error,
         "The disk that holds %s filled up, so Mono's log ends early. Free some space, or %s.",
         mono->full_folder,
         is_users ? "record to another disk" : "set TMPDIR to a folder on another disk");
    const origin_id before =
        profile_feed_from(profile, mono->logs.count ? ARRAY_LAST(mono->logs).origin : RUN_ORIGIN);
    origin_truncated(profile, "%s", error->text);
    profile_feed_from(profile, before);
    mono->watched->why_nothing_recorded = *error;
    return !mono->watched->options->save_folder;
}

/* Later logs get the pid at the end, as with Mono's own output=+FILE. */
static bool save_log(const struct mono *mono, const struct mono_log *log, struct error *error)
{
    char *name =
        log == mono->logs.items ? copy_string(FILE_NAME) : format_string(FILE_NAME ".%d", log->pid);
    const bool is_saved =
        save_copy(&mono->watched->save, name, input_fd(reader_input(log->reader)), error);
    free(name);
    return is_saved;
}

static bool finish(void *state, struct error *error)
{
    struct mono *mono = state;
    if (mono->full_folder && (!mono->logs.count || profile_flaw(mono->watched->profile)))
        return report_full_disk(mono, error);
    if (!mono->logs.count && mono->has_silent_mono)
        note_no_profile(mono, "Mono wrote no profile. See its own output for why.",
                        "Its log profiler is a package of its own: on Debian, libmono-profiler.");
    else if (!mono->logs.count)
        note_no_profile(
            mono, "The command started no Mono that proftui could reach.",
            "Launch the program itself, with no script that changes its user or clears its "
            "environment.");
    ARRAY_EACH (log, mono->logs) {
        if (*log->failure.text)
            note_no_profile(mono, "Mono's profile cannot be read.", log->failure.text);
        if (mono->watched->options->save_folder && !save_log(mono, log, error))
            return false;
    }
    return true;
}

static void close_mono(void *state)
{
    struct mono *mono = state;
    ARRAY_EACH (log, mono->logs) {
        mono_log_release(log);
        free(log->users_path);
    }
    ARRAY_FREE(mono->logs);
    if (mono->folder) {
        rewinddir(mono->folder);
        for (const struct dirent *entry; (entry = readdir(mono->folder));)
            unlinkat(dirfd(mono->folder), entry->d_name, 0);
        closedir(mono->folder);
    }
    if (mono->folder_path)
        rmdir(mono->folder_path);
    mono_agent_remove(&mono->agent, mono->watched);
    free(mono->folder_path);
    free(mono->full_folder);
    free(mono);
}

const struct live_source mono_source = {
    .open = open_mono,
    .step = step_logs,
    .take_shot = take_shot,
    .flush = flush,
    .finish = finish,
    .settle = settle,
    .close = close_mono,
};
