/* The source that runs the launchers of the runtimes in a command. */
#include "live/runtimes/launcher.h"
#include "live/runtimes/name_files.h"

struct runtimes {
    struct watched *watched;
    struct name_files files;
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
        if (launcher->ask_for_map && !user_has_asked(survey, launcher) &&
            launcher->ask_for_map(&launch))
            runtimes->files.asked |= 1U << id;
        if (launcher->prepare)
            runtimes->prepared[id] = launcher->prepare(&launch);
    }
    text_free(&launch.added);
}

static bool open_runtimes(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct survey survey = survey_command(watched->options->command);
    if (survey.runtimes) {
        struct runtimes *runtimes = *state = allocate_zeroed(1, sizeof *runtimes);
        runtimes->watched = watched;
        name_files_begin(&runtimes->files, watched);
        run_launchers(runtimes, &survey);
    }
    survey_free(&survey);
    return true;
}

static void look(void *state)
{
    name_files_look(&((struct runtimes *)state)->files);
}

static bool finish(void *state, struct error *error)
{
    return name_files_save(&((struct runtimes *)state)->files, error);
}

static void close_runtimes(void *state)
{
    struct runtimes *runtimes = state;
    name_files_remove(&runtimes->files);
    EACH_RUNTIME (id)
        if (runtimes->prepared[id])
            runtime_table[id]->launcher->clean_up(runtimes->prepared[id], runtimes->watched);
    free(runtimes);
}

const struct live_source runtimes_source = {
    .open = open_runtimes,
    .look = look,
    .finish = finish,
    .close = close_runtimes,
};
