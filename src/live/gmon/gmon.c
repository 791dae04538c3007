/* The processes that were built with -pg. Any descendant may turn out to be one, so it is always
 * wanted, but the profile has nothing of gmon until one is met. */
#include <unistd.h>

#include "live/gmon/missing_time.h"
#include "live/gmon/pg_processes.h"
#include "live/pace.h"

#define SCAN_INTERVAL (500 * MILLISECOND)
#define ACCOUNT_INTERVAL (250 * MILLISECOND)

/* The parts of a core, as 1/N, that each repeated job may take. */
enum { SCAN_SHARE = 500, ACCOUNT_SHARE = 500 };

struct live_gmon {
    struct watched *watched;
    struct pg_processes processes;
    const char *prefix; /* what a launched command's GMON_OUT_PREFIX will be, or NULL */
    bool is_mpi;
    struct pace scanning, accounting;
};

/* Anywhere, since it may follow `env` or `taskset`, or be inside `sh -c`. */
static bool mentions_mpi_launcher(const char *word)
{
    static const char *const launchers[] = {"mpiexec", "mpirun", "orterun", "prterun",
                                            "srun",    "aprun",  "jsrun",   "ibrun"};
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        for (const char *at = word; (at = strstr(at, launchers[i])); at++)
            if ((at == word || strchr("/ ;&", at[-1])) && strchr(". ", at[strlen(launchers[i])]))
                return true;
    return false;
}

/* The command names a -pg program, or the user has asked for what only such a program gives. */
static bool expects_counters(const struct live_gmon *gmon)
{
    const struct gmon_collection *collection = gmon->processes.files.collection;
    const char *metric = gmon->watched->options->metric;
    return (collection && collection->expected.count) ||
           (metric && (strcmp(metric, "time") == 0 || strcmp(metric, "calls") == 0));
}

static void prepare_command(struct live_gmon *gmon, struct watched *watched)
{
    pg_processes_expect(&gmon->processes, watched->program);
    gmon->prefix = command_variable(&watched->command, PREFIX_VARIABLE);
    for (char *const *word = watched->options->command; *word; word++) {
        gmon->is_mpi |= mentions_mpi_launcher(*word);
        if (starts_with(*word, PREFIX_VARIABLE "="))
            gmon->prefix = strchr(*word, '=') + 1;
        if (word != watched->options->command && access(*word, X_OK) == 0)
            pg_processes_expect(&gmon->processes, *word);
    }
    /* Otherwise every rank writes the same gmon.out. */
    if (gmon->is_mpi && !gmon->prefix)
        command_set_variable(&watched->command, PREFIX_VARIABLE, gmon->prefix = "gmon.out");
    gmon_files_scan(&gmon->processes.files, gmon->prefix, SCAN_BEFORE_START);
    watched->has_counters = expects_counters(gmon);
}

static bool open_gmon(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct live_gmon *gmon = *state = allocate_zeroed(1, sizeof *gmon);
    gmon->watched = gmon->processes.files.watched = watched;
    if (watched->program)
        prepare_command(gmon, watched);
    return true;
}

static void look(void *state)
{
    struct live_gmon *gmon = state;
    gmon->processes.files.first_local_pid = gmon->is_mpi ? 0 : gmon->watched->pid;
    pg_processes_look(&gmon->processes);
    gmon->watched->has_counters |= gmon->processes.running > 0;
    if (!gmon->prefix || monotonic_now() < gmon->scanning.due)
        return;
    pace_begin(&gmon->scanning);
    gmon_files_scan(&gmon->processes.files, gmon->prefix, SCAN_WHILE_RUNNING);
    pace_end(&gmon->scanning, SCAN_INTERVAL, SCAN_SHARE);
}

static bool finish(void *state, struct error *error)
{
    struct live_gmon *gmon = state;
    const uint64_t unfinished = gmon->processes.unfinished;
    pg_processes_finish(&gmon->processes);
    if (gmon->watched->program)
        gmon_files_scan(&gmon->processes.files, gmon->prefix, SCAN_AT_END);
    if (unfinished)
        origin_truncated(
            gmon->watched->profile,
            "%s -pg process%s ended without a gmon.out of %s own. What was last read from "
            "memory is shown, so the last 0.1 s or more is missing. A signal, _exit and exec "
            "write no file, and processes overwrite each other's unless " PREFIX_VARIABLE
            " is set.",
            figure_exact(unfinished).text, unfinished == 1 ? "" : "es",
            unfinished == 1 ? "its" : "their");
    gmon->accounting.due = 0;
    return gmon_files_save(&gmon->processes.files, error);
}

static void settle(void *state)
{
    struct live_gmon *gmon = state;
    struct watched *watched = gmon->watched;
    struct gmon_collection *collection = gmon->processes.files.collection;
    if (!collection || !collection->programs.count)
        return;
    profile_origin(watched->profile)->format = "gmon";
    gmon_describe(collection);
    /* Early on, calls may just not have happened yet. */
    if (!watched->end && watched->wall < SECOND)
        note_withdraw(&watched->profile->notes, NOTE_NO_ARCS, "gmon");
    if (monotonic_now() < gmon->accounting.due)
        return;
    pace_begin(&gmon->accounting);
    describe_missing_time(collection, watched, gmon->processes.fork_time);
    pace_end(&gmon->accounting, ACCOUNT_INTERVAL, ACCOUNT_SHARE);
}

static void close_gmon(void *state)
{
    pg_processes_free(&((struct live_gmon *)state)->processes);
    free(state);
}

const struct live_source gmon_source = {
    .open = open_gmon,
    .look = look,
    .finish = finish,
    .settle = settle,
    .close = close_gmon,
};
