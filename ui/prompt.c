#include "ui/prompt.h"

#include <limits.h>
#include <string.h>

enum { LONGEST_TYPED = 4000, CONTROL_U = 0x15 };

void open_prompt(struct app *app, struct prompt prompt, const char *typed)
{
    text_free(&app->prompt.typed);
    app->prompt = prompt;
    text_add(&app->prompt.typed, typed);
    app->mode = MODE_PROMPT;
}

void open_question(struct app *app, const char *question, void (*yes)(struct app *app))
{
    app->prompt =
        (struct prompt){.label = keep(app, question), .typed = app->prompt.typed, .accept = yes};
    app->mode = MODE_QUESTION;
}

static void edit(struct text *typed, key_code key)
{
    char bytes[MB_LEN_MAX];
    int length;
    if (key == CONTROL_U) {
        text_clear(typed);
    } else if (key == KEY_CODE_BACKSPACE) {
        while (typed->length && (typed->data[--typed->length] & 0xc0) == 0x80)
            continue;
        text_add(typed, "");
    } else if (key >= ' ' && typed->length < LONGEST_TYPED &&
               (length = wctomb(bytes, (wchar_t)key)) > 0) {
        text_add_n(typed, bytes, (size_t)length);
    }
}

void prompt_key(struct app *app, key_code key)
{
    struct prompt *prompt = &app->prompt;
    const bool is_question = app->mode == MODE_QUESTION;
    const bool accepts = is_question ? key == 'y' || key == 'Y' : key == KEY_CODE_ENTER;
    if (accepts || is_question || key == KEY_CODE_ESCAPE ||
        (key == KEY_CODE_BACKSPACE && !prompt->typed.length)) {
        app->mode = MODE_BROWSE;
        void (*end)(struct app *) = accepts ? prompt->accept : prompt->cancel;
        if (end)
            end(app);
        return;
    }
    edit(&prompt->typed, key);
    if (prompt->changed && key > 0)
        prompt->changed(app);
}

void prompt_draw(const struct app *app, struct pen pen)
{
    const struct prompt *prompt = &app->prompt;
    pen_write_cut(&pen, app->mode == MODE_QUESTION ? STYLE_WARNING : STYLE_KEY, prompt->label);
    if (app->mode == MODE_QUESTION) {
        pen_write(&pen, STYLE_KEY, " y/n");
        return;
    }
    const char *typed = text_string(&prompt->typed);
    const int excess = text_width(typed) + 1 - pen_room(&pen);
    pen_write(&pen, STYLE_PLAIN, typed + (excess > 0 ? text_fitting(typed, excess + 1) : 0));
    pen_write(&pen, STYLE_SELECTED, " ");
    if (prompt->hint && pen_room(&pen) > text_width(prompt->hint) + 2)
        pen_write_last(&pen, STYLE_FAINT, prompt->hint);
}
