/* Java announces its variables on standard error, so it gets arguments, and only where it is itself
 * the command. */
#include "live/runtimes/launcher.h"

#include "runtimes/java/java.h"

#define JAVA_VERSION "JAVA_VERSION=\""
#define UNLOCK "UnlockDiagnosticVMOptions"

enum { FIRST_JAVA_WITH_MAP = 17, LONGEST_RELEASE = 64 * 1024 };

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

/* An option that it does not know keeps it from starting. Before 9, every version is 1. */
static bool ask_for_map(struct runtime_launch *launch)
{
    static const char *const options[] = {"-XX:+PreserveFramePointer", "-XX:+" UNLOCK,
                                          "-XX:+DumpPerfMapAtExit", "-XX:-" UNLOCK};
    if (java_version(launch->watched->program) < FIRST_JAVA_WITH_MAP)
        return false;
    struct text added = {0};
    /* The user's variables come before our options, and may have unlocked them for later ones. */
    for (size_t i = 0; i < COUNT_OF(options) - survey_mentions(launch->survey, UNLOCK); i++) {
        command_add_option(&launch->watched->command, i, options[i]);
        text_format(&added, "%s%s", i ? " " : "", options[i]);
    }
    fact_text(&launch->watched->profile->facts, "run", "added_option", "%s", added.data);
    text_free(&added);
    return true;
}

const struct runtime_launcher java_launcher = {
    .users_settings = STRINGS("DumpPerfMapAtExit", "libperf-jvmti"),
    .adds_arguments = true,
    .ask_for_map = ask_for_map,
    .map_names = STRINGS(" Interpreter", "java.lang."),
};
