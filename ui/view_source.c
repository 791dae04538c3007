/* Source: a function's lines or instructions, opened at the costliest. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "report/columns.h"
#include "ui/list.h"
#include "ui/pages.h"

static void paint(const struct app *app, struct pen *pen, const struct row *row, enum style style)
{
    const enum style aside = style == STYLE_SELECTED ? style : STYLE_FAINT;
    const char *text = row->source.text ? row->source.text : "";
    const char *home = app->answer->subject.source.file;
    const bool is_heading = app->page.source.disassemble && !row->source.address;
    if (row->source.address) {
        pen_format(pen, aside, "  %6" PRIx64 "  ", row->source.address);
    } else if (!row->source.file) {
        pen_write(pen, aside, "(code with no line)");
    } else if (row->flags & ROW_ELSEWHERE ||
               (is_heading && (!home || strcmp(home, row->source.file) != 0))) {
        pen_format(pen, style == STYLE_SELECTED ? style : STYLE_ACCENT, "%s:%u  ",
                   base_name(row->source.file), row->source.line);
        text += strspn(text, " ");
    } else {
        pen_format(pen, aside, "%4u  ", row->source.line);
        text += is_heading ? strspn(text, " ") : 0;
    }
    const bool is_hot = known_or_zero(main_cost(app->answer, row)) > app->answer->whole / 20;
    if (style == STYLE_PLAIN)
        style = is_heading ? STYLE_ACCENT : is_hot ? STYLE_STRONG : style;
    pen_write_cut(pen, style, text + text_fitting(text, app->page.shift));
}

static void draw(struct app *app, struct area area)
{
    list_draw(app, area, app->page.source.disassemble ? "Instruction" : "Line", paint);
}

static uint64_t heat_of(const struct answer *answer, const struct row *row)
{
    /* A line that only holds inlined code leads to the line where the time really goes. */
    const uint64_t cost = row->identity ? main_cost(answer, row) : row->cost.self;
    const bool only_counts = !known_or_zero(main_cost(answer, &answer->subject)) || cost == UNKNOWN;
    return known_or_zero(only_counts ? row->cost.count : cost);
}

/* Hotter first, then earlier first. */
static bool comes_before(const struct answer *answer, size_t a, size_t b)
{
    const uint64_t x = heat_of(answer, &answer->rows.items[a]),
                   y = heat_of(answer, &answer->rows.items[b]);
    return x != y ? x > y : a < b;
}

static size_t hottest_row(const struct answer *answer)
{
    size_t hottest = 0;
    for (size_t i = 0; i < answer->rows.count; i++)
        hottest = comes_before(answer, i, hottest) ? i : hottest;
    return hottest;
}

void jump_to_hot_line(struct app *app, int direction)
{
    const struct answer *answer = rows_on_show(app);
    if (app->page.search)
        list_jump_to_match(app, direction);
    if (!answer || app->page.search)
        return;
    const size_t from = app->page.cursor;
    const bool cooler = direction > 0;
    size_t next = from;
    for (size_t i = 0; i < answer->rows.count; i++)
        if (i != from && heat_of(answer, &answer->rows.items[i]) &&
            comes_before(answer, from, i) == cooler &&
            (next == from || comes_before(answer, i, next) == cooler))
            next = i;
    list_select(app, next == from ? hottest_row(answer) : next);
}

static void move(struct app *app, enum motion motion)
{
    enum { SHIFT_STEP = 8, FURTHEST_SHIFT = 400 };
    if (motion == MOVE_LEFT || motion == MOVE_RIGHT)
        app->page.shift =
            MINIMUM(MAXIMUM(app->page.shift + (motion == MOVE_LEFT ? -SHIFT_STEP : SHIFT_STEP), 0),
                    FURTHEST_SHIFT);
    else
        list_move(app, motion);
}

static void follow_call(struct app *app, const struct row *row)
{
    if (!row->identity) {
        tell(app, "No call was recorded on this line.");
        return;
    }
    const bool disassemble = app->page.source.disassemble;
    drill_to(app, VIEW_SOURCE, (struct function_ref){row->identity, keep(app, row->name)})
        ->source.disassemble = disassemble;
}

static void context(const struct app *app, struct text *line)
{
    text_add(line, app->answer->compared ? "Lines show the new run only" : "");
}

static void describe(const struct app *app, const struct row *row, struct text *left,
                     struct text *right)
{
    text_add(left, app->answer->subject.name);
    if (row->identity)
        text_format(left, "  %s %s", glyphs->arrow, row->name);
    if (row->source.file)
        text_format(right, "%s:%u", base_name(row->source.file), row->source.line);
}

const struct view_kind source_view = {.draw = draw,
                                      .travel = move,
                                      .drill = follow_call,
                                      .resting_row = hottest_row,
                                      .context = context,
                                      .describe = describe};
