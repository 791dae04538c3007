#include "live/command.h"

#include <string.h>
#include <unistd.h>

#include "live/harvest.h"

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

struct command command_prepare(char *const *words, const char *option)
{
    static char mpi_setting[] = PREFIX_VARIABLE "=gmon.out";
    struct command command = {.gmon_prefix = getenv(PREFIX_VARIABLE)};
    for (char *const *word = words; *word; word++) {
        ARRAY_PUSH(command.arguments, *word);
        if (option && word == words)
            ARRAY_PUSH(command.arguments, (char *)option);
        command.is_mpi |= mentions_mpi_launcher(*word);
        if (starts_with(*word, PREFIX_VARIABLE "="))
            command.gmon_prefix = strchr(*word, '=') + 1;
    }
    ARRAY_PUSH(command.arguments, NULL);

    for (char **setting = environ; *setting; setting++)
        ARRAY_PUSH(command.environment, *setting);
    /* Otherwise every rank writes the same gmon.out. */
    if (command.is_mpi && !command.gmon_prefix) {
        ARRAY_PUSH(command.environment, mpi_setting);
        command.gmon_prefix = strchr(mpi_setting, '=') + 1;
    }
    ARRAY_PUSH(command.environment, NULL);
    return command;
}

void command_free(struct command *command)
{
    ARRAY_FREE(command->arguments);
    ARRAY_FREE(command->environment);
}
