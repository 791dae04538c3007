/* Java announces its variables on standard error, so it gets arguments: from us where it is itself
 * the command, and otherwise from a library. */
#include "live/runtimes/launcher.h"

#include "live/preload/library.h"
#include "runtimes/java/java.h"
#include "runtimes/java/unlocking.h"

#define JAVA_VERSION "JAVA_VERSION=\""

enum { LONGEST_RELEASE = 64 * 1024 };

extern const char java_agent[], java_agent_end[];

/* From the file `release` of its installation. 0 if the program is no Java. */
static long java_version(const char *program)
{
    char *real = realpath(program, NULL);
    struct text release = {0};
    if (real && ends_with(real, "/bin/java")) {
        char *path = format_string("%.*s/release", (int)(strlen(real) - strlen("/bin/java")), real);
        read_regular(path, LONGEST_RELEASE, &release);
        free(path);
    }
    const char *line = strstr(text_string(&release), JAVA_VERSION);
    const long version = line ? strtol(line + strlen(JAVA_VERSION), NULL, 10) : 0;
    text_free(&release);
    free(real);
    return version;
}

static bool preload_agent(struct runtime_launch *launch)
{
    struct watched *watched = launch->watched;
    struct library *agent = launch->prepared = allocate_zeroed(1, sizeof *agent);
    struct error error;
    if (!library_place(agent, "proftui-java.so", java_agent, java_agent_end, &error)) {
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, "java",
                 "A Java that the command starts is not asked for its names. %s", error.text);
        return false;
    }
    command_extend_variable(&watched->command, "LD_PRELOAD", ":", agent->path);
    fact_text(&watched->profile->facts, "run", "preloaded_for_java",
              "%s, through LD_PRELOAD, which is put back as it was before main. It adds the "
              "options to each Java that has them",
              agent->path);
    return true;
}

static bool ask_for_map(struct runtime_launch *launch)
{
    static const char *const options[] = JAVA_OPTIONS;
    const long version = java_version(launch->watched->program);
    if (version ? version < FIRST_JAVA_WITH_MAP : !preload_agent(launch))
        return false;
    launch->has_added_arguments = version;
    struct text added = {0};
    const bool is_unlocked =
        java_starts_unlocked(launch->watched->command.arguments.items, version);
    for (size_t i = 0; i < COUNT_OF(options) - is_unlocked; i++) {
        if (version)
            command_add_option(&launch->watched->command, i, options[i]);
        text_format(&added, "%s%s", i ? " " : "", options[i]);
    }
    fact_text(&launch->watched->profile->facts, "run", "added_option", "%s", added.data);
    text_free(&added);
    return true;
}

static void clean_up(void *agent, struct watched *watched)
{
    (watched->processes.list.count ? library_remove_later : library_remove)(agent);
    free(agent);
}

const struct runtime_launcher java_launcher = {
    .script_marks =
        STRINGS("JAVA_HOME", "JAVACMD", "JAVA_OPTS", "/bin/java", "java-wrappers", "-Xmx"),
    .users_settings = STRINGS(JAVA_DUMP, JAVA_PERF_AGENT),
    .ask_for_map = ask_for_map,
    .map_names = STRINGS(" Interpreter", "java.lang."),
    .clean_up = clean_up,
    .ask_running = java_ask_for_map,
};
