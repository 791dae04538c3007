/* command.h - the arguments and environment that a command is launched with. */
#ifndef PROFTUI_COMMAND_H
#define PROFTUI_COMMAND_H

#include <stdbool.h>

#include "base/array.h"

/* Both lists end in NULL, and borrow their strings. */
struct command {
    ARRAY(char *) arguments;
    ARRAY(char *) environment;
    bool is_mpi;
    const char *gmon_prefix; /* what its GMON_OUT_PREFIX will be, or NULL */
};

/* `option`, unless NULL, goes before the other arguments. */
struct command command_prepare(char *const *words, const char *option);
void command_free(struct command *command);

#endif
