/* The library that gives Java its options behind a start script. mono_agent/exec.c carries it
 * through the script. The program `java` expands its argument files and then calls JLI_Launch, so
 * the options go in there, where the version is known and no word has to be guessed at. */
#include <stdint.h>
#include <stdlib.h>

#include "mono_agent/hook.h"
#include "mono_agent/launchers.h"
#include "runtimes/java/unlocking.h"

bool is_wanted_program(const char *path)
{
    return is_named_in(" java ", path);
}

static bool user_has_asked(const char *text)
{
    return strstr(text, JAVA_DUMP) || strstr(text, JAVA_PERF_AGENT);
}

/* Returns the same list if it is to stay. Another one is never freed. */
static char **add_options(int *count, char **words)
{
    static const char *const options[JAVA_OPTION_COUNT] = JAVA_OPTIONS;
    const char *earlier = getenv("JAVA_TOOL_OPTIONS");
    for (int i = 1; i < *count; i++)
        if (user_has_asked(words[i]))
            return words;
    if (*count < 1 || (earlier && user_has_asked(earlier)))
        return words;
    const size_t added = JAVA_OPTION_COUNT - (size_t)java_starts_unlocked(words, false);
    char **longer = calloc((size_t)*count + added + 1, sizeof *longer);
    if (!longer)
        return words;
    longer[0] = words[0];
    memcpy(longer + 1, options, added * sizeof *longer);
    memcpy(longer + 1 + added, words + 1, ((size_t)*count - 1) * sizeof *longer);
    *count += (int)added;
    return longer;
}

/* `is_tool` for javac and its kin, whose arguments are not Java's. */
typedef int launch_function(int count, char **words, int tool_count, const char **tool_words,
                            int class_count, const char **classes, const char *version,
                            const char *short_version, const char *program, const char *launcher,
                            uint8_t is_tool, uint8_t expands_classes, uint8_t is_windowed,
                            int32_t ergonomics);
HOOK launch_function JLI_Launch;

int JLI_Launch(int count, char **words, int tool_count, const char **tool_words, int class_count,
               const char **classes, const char *version, const char *short_version,
               const char *program, const char *launcher, uint8_t is_tool, uint8_t expands_classes,
               uint8_t is_windowed, int32_t ergonomics)
{
    static char **given; /* keeps the list in sight of a leak checker */
    given = !is_tool && version && strtol(version, NULL, 10) >= FIRST_JAVA_WITH_MAP
                ? add_options(&count, words)
                : words;
    return NEXT(JLI_Launch)(count, given, tool_count, tool_words, class_count, classes, version,
                            short_version, program, launcher, is_tool, expands_classes, is_windowed,
                            ergonomics);
}
