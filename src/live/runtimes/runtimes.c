/* A launched runtime is asked to write the names of the code that it compiles, for the stacks of
 * other sources. It is asked through the environment. Only Java, which announces its variables on
 * standard error, gets arguments, and only where it is itself the command. */
#include <string.h>
#include <unistd.h>

#include "live/mono/agent.h"
#include "live/runtimes/name_files.h"
#include "live/runtimes/survey.h"

#define JAVA_VERSION "JAVA_VERSION=\""
#define UNLOCK "UnlockDiagnosticVMOptions"

enum { FIRST_JAVA_WITH_MAP = 17, LAST_NODE_WITHOUT_LOG = 22, LONGEST_ANSWER = 64 * 1024 };

struct runtimes {
    struct watched *watched;
    struct name_files files;
    struct text added; /* to the environment */
    struct library mono_agent;
};

static bool user_has_asked(const struct survey *survey, enum runtime runtime)
{
    for (const char *const *setting = users_settings(runtime); *setting; setting++)
        if (survey_mentions(survey, *setting))
            return true;
    return false;
}

static void add_to_variable(struct runtimes *runtimes, const char *name, const char *separator,
                            const char *value)
{
    struct text *added = &runtimes->added;
    command_extend_variable(&runtimes->watched->command, name, separator, value);
    text_format(added, "%s%s=%s", added->length ? "; " : "", name, value);
    fact_text(&runtimes->watched->profile->facts, "run", "added_variable", "%s", added->data);
}

/* ---- Each runtime. These return whether they asked for a map. ---- */

static bool node_opens_log(const char *program)
{
    const char *node = starts_with(base_name(program), "node") ? program : "node";
    struct text version = {0};
    const bool is_old = run_program((const char *[]){node, "--version", NULL}, LONGEST_ANSWER,
                                    &version, NULL) == 0 &&
                        starts_with(text_string(&version), "v") &&
                        strtol(version.data + 1, NULL, 10) <= LAST_NODE_WITHOUT_LOG;
    text_free(&version);
    return !is_old;
}

/* A worker thread refuses V8's options in process.execArgv, and the variable cannot name a log.
 * Plain --perf-basic-prof opens one in the working folder, or failing that on standard output. */
static bool ask_node(struct runtimes *runtimes)
{
    if (access(".", W_OK) != 0 && node_opens_log(runtimes->watched->program)) {
        note_set(&runtimes->watched->profile->notes, NOTE_LIVE_LIMITED, "node",
                 "JavaScript functions have no names: asked for them in a read-only folder, this "
                 "Node would print a log in the program's output. Start it in a folder that you "
                 "can write to.");
        return false;
    }
    add_to_variable(runtimes, "NODE_OPTIONS", " ",
                    "--perf-basic-prof-only-functions --interpreted-frames-native-stack");
    return true;
}

/* 1 would also copy all compiled code into a jitdump file. */
static bool ask_dotnet(struct runtimes *runtimes)
{
    add_to_variable(runtimes, "DOTNET_PerfMapEnabled", "", "3");
    return true;
}

static bool ask_mono(struct runtimes *runtimes)
{
    add_to_variable(runtimes, "MONO_ENV_OPTIONS", " ", "--jitmap");
    return true;
}

/* Its compiled code has no unwind tables. */
static void prepare_mono(struct runtimes *runtimes)
{
    add_to_variable(runtimes, "MONO_DEBUG", ",", "disable_omit_fp");
    struct error error;
    if (!mono_agent_preload(&runtimes->mono_agent, runtimes->watched, &error))
        note_set(&runtimes->watched->profile->notes, NOTE_LIVE_LIMITED, "mono",
                 "Mono's latest names come only when it exits normally. %s", error.text);
}

/* From the file `release` of its installation. 0 if the program is no Java. */
static long java_version(const char *program)
{
    char *real = realpath(program, NULL);
    struct text release = {0};
    if (real && ends_with(real, "/bin/java")) {
        char *path = format_string("%.*s/release", (int)(strlen(real) - strlen("/bin/java")), real);
        read_regular(path, LONGEST_ANSWER, &release);
        free(path);
    }
    const char *line = strstr(text_string(&release), JAVA_VERSION);
    const long version = line ? strtol(line + strlen(JAVA_VERSION), NULL, 10) : 0;
    text_free(&release);
    free(real);
    return version;
}

/* An option that it does not know keeps it from starting. Before 9, every version is 1. */
static bool ask_java(struct runtimes *runtimes, const struct survey *survey, long version)
{
    static const char *const options[] = {"-XX:+PreserveFramePointer", "-XX:+" UNLOCK,
                                          "-XX:+DumpPerfMapAtExit", "-XX:-" UNLOCK};
    if (version < FIRST_JAVA_WITH_MAP)
        return false;
    struct text added = {0};
    /* The user's variables come before our options, and may have unlocked them for later ones. */
    for (size_t i = 0; i < COUNT_OF(options) - survey_mentions(survey, UNLOCK); i++) {
        command_add_option(&runtimes->watched->command, i, options[i]);
        text_format(&added, "%s%s", i ? " " : "", options[i]);
    }
    fact_text(&runtimes->watched->profile->facts, "run", "added_option", "%s", added.data);
    text_free(&added);
    return true;
}

/* ---- The source ---- */

static void ask_for_names(struct runtimes *runtimes, const struct survey *survey, long java)
{
    static const struct {
        enum runtime runtime;
        bool (*ask)(struct runtimes *runtimes);
    } askers[] = {{RUNTIME_NODE, ask_node}, {RUNTIME_DOTNET, ask_dotnet}, {RUNTIME_MONO, ask_mono}};
    for (size_t i = 0; i < COUNT_OF(askers); i++) {
        const enum runtime runtime = askers[i].runtime;
        if (survey_found(survey, runtime) && !user_has_asked(survey, runtime) &&
            askers[i].ask(runtimes))
            runtimes->files.asked |= 1U << runtime;
    }
    if (!user_has_asked(survey, RUNTIME_JAVA) && ask_java(runtimes, survey, java))
        runtimes->files.asked |= 1U << RUNTIME_JAVA;
    if (survey_found(survey, RUNTIME_MONO))
        prepare_mono(runtimes);
}

static bool open_runtimes(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct survey survey = survey_command(watched->options->command);
    const long java = java_version(watched->program);
    if (survey.runtimes || java) {
        struct runtimes *runtimes = *state = allocate_zeroed(1, sizeof *runtimes);
        runtimes->watched = watched;
        name_files_begin(&runtimes->files, watched);
        ask_for_names(runtimes, &survey, java);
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
    mono_agent_remove(&runtimes->mono_agent, runtimes->watched);
    text_free(&runtimes->added);
    free(runtimes);
}

const struct live_source runtimes_source = {
    .open = open_runtimes,
    .look = look,
    .finish = finish,
    .close = close_runtimes,
};
