/* command.h - the arguments and environment that a command is launched with. */
#ifndef PROFTUI_COMMAND_H
#define PROFTUI_COMMAND_H

#include "base/arena.h"
#include "model/profile.h"

/* Both lists end in NULL. */
struct command {
    ARRAY(char *) arguments;
    ARRAY(char *) environment;
    struct arena additions;
};

/* With our own environment. */
struct command command_new(char *const *words);
/* Puts it after the word of that number. */
void command_add_option(struct command *command, size_t after, const char *option);
/* The value in its environment, or NULL. */
const char *command_variable(const struct command *command, const char *name);
void command_set_variable(struct command *command, const char *name, const char *value);
/* Puts the value after any that is there. */
void command_extend_variable(struct command *command, const char *name, const char *separator,
                             const char *value);
/* The words on one line, from profile_string. */
const char *command_line(struct profile *profile, char *const *words);
void command_free(struct command *command);

#endif
