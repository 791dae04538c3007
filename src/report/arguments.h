/* arguments.h - command lines as files store them: the program, and the arguments that name files.
 *
 * Any other argument may be a password. `tool --password=x in.txt` becomes `tool in.txt ...`. */
#ifndef PROFTUI_ARGUMENTS_H
#define PROFTUI_ARGUMENTS_H

#include "model/profile.h"

/* Its results last until it is freed, and NULL stays NULL. */
struct argument_filter {
    bool keeps_all;
    bool has_left_out;     /* anything, so far */
    struct idmap programs; /* by hash: the names of the profile's modules and threads */
    struct pool commands;
    ARRAY(const char *) stored; /* for each of those */
    struct arena strings;
};

void argument_filter_init(struct argument_filter *filter, const struct profile *profile,
                          bool keeps_all);
void argument_filter_free(struct argument_filter *filter);

bool keeps_argument(struct argument_filter *filter, const char *argument);
const char *stored_command(struct argument_filter *filter, const char *command);
/* A process that sets its title may give its thread the start of that title for a name. */
const char *stored_thread_name(struct argument_filter *filter, const struct thread *thread);
/* For words that may quote one of the profile's commands. */
const char *stored_text(struct argument_filter *filter, const char *text);
const char *stored_fact(struct argument_filter *filter, const struct fact *fact, const char *text);

#endif
