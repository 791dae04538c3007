/* The source that runs the launchers of the runtimes in a command, and asks running ones for their
 * names. */
#include "live/runtimes/launcher.h"
#include "live/runtimes/name_files.h"

struct runtimes {
    struct watched *watched;
    struct name_files files;
    bool has_files;               /* a runtime may write some */
    unsigned asked_while_running; /* a bit for each */
    void *prepared[RUNTIME_COUNT];
};

void launch_add_to_variable(struct runtime_launch *launch, const char *name, const char *separator,
                            const char *value)
{
    struct text *added = &launch->added;
    command_extend_variable(&launch->watched->command, name, separator, value);
    text_format(added, "%s%s=%s", added->length ? "; " : "", name, value);
    fact_text(&launch->watched->profile->facts, "run", "added_variable", "%s", added->data);
}

static bool user_has_asked(const struct survey *survey, const struct runtime_launcher *launcher)
{
    for (string_list setting = launcher->users_settings; setting && *setting; setting++)
        if (survey_mentions(survey, *setting))
            return true;
    return false;
}

static void run_launchers(struct runtimes *runtimes, const struct survey *survey)
{
    struct runtime_launch launch = {.watched = runtimes->watched, .survey = survey};
    EACH_RUNTIME (id) {
        const struct runtime_launcher *launcher = runtime_table[id]->launcher;
        if (!survey_found(survey, id))
            continue;
        launch.has_added_arguments = false;
        launch.prepared = NULL;
        if (launcher->ask_for_map && !user_has_asked(survey, launcher) &&
            launcher->ask_for_map(&launch))
            runtimes->files.asked |= 1U << id;
        runtimes->files.given_arguments |= (unsigned)launch.has_added_arguments << id;
        runtimes->prepared[id] = launcher->prepare ? launcher->prepare(&launch) : launch.prepared;
    }
    text_free(&launch.added);
}

static bool open_runtimes(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct runtimes *runtimes = *state = allocate_zeroed(1, sizeof *runtimes);
    runtimes->watched = watched;
    name_files_begin(&runtimes->files, watched);
    if (watched->program) {
        struct survey survey = survey_command(watched->options->command);
        runtimes->has_files = survey.runtimes;
        run_launchers(runtimes, &survey);
        survey_free(&survey);
    }
    return true;
}

/* ---- Running processes ---- */

/* Those that can be asked, of which code has been seen to run. */
static unsigned askable_runtimes(const struct watched *watched)
{
    const unsigned seen = watched->end ? 0 : profile_runtimes(watched->profile);
    unsigned askable = 0;
    EACH_RUNTIME (id)
        if (runtime_table[id]->launcher && runtime_table[id]->launcher->ask_running)
            askable |= 1U << id;
    return seen & askable;
}

static void look(void *state)
{
    struct runtimes *runtimes = state;
    if (runtimes->has_files)
        name_files_look(&runtimes->files);
}

static bool runs_in(pid_t pid, enum runtime id)
{
    struct text maps = {0};
    struct region region;
    bool is_found = false;
    procfs_read(pid, "maps", &maps);
    for (char *rest = maps.data; rest && !is_found && procfs_next_region(&rest, &region);)
        is_found =
            region.is_code && matches_any(base_name(region.path), runtime_table[id]->libraries);
    text_free(&maps);
    return is_found;
}

static void ask_processes(struct runtimes *runtimes, enum runtime id)
{
    const struct runtime_traits *runtime = runtime_table[id];
    struct notes *notes = &runtimes->watched->profile->notes;
    note_withdraw(notes, NOTE_LIVE_LIMITED, runtime->name);
    runtimes->asked_while_running |= 1U << id;
    ARRAY_EACH (process, runtimes->watched->processes.list) {
        struct error error;
        if (runs_in(process->pid, id) && !runtime->launcher->ask_running(process->pid, &error))
            note_set(notes, NOTE_LIVE_LIMITED, runtime->name,
                     "%s (pid %d) did not give its names. %s", runtime->name, process->pid,
                     error.text)
                ->share = 1;
    }
}

static void ask_for_names(void *state)
{
    struct runtimes *runtimes = state;
    const unsigned askable = askable_runtimes(runtimes->watched);
    runtimes->has_files |= askable != 0;
    EACH_RUNTIME (id)
        if (askable >> id & 1)
            ask_processes(runtimes, id);
}

static void settle(void *state)
{
    struct runtimes *runtimes = state;
    struct notes *notes = &runtimes->watched->profile->notes;
    const unsigned askable = askable_runtimes(runtimes->watched);
    runtimes->watched->gives_names = askable;
    /* One key does both, and for now it asks. */
    ARRAY_EACH (note, notes->list)
        note->is_mended_by_better_run &= !askable;
    EACH_RUNTIME (id) {
        const char *name = runtime_table[id]->name;
        if (runtime_table[id]->launcher && runtime_table[id]->launcher->ask_running)
            note_withdraw(notes, NOTE_NO_SYMBOLS, name);
        if (!(askable >> id & 1))
            continue;
        const bool was_asked = runtimes->asked_while_running >> id & 1;
        struct note *note =
            note_set(notes, NOTE_NO_SYMBOLS, name,
                     was_asked ? "For the names of code that it compiles later, ask %s again."
                               : "For the names of its compiled code, %s has to be asked.",
                     name);
        note->share = was_asked ? 0.05 : 1;
        note->is_mended_by_better_run = true;
    }
}

/* ---- The end ---- */

static bool finish(void *state, struct error *error)
{
    struct runtimes *runtimes = state;
    return !runtimes->has_files || name_files_save(&runtimes->files, error);
}

static void close_runtimes(void *state)
{
    struct runtimes *runtimes = state;
    if (runtimes->has_files)
        name_files_remove(&runtimes->files);
    name_files_free(&runtimes->files);
    EACH_RUNTIME (id)
        if (runtimes->prepared[id])
            runtime_table[id]->launcher->clean_up(runtimes->prepared[id], runtimes->watched);
    free(runtimes);
}

const struct live_source runtimes_source = {
    .open = open_runtimes,
    .look = look,
    .ask_for_names = ask_for_names,
    .finish = finish,
    .settle = settle,
    .close = close_runtimes,
};
