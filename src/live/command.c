#include "live/command.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"

struct command command_new(char *const *words)
{
    struct command command = {0};
    for (char *const *word = words; *word; word++)
        ARRAY_PUSH(command.arguments, *word);
    for (char **setting = environ; *setting; setting++)
        ARRAY_PUSH(command.environment, *setting);
    ARRAY_PUSH(command.arguments, NULL);
    ARRAY_PUSH(command.environment, NULL);
    return command;
}

void command_add_option(struct command *command, size_t after, const char *option)
{
    ARRAY_PUSH(command->arguments, NULL);
    char **words = command->arguments.items + after;
    memmove(words + 2, words + 1, (command->arguments.count - after - 2) * sizeof *words);
    words[1] = arena_format(&command->additions, "%s", option);
}

/* The NULL at the end, if it has none. */
static char **setting_of(const struct command *command, const char *name)
{
    const size_t length = strlen(name);
    char **setting = command->environment.items;
    while (*setting && (strncmp(*setting, name, length) != 0 || (*setting)[length] != '='))
        setting++;
    return setting;
}

const char *command_variable(const struct command *command, const char *name)
{
    const char *setting = *setting_of(command, name);
    return setting ? setting + strlen(name) + 1 : NULL;
}

void command_set_variable(struct command *command, const char *name, const char *value)
{
    *setting_of(command, name) = arena_format(&command->additions, "%s=%s", name, value);
    if (ARRAY_LAST(command->environment))
        ARRAY_PUSH(command->environment, NULL);
}

void command_extend_variable(struct command *command, const char *name, const char *separator,
                             const char *value)
{
    const char *old = command_variable(command, name);
    command_set_variable(
        command, name,
        old && *old ? arena_format(&command->additions, "%s%s%s", old, separator, value) : value);
}

const char *command_line(struct profile *profile, char *const *words)
{
    struct text line = {0};
    for (char *const *word = words; *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t") ? "'" : "";
        text_format(&line, "%s%s%s%s", word == words ? "" : " ", quote, *word, quote);
    }
    const char *kept = profile_string(profile, text_string(&line));
    text_free(&line);
    return kept;
}

void command_free(struct command *command)
{
    ARRAY_FREE(command->arguments);
    ARRAY_FREE(command->environment);
    arena_free(&command->additions);
}
