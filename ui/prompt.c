#include "ui/prompt.h"

#include <ctype.h>
#include <curses.h>
#include <limits.h>
#include <string.h>

#include "ui/actions.h"

enum { LONGEST_TYPED = 4000 };

static void set_typed(struct prompt *prompt, const char *text)
{
    text_clear(&prompt->typed);
    text_add(&prompt->typed, text);
    prompt->cursor = prompt->typed.length;
}

void open_prompt(struct app *app, struct prompt prompt, const char *offered)
{
    text_free(&app->prompt.typed);
    app->prompt = prompt;
    app->prompt.is_offered = *offered;
    set_typed(&app->prompt, offered);
    app->mode = MODE_PROMPT;
}

void open_question(struct app *app, const char *question, void (*yes)(struct app *app))
{
    app->prompt =
        (struct prompt){.label = keep(app, question), .typed = app->prompt.typed, .accept = yes};
    app->mode = MODE_QUESTION;
}

static void replace(struct prompt *prompt, size_t start, size_t end, const char *bytes,
                    size_t length)
{
    const char *old = text_string(&prompt->typed);
    struct text changed = {0};
    text_add_n(&changed, old, start);
    text_add_n(&changed, bytes, length);
    text_add(&changed, old + end);
    text_free(&prompt->typed);
    prompt->typed = changed;
    prompt->cursor = start + length;
}

static void insert(struct prompt *prompt, key_code character)
{
    char bytes[MB_LEN_MAX];
    const int length =
        character >= ' ' && character != KEY_CODE_BACKSPACE ? wctomb(bytes, (wchar_t)character) : 0;
    if (length > 0 && prompt->typed.length < LONGEST_TYPED)
        replace(prompt, prompt->is_offered ? 0 : prompt->cursor, prompt->cursor, bytes,
                (size_t)length);
}

static size_t character_before(const char *text, size_t at)
{
    while (at && (text[--at] & 0xc0) == 0x80)
        continue;
    return at;
}

static size_t character_after(const char *text, size_t at)
{
    const char *next = text + at;
    return *next && next_clean_character(&next) ? (size_t)(next - text) : at;
}

static size_t word_before(const char *text, size_t at)
{
    for (int in_word = 0; in_word <= 1; in_word++)
        while (at && (isalnum((unsigned char)text[at - 1]) || text[at - 1] & 0x80) == in_word)
            at--;
    return at;
}

/* With the keys of a shell. */
static void edit(struct prompt *prompt, key_code key)
{
    const char *text = text_string(&prompt->typed);
    const size_t at = prompt->cursor, end = prompt->typed.length;
    if (key == -KEY_LEFT || key == CONTROL('B'))
        prompt->cursor = character_before(text, at);
    else if (key == -KEY_RIGHT || key == CONTROL('F'))
        prompt->cursor = character_after(text, at);
    else if (key == -KEY_HOME || key == CONTROL('A'))
        prompt->cursor = 0;
    else if (key == -KEY_END || key == CONTROL('E'))
        prompt->cursor = end;
    else if (key == KEY_CODE_BACKSPACE)
        replace(prompt, character_before(text, at), at, "", 0);
    else if (key == -KEY_DC || key == CONTROL('D'))
        replace(prompt, at, character_after(text, at), "", 0);
    else if (key == CONTROL('W'))
        replace(prompt, word_before(text, at), at, "", 0);
    else if (key == CONTROL('U'))
        replace(prompt, 0, at, "", 0);
    else if (key == CONTROL('K'))
        replace(prompt, at, end, "", 0);
    else
        insert(prompt, key);
    prompt->recalled = 0;
}

/* Among what was typed at prompts with the same label. */
static void recall(struct app *app, size_t back)
{
    struct prompt *prompt = &app->prompt;
    const char *text = back ? NULL : "";
    for (size_t i = app->entries_typed.count, seen = 0; !text && i--;)
        if (app->entries_typed.items[i].label == keep(app, prompt->label) && ++seen == back)
            text = app->entries_typed.items[i].text;
    if (text) {
        set_typed(prompt, text);
        prompt->recalled = back;
    }
}

/* Where rows change with each letter, Up and Down choose among them once something is typed. */
static void go_up_or_down(struct app *app, bool up)
{
    const struct prompt *prompt = &app->prompt;
    if (prompt->changed && !prompt->recalled &&
        (prompt->typed.length || !up || app->page.is_finder))
        travel(app, up ? MOVE_UP : MOVE_DOWN);
    else if (up || prompt->recalled)
        recall(app, up ? prompt->recalled + 1 : prompt->recalled - 1);
}

static void end_prompt(struct app *app, void (*ending)(struct app *app))
{
    app->mode = MODE_BROWSE;
    if (ending)
        ending(app);
}

static void accept_typed(struct app *app)
{
    const struct prompt *prompt = &app->prompt;
    const struct entry_typed entry = {keep(app, prompt->label),
                                      keep(app, text_string(&prompt->typed))};
    if (*entry.text &&
        (!app->entries_typed.count || ARRAY_LAST(app->entries_typed).text != entry.text))
        ARRAY_PUSH(app->entries_typed, entry);
    end_prompt(app, prompt->accept);
}

static void change_text(struct app *app, key_code key)
{
    struct prompt *prompt = &app->prompt;
    const uint64_t before = hash_string(text_string(&prompt->typed));
    if (key == -KEY_UP || key == CONTROL('P') || key == -KEY_DOWN || key == CONTROL('N'))
        go_up_or_down(app, key == -KEY_UP || key == CONTROL('P'));
    else
        edit(prompt, key);
    prompt->is_offered = false;
    if (prompt->changed && hash_string(text_string(&prompt->typed)) != before)
        prompt->changed(app);
}

void prompt_key(struct app *app, key_code key)
{
    const struct prompt *prompt = &app->prompt;
    if (app->mode == MODE_QUESTION)
        end_prompt(app, key == 'y' || key == 'Y'   ? prompt->accept
                        : key == 'n' || key == 'N' ? prompt->decline
                                                   : NULL);
    else if (key == KEY_CODE_ENTER)
        accept_typed(app);
    else if (key == KEY_CODE_ESCAPE || (key == KEY_CODE_BACKSPACE && !prompt->typed.length))
        end_prompt(app, prompt->cancel);
    else
        change_text(app, key);
}

void paste_character(struct app *app, key_code character)
{
    if (app->mode == MODE_PROMPT && character >= ' ' && character != KEY_CODE_BACKSPACE)
        change_text(app, character);
    else if (app->mode != MODE_PROMPT)
        tell(app, "The paste was ignored. To search for it, press %s first.", key_of("search"));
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
    const size_t after = character_after(typed, prompt->cursor);
    char *head = copy_string_n(typed, prompt->cursor),
         *under = copy_string_n(typed + prompt->cursor, after - prompt->cursor);
    const int excess = text_width(head) + 1 - pen_room(&pen);
    pen_write(&pen, prompt->is_offered ? STYLE_MATCH : STYLE_PLAIN,
              head + (excess > 0 ? text_fitting(head, excess + 1) : 0));
    pen_write(&pen, STYLE_SELECTED, *under ? under : " ");
    pen_write(&pen, STYLE_PLAIN, typed + after);
    free(head);
    free(under);
    if (prompt->hint && pen_room(&pen) > text_width(prompt->hint) + 2)
        pen_write_last(&pen, STYLE_FAINT, prompt->hint);
}
