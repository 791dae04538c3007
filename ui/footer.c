/* The lines below the view: the selection's whole name, the most important note, and the keys. */
#include <string.h>

#include "base/system.h"
#include "report/phrases.h"
#include "ui/frame.h"
#include "ui/pages.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/shorten.h"
#include "ui/views.h"

#define MILD_SHARE 0.01
/* A note on less than this is only in Info. */
#define SLIGHT_SHARE 0.001
enum { LAST_HINT_RANK = 9 };

/* NULL if the action is not worth a hint now. */
static const char *hinted_key(const struct app *app, const struct action *action)
{
    if (!action->hint || !action_applies(app, action) || !has_keys(action) ||
        action_obstacle(app, action) || (action->hint_helps && !action->hint_helps(app)))
        return NULL;
    const char *key = key_of(action->name);
    return strcmp(key, "Enter") == 0       ? glyphs->enter
           : strcmp(key, "Backspace") == 0 ? glyphs->back
                                           : key;
}

static void draw_hints(const struct app *app, struct pen pen)
{
    bool chosen[MOST_ACTIONS] = {0};
    int room = pen_room(&pen) + 2;
    for (int rank = 0; rank <= LAST_HINT_RANK; rank++) {
        for (size_t i = 0; actions[i].name; i++) {
            const char *key = actions[i].hint_rank == rank ? hinted_key(app, &actions[i]) : NULL;
            const int width = key ? text_width(key) + text_width(actions[i].hint) + 3 : 0;
            if (key && (chosen[i] = width <= room))
                room -= width;
        }
    }
    for (size_t i = 0; actions[i].name; i++) {
        if (!chosen[i])
            continue;
        pen_write(&pen, STYLE_KEY, hinted_key(app, &actions[i]));
        pen_format(&pen, STYLE_FAINT, " %s", actions[i].hint);
        pen_skip(&pen, 2);
    }
}

static void draw_last_line(const struct app *app, struct pen pen)
{
    if (app->mode == MODE_PROMPT || app->mode == MODE_QUESTION)
        prompt_draw(app, pen);
    else if (app->mode == MODE_RANGE)
        pen_format(&pen, STYLE_KEY,
                   "Left and Right move the %s.  %s: the other edge  Enter: done  Esc: cancel",
                   app->moving_end ? "end" : "start",
                   key_of(app->moving_end ? "range-start" : "range-end"));
    else if (app->mode == MODE_PICKER)
        pen_format(&pen, STYLE_FAINT,
                   "Enter opens it. Esc keeps what is open, and %s comes back here.",
                   key_of("pick"));
    else if (app->mode != MODE_BROWSE)
        pen_write_cut(&pen, STYLE_FAINT, "Up and Down scroll. Any other key closes this.");
    else
        draw_hints(app, pen);
}

static void press_note(struct app *app, uint64_t view)
{
    switch_view(app, (enum view)view);
}

static void draw_note(struct app *app, struct pen pen, const struct notes *notes)
{
    add_button(app, (struct area){pen.x, pen.y, pen_room(&pen), 1}, press_note, VIEW_INFO);
    const struct note *note = &notes->list.items[0];
    const bool is_mild = note->share <= MILD_SHARE;
    char *more = notes->list.count > 1 ? format_string("  +%zu  %s explains", notes->list.count - 1,
                                                       key_of_tab(app, VIEW_INFO))
                                       : format_string("  %s explains", key_of_tab(app, VIEW_INFO));
    pen_write(&pen, is_mild ? STYLE_FAINT : STYLE_WARNING, "! ");
    char *sentence = copy_string_n(note->text, first_sentence_length(note->text));
    if (text_width(sentence) + text_width(more) < pen_room(&pen))
        pen_write_last(&pen, STYLE_FAINT, more);
    else
        pen_write_last(&pen, STYLE_FAINT, key_of_tab(app, VIEW_INFO));
    pen.end--;
    const bool fits_whole = text_width(note->text) <= pen_room(&pen);
    pen_write_cut(&pen, is_mild ? STYLE_FAINT : STYLE_WARNING, fits_whole ? note->text : sentence);
    free(sentence);
    free(more);
}

static void describe_selection(const struct app *app, const struct row *row, struct text *left,
                               struct text *right)
{
    if (view_of(app)->describe) {
        view_of(app)->describe(app, row, left, right);
        return;
    }
    text_add(left, row->name);
    const struct row *subject = app->detail ? &app->detail->subject : NULL;
    if (subject && subject->name && subject->identity == row->identity && subject->source.file) {
        text_add(right, app->page.by == BY_FUNCTION ? base_name(subject->source.file)
                                                    : subject->source.file);
        if (subject->source.line && app->page.by == BY_FUNCTION)
            text_format(right, ":%u", subject->source.line);
    } else if (row->module) {
        text_add(right, row->module);
    }
}

