/* typeahead.h - keys that were typed before the rows that they are meant for have come.
 *
 * They wait for those rows, however long that takes, so that a quick hand or a slow link gets what
 * a patient user would. A key that cancels drops the other keys that wait before it. */
#ifndef PROFTUI_TYPEAHEAD_H
#define PROFTUI_TYPEAHEAD_H

#include <curses.h>

#include "ui/app.h"

enum { MOST_TYPED_AHEAD = 256 };

struct typed_key {
    key_code code;
    bool is_pasted;
    MEVENT mouse; /* with KEY_MOUSE */
};

struct typeahead {
    struct typed_key keys[MOST_TYPED_AHEAD];
    size_t count;
};

/* Reads what the terminal has. `has_seen_delay`: the screen has told the user of the wait. */
void typeahead_read(struct typeahead *typed, const struct app *app, bool has_seen_delay);
bool typeahead_is_ready(const struct typeahead *typed, const struct app *app);
/* The first key, once it is ready. */
struct typed_key typeahead_take(struct typeahead *typed);

#endif
