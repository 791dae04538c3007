/* options.h - the command line. One table feeds parsing, --help and --describe. */
#ifndef PROFTUI_OPTIONS_H
#define PROFTUI_OPTIONS_H

#include "engine/session.h"

enum task { TASK_VIEW, TASK_REPORT, TASK_EXPORT, TASK_HELP, TASK_VERSION, TASK_DESCRIBE };

struct options {
    enum task task;
    struct session_options session;
    struct request request;
    struct output output;
    uint64_t duration;         /* or 0 */
    const char *report_format; /* as given, or NULL */
    bool has_unknown_ending;   /* of the output file, which is written as text */
    bool has_least_share, has_top, ascii, no_mouse, no_config;
    const char *config; /* or NULL */
    ARRAY(const char *) paths;
};

struct given;

struct option_entry {
    const char *group; /* only on the first of each */
    const char *name;
    char letter;                /* or 0 */
    const char *argument;       /* or NULL */
    const char *const *choices; /* the only arguments that it takes; or NULL */
    const char *help;
    void (*take)(struct given *given);
    size_t detail; /* for `take`: usually the offset of a field */
};

/* Ends in an entry with no name. */
extern const struct option_entry option_entries[];

void options_init(struct options *options);
/* One that the viewer can have as a default, by its long name. A flag takes true or false. */
bool options_set(struct options *options, const char *name, const char *value, struct error *error);
/* The options point into `arguments`. False for a wrong command line. */
bool options_parse(struct options *options, int count, char **arguments, struct error *error);
void options_free(struct options *options);

#endif