static struct pen inset(struct area line)
{
    struct pen pen = pen_in(line, 0);
    pen_skip(&pen, 1);
    pen.end--;
    return pen;
}

/* Over as many lines as it needs, up to `most`. */
static void draw_message(struct area *area, enum style style, const char *text, int most)
{
    const int width = MAXIMUM(area->width - 2, 1);
    int lines = 0;
    for (const char *rest = text; *rest && lines < most; lines++)
        next_wrapped_line(&rest, width);
    for (struct area strip = take_bottom(area, lines); strip.height;) {
        struct pen pen = inset(take_top(&strip, 1));
        const char *start = text;
        char *line =
            copy_string_n(start, strip.height ? next_wrapped_line(&text, width) : strlen(text));
        pen_write_cut(&pen, style, line);
        free(line);
    }
}

/* The same for a name, which is shortened only past that. */
static void draw_name(struct area *area, const char *name, const char *aside, int most)
{
    const int width = MAXIMUM(area->width - 2, 1), aside_width = *aside ? text_width(aside) + 2 : 0;
    const int lines =
        MINIMUM(MAXIMUM((text_width(name) + aside_width + width - 1) / width, 1), most);
    struct area strip = take_bottom(area, lines);
    const bool has_aside =
        aside_width < width * 2 / 3 || text_width(name) + aside_width <= width * lines;
    struct text fitted = {0};
    shorten_name(&fitted, name, width * lines - (has_aside ? aside_width : 0));
    for (const char *rest = text_string(&fitted); strip.height;) {
        struct pen pen = inset(take_top(&strip, 1));
        if (!strip.height && has_aside)
            pen_write_last(&pen, STYLE_FAINT, aside);
        const size_t length = text_fitting(rest, pen_room(&pen));
        pen_write(&pen, STYLE_STRONG, rest);
        rest += length;
    }
    text_free(&fitted);
}

static void describe_search(const struct app *app, struct text *text)
{
    const struct answer *answer = rows_on_show(app);
    text_clear(text);
    if (app->mode != MODE_PROMPT)
        text_format(text, "/%s", app->page.search);
    if (answer && answer->match_count && !answer->compared)
        text_format(text, "%s%s match%s, self %s (%s)", text->length ? ": " : "",
                    figure_count(answer->match_count).text, answer->match_count == 1 ? "" : "es",
                    phrase_cost(answer, answer->match_cost, answer->self_estimated).text,
                    figure_share(answer->match_cost, answer->metric.total).text);
}

static void draw_selection(const struct app *app, struct area *area, int most_lines)
{
    struct text left = {0}, right = {0};
    const struct row *row = selected_row(app);
    if (row)
        describe_selection(app, row, &left, &right);
    if (app->page.search && !app->page.is_finder)
        describe_search(app, &right);
    draw_name(area, text_string(&left), text_string(&right), most_lines);
    text_free(&left);
    text_free(&right);
}

void draw_footer(struct app *app, struct area *area)
{
    const int height = area->height;
    const bool is_typing = app->mode == MODE_PROMPT || app->mode == MODE_QUESTION;
    if (height >= 3 || is_typing)
        draw_last_line(app, inset(take_bottom(area, 1)));
    const bool is_text = shows_text(app);
    if (app->message.length && height >= 3) {
        draw_message(area, app->message_is_warning ? STYLE_WARNING : STYLE_ACCENT,
                     text_string(&app->message), MAXIMUM(height / 5, 1));
    } else if (*app->status.setback && height >= 6) {
        char *setback = format_string("! Still showing the last good run. %s", app->status.setback);
        draw_message(area, STYLE_WARNING, setback, MAXIMUM(height / 5, 1));
        free(setback);
    } else if (!is_text && height >= 12 && app->answer &&
               note_find(&app->answer->notes, NOTE_DEADLOCK)) {
        draw_message(area, STYLE_WARNING, note_find(&app->answer->notes, NOTE_DEADLOCK)->text,
                     height / 4);
    } else if (!is_text && height >= 8 && app->answer && rows_on_show(app) &&
               app->answer->notes.list.count &&
               app->answer->notes.list.items[0].share >= SLIGHT_SHARE) {
        draw_note(app, inset(take_bottom(area, 1)), &app->answer->notes);
    }
    if (!is_text && height >= 6)
        draw_selection(app, area, height >= 14 ? 2 : 1);
}
