#include "ui/frame.h"

#include <ctype.h>
#include <curses.h>
#include <string.h>

#include "ui/help.h"
#include "ui/output.h"
#include "ui/picker.h"
#include "ui/sheet.h"

static void draw_sentence(struct area area, const char *text)
{
    char *sentence = copy_string(text);
    /* A refusal follows a file's name in a report, but stands alone here. One that starts with a
     * file's name, which has more than letters, keeps it as it is. */
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz")] == ' ')
        sentence[0] = (char)toupper((unsigned char)sentence[0]);
    draw_notice(area, sentence);
    free(sentence);
}

static void draw_empty(const struct app *app, struct area area)
{
    const struct answer *answer = app->answer_is_for_page ? app->answer : NULL;
    struct text text = {0};
    const bool expects_data = app->status.phase == PHASE_LOADING ||
                              (app->status.phase == PHASE_LIVE && app->status.has_target);
    if (app->status.phase == PHASE_AWAITING)
        text_format(&text, "Waiting for %s to be written%s", app->status.title, glyphs->ellipsis);
    else if (app->status.phase == PHASE_FAILED)
        text_format(&text, "That run cannot be opened. %s picks another.", key_of("pick"));
    else if (!answer)
        text_format(&text, "%s%s", app->status.phase == PHASE_LOADING ? "Reading" : "Working",
                    glyphs->ellipsis);
    else if (!answer->shot_count && app->status.can_take_shots)
        text_format(&text, "There is no heap shot yet. %s takes one.", key_of("take-shot"));
    else if (expects_data && !answer->metric.name)
        text_format(&text, "Waiting for the first samples%s", glyphs->ellipsis);
    else if (answer->refusal)
        text_add(&text, answer->refusal);
    else if (app->page.search && view_of(app)->search_narrows)
        text_format(&text, "Nothing matches '%s'. %s clears the search.", app->page.search,
                    key_of("clear-search"));
    else
        text_format(&text, "Nothing has any cost here. %s undoes the last filter.", key_of("undo"));
    draw_sentence(area, text_string(&text));
    text_free(&text);
}

void draw_screen(struct app *app)
{
    erase();
    app->drawn_ticket = app->answered_ticket;
    app->button_count = 0;
    app->rows_area = app->timeline_area = (struct area){0};
    struct area area = {0, 0, COLS, LINES};
    draw_header(app, &area);
    draw_footer(app, &area);
    app->body = area;
    if (app->mode == MODE_HELP)
        help_draw(app, area);
    else if (app->mode == MODE_PICKER)
        picker_draw(app, area);
    else if (app->mode == MODE_OUTPUT)
        output_draw(app, area);
    else if (rows_on_show(app) ||
             (app->answer_is_for_page && !app->answer->refusal && view_of(app)->draws_without_rows))
        view_of(app)->draw(app, area);
    else
        draw_empty(app, area);
    refresh();
}
