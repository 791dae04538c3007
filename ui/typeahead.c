#include "ui/typeahead.h"

#include <string.h>

void typeahead_read(struct typeahead *typed, const struct app *app, bool has_seen_delay)
{
    for (key_code code; typed->count < MOST_TYPED_AHEAD && (code = read_key());) {
        struct typed_key key = {code, key_is_pasted(), {0}};
        if (code == -KEY_RESIZE || code == KEY_CODE_UNKNOWN ||
            (code == -KEY_MOUSE && getmouse(&key.mouse) != OK))
            continue;
        if (has_seen_delay && !key.is_pasted && key_cancels(app, code))
            typed->count = 0;
        typed->keys[typed->count++] = key;
    }
}

bool typeahead_is_ready(const struct typeahead *typed, const struct app *app)
{
    if (!typed->count)
        return false;
    const struct typed_key *key = &typed->keys[0];
    const bool can_be_answered =
        app->status.phase != PHASE_AWAITING && app->status.phase != PHASE_FAILED;
    if (key->is_pasted || !(app->must_ask || (awaits_answer(app) && can_be_answered)))
        return true;
    /* Each letter of a search replaces the question anyway. */
    if (app->mode == MODE_PROMPT)
        return key->code != KEY_CODE_ENTER || !app->prompt.changed;
    return !app->must_ask && !patience_left(app) && !key_needs_rows(app, key->code);
}

struct typed_key typeahead_take(struct typeahead *typed)
{
    const struct typed_key key = typed->keys[0];
    memmove(typed->keys, typed->keys + 1, --typed->count * sizeof key);
    return key;
}
