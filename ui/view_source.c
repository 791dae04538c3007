/* Source: a function's lines or instructions, opened at the costliest. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "report/columns.h"
#include "ui/arrows.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/shorten.h"
#include "ui/syntax.h"

/* While the listing is drawn. */
static struct arrows arrows;

static enum style text_style(const struct answer *answer, const struct row *row, enum style style)
{
    return style == STYLE_PLAIN && known_or_zero(main_cost(answer, row)) > answer->whole / 20
               ? STYLE_STRONG
               : style;
}

static void write_place(struct pen *pen, const struct row *row, enum style style, bool with_file)
{
    const enum style aside = style == STYLE_SELECTED ? style : STYLE_FAINT;
    if (!row->source.file)
        pen_write(pen, aside, row->source.text ? "" : "(code with no line)");
    else if (with_file)
        pen_format(pen, style == STYLE_SELECTED ? style : STYLE_ACCENT, "%s:%u ",
                   base_name(row->source.file), row->source.line);
    else
        pen_format(pen, aside, "%4u", row->source.line);
}

static void paint_line(const struct app *app, struct pen *pen, const struct row *row,
                       enum style style)
{
    enum { NESTED_INDENT = 7 };
    const char *text = row->source.text ? row->source.text : "";
    pen_skip(pen, row->depth ? NESTED_INDENT : 0);
    write_place(pen, row, style, row->flags & ROW_ELSEWHERE);
    pen_write(pen, style == STYLE_SELECTED ? style : STYLE_KEY,
              row->flags & ROW_OPEN           ? glyphs->open
              : row->flags & ROW_HAS_CHILDREN ? glyphs->closed
                                              : " ");
    pen_skip(pen, 1);
    write_source(pen, text_style(app->answer, row, style),
                 text + (row->flags & ROW_ELSEWHERE ? strspn(text, " ") : 0), app->page.shift);
}

static void paint_instruction(const struct app *app, struct pen *pen, const struct row *row,
                              enum style style)
{
    enum { LABEL_WIDTH = 5, ADDRESS_WIDTH = 7, WIDTH_FOR_ADDRESSES = 70 };
    const char *text = row->source.text ? row->source.text : "",
               *home = app->answer->subject.source.file;
    const enum style aside = style == STYLE_SELECTED ? style : STYLE_FAINT;
    if (pen_room(pen) >= WIDTH_FOR_ADDRESSES && row->source.address)
        pen_format(pen, aside, "%6" PRIx64 " ", row->source.address);
    else if (pen_room(pen) >= WIDTH_FOR_ADDRESSES)
        pen_skip(pen, ADDRESS_WIDTH);
    arrows_draw(&arrows, pen, (size_t)(row - app->answer->rows.items), style);
    if (!row->source.address) {
        write_place(pen, row, style,
                    !home || !row->source.file || strcmp(home, row->source.file) != 0);
        pen_skip(pen, 1);
        text += strspn(text, " ");
        pen_write_cut(pen, style == STYLE_PLAIN ? STYLE_ACCENT : style,
                      text + text_fitting(text, app->page.shift));
        return;
    }
    const int start = pen->x;
    if (row->source.label)
        pen_format(pen, style == STYLE_SELECTED ? style : STYLE_KEY, "L%u:", row->source.label);
    pen_skip(pen, MAXIMUM(start + LABEL_WIDTH - pen->x, 1) + 1);
    pen_write_cut(pen, text_style(app->answer, row, style),
                  text + text_fitting(text, app->page.shift));
}

static void draw(struct app *app, struct area area)
{
    enum { WIDTH_PER_TRACK = 20 };
    if (!app->page.source.disassemble) {
        list_draw(app, area, "Line", paint_line);
        return;
    }
    arrows = arrows_lay_out(app->answer, app->page.cursor,
                            MINIMUM(area.width / WIDTH_PER_TRACK, MOST_TRACKS));
    list_draw(app, area, "Instruction", paint_instruction);
    arrows_free(&arrows);
}

static void adjust(const struct app *app, struct request *request)
{
    (void)app;
    request->source.nests_inlined = request->source.labels_jumps = true;
}

