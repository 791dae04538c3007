/* Info: what the figures leave out, and what the file says about itself. */
#include "report/phrases.h"
#include "ui/sheet.h"

static void add_section(struct sheet *sheet, const struct facts *facts, const char *section)
{
    struct text label = {0}, value = {0};
    phrase_key(&label, section);
    if (*section)
        sheet_heading(sheet, text_string(&label));
    ARRAY_EACH (fact, facts->list) {
        if (fact->section != section)
            continue;
        text_clear(&label);
        text_clear(&value);
        phrase_key(&label, fact->key);
        if (fact->kind != FACT_LIST) {
            phrase_fact(&value, fact);
            sheet_entry(sheet, STYLE_FAINT, text_string(&label), text_string(&value));
            continue;
        }
        /* Thousands of ranks' files would bury everything else. */
        const size_t shown = fact->texts.count > 40 ? 10 : fact->texts.count;
        for (size_t i = 0; i < shown; i++)
            sheet_entry(sheet, STYLE_FAINT, i ? "" : text_string(&label), fact->texts.items[i]);
        text_format(&value, "and %zu more, which --report info lists", fact->texts.count - shown);
        if (shown < fact->texts.count)
            sheet_entry(sheet, STYLE_FAINT, "", text_string(&value));
    }
    text_free(&label);
    text_free(&value);
}

static void draw(struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    struct sheet sheet = {.width = area.width, .label_width = MINIMUM(area.width / 4, 28)};
    if (answer->notes.list.count)
        sheet_heading(&sheet, "What the figures do not show");
    ARRAY_EACH (note, answer->notes.list)
        sheet_entry(&sheet, STYLE_WARNING, note_code_name(note->code), note->text);

    sheet_heading(&sheet, "Profile");
    sheet_entry(&sheet, STYLE_FAINT, "Format", answer->format);
    struct text line = {0};
    ARRAY_EACH (metric, answer->metrics) {
        text_clear(&line);
        text_format(&line, "%s: ", metric->name);
        phrase_metric(&line, metric);
        sheet_entry(&sheet, STYLE_FAINT, metric == answer->metrics.items ? "Metrics" : "",
                    text_string(&line));
    }
    text_free(&line);
    for (size_t i = 0; i < answer->facts.list.count; i++) {
        const char *section = section_starting_at(&answer->facts, i);
        if (section)
            add_section(&sheet, &answer->facts, section);
    }
    sheet_draw(&sheet, area, &app->page.top);
}

static void move(struct app *app, enum motion motion)
{
    sheet_scroll(&app->page.top, app->body, motion);
}

const struct view_kind info_view = {.draw = draw, .travel = move};
