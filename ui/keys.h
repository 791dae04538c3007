/* keys.h - the one table of actions and their keys. Dispatch, the settings, the footer's hints, the
 * help, messages and the manual all read it. */
#ifndef PROFTUI_KEYS_H
#define PROFTUI_KEYS_H

#include "ui/input.h"

struct app;

struct action {
    const char *group; /* only on the first of each */
    const char *name;
    const char *keys; /* until the settings say otherwise: their names, with blanks between */
    uint32_t where;   /* a bit for each kind of view that it works in */
    const char *help;
    /* One of these. */
    void (*run)(struct app *app);
    void (*run_with)(struct app *app, int argument);
    int argument;
    /* Why it cannot apply to this profile, or NULL if it can. May itself be NULL. */
    const char *(*obstacle)(const struct app *app);

    const char *hint;                          /* for the footer; or NULL */
    int hint_rank;                             /* a narrow footer keeps the lowest */
    bool (*hint_helps)(const struct app *app); /* NULL for always */
};

enum { MOST_ACTIONS = 128 };
/* Ends in one with no name. */
extern const struct action actions[];

/* Whether it belongs to the view on show. */
bool action_applies(const struct app *app, const struct action *action);
bool action_is_everywhere(const struct action *action);
const char *action_obstacle(const struct app *app, const struct action *action);
/* Whether the key leaves what is being worked on. */
bool key_cancels(const struct app *app, key_code key);
/* Whether what it does depends on an answer that has not come. */
bool key_needs_rows(const struct app *app, key_code key);
void press_key(struct app *app, key_code key);

#endif
