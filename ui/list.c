/* Drawing the list. */
#include "ui/list.h"

#include <string.h>

#include "report/columns.h"
#include "report/phrases.h"
#include "ui/shorten.h"

enum { GAP = 2, SCROLL_MARGIN = 2, WIDTH_SAMPLE = 400, WIDEST_MODULE = 22, ROOMY_NAME = 56 };

struct list_layout {
    struct columns columns;
    int widths[MOST_COLUMNS];
    int bar_width;
    uint64_t bar_full; /* the figure that fills a bar */
};

static uint64_t bar_figure(const struct answer *answer, const struct row *row)
{
    if (answer->is_about_totals && !answer->shows_change && row_bounds(row, CURRENT).shown_as_range)
        return row_bounds(row, CURRENT).low;
    return size_of_change(answer->shows_change ? main_base_cost(answer, row) : 0,
                          main_cost(answer, row));
}

static bool is_sorted_by(const struct answer *answer, const struct column *column)
{
    return *column->heading && column->sorts_by == answer->sort;
}

static int table_width(const struct list_layout *table)
{
    int width = 1;
    for (size_t c = 0; c < table->columns.count; c++)
        width += table->widths[c] + (*table->columns.list[c].heading ? GAP : 1) +
                 (table->columns.list[c].has_bar && table->bar_width ? table->bar_width + 1 : 0);
    return width;
}

static const struct column *sparest_of(const struct list_layout *table)
{
    const struct column *sparest = table->columns.list;
    for (size_t c = 0; c < table->columns.count; c++)
        sparest =
            table->columns.list[c].spare >= sparest->spare ? &table->columns.list[c] : sparest;
    return sparest;
}

static void drop_sparest_column(struct list_layout *table)
{
    struct column *list = table->columns.list;
    const size_t sparest = (size_t)(sparest_of(table) - list);
    const size_t after = --table->columns.count - sparest;
    /* A share takes over the heading of the amount that it stood beside. */
    if (after && !*list[sparest + 1].heading) {
        list[sparest + 1].heading = list[sparest].heading;
        table->widths[sparest + 1] =
            MAXIMUM(table->widths[sparest + 1], text_width(list[sparest].heading) + 2);
    }
    if (sparest)
        list[sparest - 1].has_bar |= list[sparest].has_bar;
    memmove(&list[sparest], &list[sparest + 1], after * sizeof *list);
    memmove(&table->widths[sparest], &table->widths[sparest + 1], after * sizeof *table->widths);
}

static void widen_for(struct list_layout *table, const struct answer *answer, size_t first,
                      size_t count)
{
    for (size_t i = first; i < MINIMUM(first + count, answer->rows.count); i++)
        for (size_t c = 0; c < table->columns.count; c++) {
            const struct figure cell =
                column_text(answer, &table->columns.list[c], &answer->rows.items[i], false);
            table->widths[c] = MAXIMUM(table->widths[c], (int)strlen(cell.text));
        }
}

bool has_more_columns(const struct answer *answer)
{
    return answer->flat.columns.count || answer->flat.shows_cost_per_call;
}

/* Names get most of the width, until they have plenty. */
static int room_for_figures(const struct answer *answer, int width, const struct column *sparest)
{
    const enum row_kind rows = answer->view->rows;
    const int plenty = has_more_columns(answer) ? width - ROOMY_NAME : 0;
    if (sparest->spare >= LUXURY)
        return MAXIMUM(width * (rows == ROWS_LINES ? 3 : 4) / 10, plenty);
    return rows == ROWS_BRANCHES || rows == ROWS_LINES
               ? width * 4 / 9
               : MAXIMUM(width * (answer->compared ? 10 : 9) / 16, plenty);
}

