#include "ui/typeahead.h"

#include <string.h>

/* Those that cancel stay: each undo counts, and Esc may close what would take the next key. */
static void drop_keys_that_wait(struct typeahead *typed, const struct app *app)
{
    const size_t count = typed->count;
    typed->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!typed->keys[i].is_pasted &&
            (typed->keys[i].code == KEY_CODE_ESCAPE || key_cancels(app, typed->keys[i].code)))
            typed->keys[typed->count++] = typed->keys[i];
}

void typeahead_read(struct typeahead *typed, const struct app *app, bool has_seen_delay)
{
    for (key_code code; typed->count < MOST_TYPED_AHEAD && (code = read_key());) {
        struct typed_key key = {code, key_is_pasted(), {0}};
        if (code == -KEY_RESIZE || code == KEY_CODE_UNKNOWN ||
            (code == -KEY_MOUSE && getmouse(&key.mouse) != OK))
            continue;
        if (has_seen_delay && !key.is_pasted && key_cancels(app, code))
            drop_keys_that_wait(typed, app);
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
