/* keys.h - the one table of keys. Dispatch, the footer's hints, the help and the manual read it. */
#ifndef PROFTUI_KEYS_H
#define PROFTUI_KEYS_H

#include <stdint.h>

struct app;

/* A character, or the negative of one of curses' KEY_ codes. */
typedef int32_t key_code;
enum { KEY_CODE_ENTER = '\r', KEY_CODE_ESCAPE = 0x1b, KEY_CODE_BACKSPACE = 0x7f };

enum key_need {
    NEEDS_NOTHING,
    NEEDS_LIVE,
    NEEDS_COMMAND,
    NEEDS_BASE,
    NEEDS_METRICS,
    NEEDS_FILTER,
    NEEDS_HISTORY
};

struct binding {
    const char *group; /* only on the first of each */
    const char *keys;  /* names with blanks between */
    /* One of these. The second learns which of the keys was pressed. */
    void (*act)(struct app *app);
    void (*pick)(struct app *app, int which);
    uint32_t views; /* bit by view: where it works */
    const char *help;
    const char *hint;        /* for the footer; or NULL */
    enum key_need hint_need; /* when that is worth its room */
    int hint_rank;           /* a narrow footer keeps the lowest */
};

/* Ends in one with no keys. */
extern const struct binding bindings[];

void press_key(struct app *app, key_code key);

#endif