/* Measuring the first rows too keeps the columns still in a scroll. */
static struct list_layout plan_table(const struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    struct list_layout table = {.columns = columns_of(answer),
                                .bar_width = area.width >= 110  ? 10
                                             : area.width >= 60 ? 6
                                                                : 0};
    if (answer->view->rows == ROWS_LINES)
        table.bar_width /= 2;
    for (size_t c = 0; c < table.columns.count; c++)
        table.widths[c] = text_width(table.columns.list[c].heading) +
                          (is_sorted_by(answer, &table.columns.list[c]) ? 2 : 0);
    widen_for(&table, answer, 0, WIDTH_SAMPLE);
    widen_for(&table, answer, app->page.top, (size_t)area.height);
    for (size_t c = 0; c < table.columns.count; c++)
        if (is_sorted_by(answer, &table.columns.list[c]) && answer->sort > SORT_NAME)
            table.columns.list[c].spare = 1;
    while (table.columns.count > 1 &&
           table_width(&table) > room_for_figures(answer, area.width, sparest_of(&table)))
        drop_sparest_column(&table);
    ARRAY_EACH (row, answer->rows)
        table.bar_full = MAXIMUM(table.bar_full, bar_figure(answer, row));
    return table;
}

static void sort_by(struct app *app, uint64_t key)
{
    app->page.sort = (enum sort_key)key;
    app->must_ask = true;
}

static void draw_heading(struct app *app, struct area line, const struct list_layout *table,
                         const char *heading)
{
    const struct answer *answer = app->answer;
    struct pen pen = pen_in(line, 0);
    pen_skip(&pen, 1);
    app->sort_keys = 0;
    for (size_t c = 0; c < table->columns.count; c++) {
        const struct column *column = &table->columns.list[c];
        app->sort_keys |= 1U << column->sorts_by;
        const bool sorted = is_sorted_by(answer, column);
        const int start = pen.x;
        pen_skip(&pen, (c && *column->heading ? GAP : 1) + table->widths[c] -
                           text_width(column->heading) - (sorted ? 2 : 0));
        pen_write(&pen, sorted ? STYLE_KEY : STYLE_STRONG, column->heading);
        if (sorted)
            pen_format(&pen, STYLE_KEY, " %s", glyphs->sorted);
        pen_skip(&pen, column->has_bar && table->bar_width ? table->bar_width + 1 : 0);
        if (column->sorts_by != SORT_KEY_COUNT)
            add_button(app, (struct area){start, pen.y, pen.x - start, 1}, sort_by,
                       column->sorts_by);
    }
    pen_skip(&pen, GAP);
    if (answer->view->sort_keys)
        add_button(app, (struct area){pen.x, pen.y, text_width(heading), 1}, sort_by, SORT_NAME);
    const bool sorted = answer->sort == SORT_NAME;
    pen_format(&pen, sorted ? STYLE_KEY : STYLE_STRONG, "%s %s", heading,
               sorted ? glyphs->sorted : "");
}

static enum style style_of_change(const struct answer *answer, const struct row *row)
{
    const uint64_t before = known_or_zero(main_base_cost(answer, row)),
                   after = known_or_zero(main_cost(answer, row));
    if (change_is_noise(answer, before, after))
        return STYLE_FAINT;
    return after > before ? STYLE_WORSE : STYLE_BETTER;
}

static void draw_figures(const struct answer *answer, struct pen *pen,
                         const struct list_layout *table, const struct row *row)
{
    const uint64_t figure = bar_figure(answer, row);
    const enum style change = answer->shows_change ? style_of_change(answer, row) : STYLE_PLAIN;
    const enum style heat = style_of_heat((double)figure / (double)MAXIMUM(answer->whole, 1));
    for (size_t c = 0; c < table->columns.count; c++) {
        const struct column *column = &table->columns.list[c];
        const struct figure cell = column_text(answer, column, row, false);
        const bool shows_change = column->kind == COLUMN_CHANGE || column->kind == COLUMN_RATIO;
        const bool is_nothing = !strpbrk(cell.text, "123456789") ||
                                (change == STYLE_FAINT && rows_are_labels(answer->view));
        pen_skip(pen,
                 (c && *column->heading ? GAP : 1) + table->widths[c] - (int)strlen(cell.text));
        pen_write(pen, shows_change ? change : is_nothing ? STYLE_FAINT : STYLE_PLAIN, cell.text);
        if (column->has_bar && table->bar_width) {
            pen_skip(pen, 1);
            pen_bar(pen, answer->shows_change ? change : heat,
                    (double)figure / (double)MAXIMUM(table->bar_full, 1), table->bar_width);
        }
    }
}

