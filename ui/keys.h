/* keys.h - the one table of actions and their keys. Dispatch, the footer's hints, the help,
 * messages and the manual all read it. */
#ifndef PROFTUI_KEYS_H
#define PROFTUI_KEYS_H

#include <stdbool.h>
#include <stdint.h>

struct app;

/* A character, or the negative of one of curses' KEY_ codes. */
typedef int32_t key_code;
enum { KEY_CODE_ENTER = '\r', KEY_CODE_ESCAPE = 0x1b, KEY_CODE_BACKSPACE = 0x7f };

struct action {
    const char *group; /* only on the first of each */
    const char *name;
    const char *keys; /* their names, with blanks between */
    uint32_t where;   /* a bit for each kind of view that it works in */
    const char *help;
    /* One of these. */
    void (*run)(struct app *app);
    void (*run_with)(struct app *app, int argument);
    int argument;

    const char *hint;                          /* for the footer; or NULL */
    int hint_rank;                             /* a narrow footer keeps the lowest */
    bool (*hint_helps)(const struct app *app); /* NULL for always */
};

enum { MOST_ACTIONS = 128 };
/* Ends in one with no name. */
extern const struct action actions[];

bool action_applies(const struct app *app, const struct action *action);
/* The name of the first key of the action with that name. */
const char *key_of(const char *action);
void press_key(struct app *app, key_code key);

#endif