static uint64_t heat_of(const struct answer *answer, const struct row *row)
{
    if (answer->shows_change)
        return size_of_change(main_base_cost(answer, row), main_cost(answer, row));
    /* An open line leads on to those that were inlined into it. */
    const uint64_t cost = row->flags & ROW_OPEN ? row->cost.self : main_cost(answer, row);
    const bool only_counts = !known_or_zero(main_cost(answer, &answer->subject)) || cost == UNKNOWN;
    return known_or_zero(only_counts ? row->cost.count : cost);
}

/* Hotter first, then earlier first. */
static bool comes_before(const struct answer *answer, size_t a, size_t b)
{
    const struct row *rows = answer->rows.items;
    const uint64_t x = heat_of(answer, &rows[a]), y = heat_of(answer, &rows[b]);
    if ((rows[a].flags ^ rows[b].flags) & ROW_HOTTEST_END && !answer->shows_change)
        return rows[a].flags & ROW_HOTTEST_END;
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

/* The page's open paths are those that differ from how the query would show them. */
static void toggle_inlined(struct app *app)
{
    while (selected_row(app)->depth && app->page.cursor)
        list_move(app, MOVE_UP);
    const uint64_t path = app->page.selected = selected_row(app)->path;
    page_set_open(&app->page, path, !page_is_open(&app->page, path));
    app->must_ask = true;
}

static bool toggles_inlined(const struct app *app, enum motion motion)
{
    const struct row *row = selected_row(app);
    if (row && motion == MOVE_RIGHT)
        return (row->flags & (ROW_HAS_CHILDREN | ROW_OPEN)) == ROW_HAS_CHILDREN;
    return row && motion == MOVE_LEFT && !app->page.shift && (row->depth || row->flags & ROW_OPEN);
}

static void move(struct app *app, enum motion motion)
{
    enum { SHIFT_STEP = 8, FURTHEST_SHIFT = 400 };
    if (toggles_inlined(app, motion))
        toggle_inlined(app);
    else if (motion == MOVE_LEFT || motion == MOVE_RIGHT)
        app->page.shift =
            MINIMUM(MAXIMUM(app->page.shift + (motion == MOVE_LEFT ? -SHIFT_STEP : SHIFT_STEP), 0),
                    FURTHEST_SHIFT);
    else
        list_move(app, motion);
}

static void follow(struct app *app, const struct row *row)
{
    const bool disassemble = app->page.source.disassemble;
    if (row->source.jump && row->source.jump <= app->answer->rows.count) {
        const struct row *target = &app->answer->rows.items[row->source.jump - 1];
        char *label = format_string("L%u", target->source.label);
        drill_within(app, label)->selected = target->path;
        free(label);
    } else if (row->flags & ROW_HAS_CHILDREN && !(row->flags & ROW_OPEN && row->identity)) {
        toggle_inlined(app);
    } else if (row->identity) {
        drill_to(app, VIEW_SOURCE, (struct function_ref){row->identity, keep(app, row->name)})
            ->source.disassemble = disassemble;
    } else {
        tell(app, disassemble ? "This instruction leads to no code that the profile knows."
                              : "No call was recorded on this line.");
    }
}

static void context(const struct app *app, struct text *line)
{
    text_add(line, app->answer->compared && !app->answer->shows_change
                       ? "Lines show the new run only"
                       : "");
}

static void describe(const struct app *app, const struct row *row, struct text *left,
                     struct text *right)
{
    enum { PLACE_WIDTH = 34 };
    const int room = app->screen_width - PLACE_WIDTH;
    struct text callee = {0};
    if (row->identity)
        shorten_name(&callee, row->name, room * 3 / 5);
    shorten_name(left, app->answer->subject.name, room - text_width(text_string(&callee)));
    if (callee.length)
        text_format(left, " %s %s", glyphs->arrow, text_string(&callee));
    text_free(&callee);
    if (row->source.address)
        text_format(right, "0x%" PRIx64 "  ", row->source.address);
    if (row->source.file)
        text_format(right, "%s:%u", base_name(row->source.file), row->source.line);
}

const struct view_kind source_view = {
    .on_enter = "Open what was inlined into the line, or follow its call or jump",
    .on_left = "Close the inlined lines, or scroll left",
    .on_right = "Open the inlined lines, or scroll right",
    .draw = draw,
    .travel = move,
    .adjust = adjust,
    .drill = follow,
    .resting_row = hottest_row,
    .context = context,
    .describe = describe};