static void scroll_to_cursor(struct page *page, size_t count, size_t height)
{
    const size_t margin = MINIMUM(SCROLL_MARGIN, (height - 1) / 2);
    /* After a jump, the cursor's surroundings matter on both sides. */
    if (page->cursor >= page->top + height + margin || page->cursor + height < page->top)
        page->top = page->cursor - MINIMUM(page->cursor, height / 2);
    if (page->cursor + margin >= page->top + height)
        page->top = page->cursor + margin + 1 - height;
    page->top = MINIMUM(page->top, page->cursor - MINIMUM(page->cursor, margin));
    page->top = MINIMUM(page->top, count - MINIMUM(count, height));
}

void list_draw(struct app *app, struct area area, const char *heading, name_painter *paint)
{
    const struct answer *answer = app->answer;
    const struct area heading_line = take_top(&area, area.height > 2);
    app->rows_area = area;
    if (!area.height)
        return;
    scroll_to_cursor(&app->page, answer->rows.count, (size_t)area.height);
    const struct list_layout table = plan_table(app, area);
    draw_heading(app, heading_line, &table, heading);
    app->shows_modules = rows_span_modules(answer);
    for (int line = 0; line < area.height && app->page.top + (size_t)line < answer->rows.count;
         line++) {
        const size_t index = app->page.top + (size_t)line;
        const struct row *row = &answer->rows.items[index];
        const bool selected = index == app->page.cursor;
        struct pen pen = pen_in(area, line);
        pen_write(&pen, STYLE_ACCENT, selected ? glyphs->cursor : " ");
        draw_figures(answer, &pen, &table, row);
        pen_skip(&pen, GAP - 1);
        if (selected)
            pen_repeat(&(struct pen){pen.x, pen.y, pen.end}, STYLE_SELECTED, " ", pen_room(&pen));
        pen_skip(&pen, 1);
        pen.end--;
        const bool is_noise = answer->shows_change && rows_are_labels(answer->view) &&
                              style_of_change(answer, row) == STYLE_FAINT;
        paint(app, &pen, row,
              selected                   ? STYLE_SELECTED
              : row->flags & ROW_MATCHES ? STYLE_MATCH
              : is_noise                 ? STYLE_FAINT
                                         : STYLE_PLAIN);
    }
}

void paint_name(const struct app *app, struct pen *pen, const struct row *row, enum style style)
{
    const enum style aside = style == STYLE_SELECTED ? style : STYLE_FAINT;
    struct text marks = {0}, name = {0};
    text_format(&marks, "%s%s%s", row->flags & ROW_INLINED ? " (inlined)" : "",
                row->flags & ROW_RECURSIVE ? " " : "",
                row->flags & ROW_RECURSIVE ? glyphs->recursive : "");
    /* The module gives way to the name, unless the name says nothing without it. */
    if (app->shows_modules && row->module) {
        shorten_name(&name, row->module, WIDEST_MODULE);
        const int spare =
            pen_room(pen) - text_width(text_string(&name)) - GAP - text_width(text_string(&marks));
        if (spare >= 60 || !row->name[text_fitting(row->name, spare)]) {
            pen_write_last(pen, aside, text_string(&name));
            pen->end -= GAP;
        }
    }
    const int width = pen_room(pen) - text_width(text_string(&marks));
    const size_t top = app->page.top;
    shorten_among(&name, row->name, width, app->answer->rows.items + top,
                  MINIMUM((size_t)app->rows_area.height, app->answer->rows.count - top));
    pen_write(pen, style, text_string(&name));
    pen_write(pen, aside, text_string(&marks));
    text_free(&marks);
    text_free(&name);
}
