/* Info: what the figures leave out, and what the file says about itself. */
#include "report/info.h"
#include "ui/sheet.h"
#include "ui/viewer.h"

/* Thousands of ranks' files would bury everything else. */
enum { LONGEST_LIST = 40 };

static void add_heading(void *sheet, const char *heading)
{
    sheet_heading(sheet, heading);
}

static void add_entry(void *sheet, const char *label, const char *text)
{
    sheet_entry(sheet, STYLE_FAINT, label, text);
}

static void draw(struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    struct sheet sheet = {.width = area.width, .label_width = MINIMUM(area.width / 4, 28)};
    if (app->options->mistakes.list.count)
        sheet_heading(&sheet, "Mistakes in the settings");
    ARRAY_EACH (mistake, app->options->mistakes.list)
        sheet_entry(&sheet, STYLE_PLAIN, "", *mistake);
    if (answer->notes.list.count)
        sheet_heading(&sheet, "What the figures do not show");
    ARRAY_EACH (note, answer->notes.list)
        sheet_entry(&sheet, STYLE_WARNING, note_code_name(note->code), note->text);

    sheet_heading(&sheet, "Profile");
    lay_out_info(answer, &(struct info_layout){add_heading, add_entry, &sheet, LONGEST_LIST});
    sheet_draw(&sheet, area, &app->page.top);
}

static void move(struct app *app, enum motion motion)
{
    sheet_scroll(&app->page.top, app->body, motion);
}

const struct view_kind info_view = {.draws_without_rows = true, .draw = draw, .travel = move};
