/* launcher.h - what a runtime needs of a launch, so that the stacks of other sources name its code.
 *
 * It is used when the survey finds that runtime in the command. Nothing here may change what the
 * program does. */
#ifndef PROFTUI_RUNTIMES_LAUNCHER_H
#define PROFTUI_RUNTIMES_LAUNCHER_H

#include "live/runtimes/survey.h"
#include "live/source.h"

struct runtime_launch {
    struct watched *watched;
    const struct survey *survey;
    struct text added; /* to the environment */

    /* A launcher may set these. */
    bool has_added_arguments; /* so a setting among a process's arguments may be ours */
    void *prepared;           /* goes to `clean_up` after the run */
};

/* What a runtime writes besides its map, because we asked. The last number before `ending` is the
 * pid. */
struct side_file {
    const char *start, *ending;
    bool is_in_working_folder;            /* and otherwise in the temporary one */
    bool (*is_ours)(const char *content); /* NULL if it always is */
    bool is_from_library;                 /* of ours, which writes it whoever asked for the map */
};

enum { MOST_SIDE_FILES = 2 };

/* Every field is optional. */
struct runtime_launcher {
    string_list
        script_marks; /* a script that holds one may start it, by a way that cannot be followed */
    /* Each is part of a setting with which a user asks for /tmp/perf-PID.map, which is then theirs.
     */
    string_list users_settings;
    /* Unless the user has. Returns whether it asked. */
    bool (*ask_for_map)(struct runtime_launch *launch);
    string_list map_names; /* one of these comes early in each of its maps */
    struct side_file side_files[MOST_SIDE_FILES];

    /* Whoever asked. What it returns, unless NULL, goes to `clean_up` too. */
    void *(*prepare)(struct runtime_launch *launch);
    void (*clean_up)(void *prepared, struct watched *watched);

    /* Has a running process write its map, launched or not, when the user says so. */
    bool (*ask_running)(pid_t pid, struct error *error);
};

/* Puts the value after any that the variable has, and says so in Info. */
void launch_add_to_variable(struct runtime_launch *launch, const char *name, const char *separator,
                            const char *value);

#endif
