/* Flat: every function by its cost, with the selection's callers and callees beside it. */
#include <string.h>

#include "report/columns.h"
#include "report/phrases.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/scope.h"
#include "ui/shorten.h"

enum { SIDE_BY_SIDE_WIDTH = 130, LEAST_HEIGHT_FOR_PANES = 11, LEAST_WIDTH_FOR_PANES = 50 };

/* From the first of these a window has room for ratios, and for a metric with each step after it.
 */
enum { RATIOS_WIDTH = 110, METRIC_WIDTH = 14, COLUMNS_AND_PANES_WIDTH = 195 };
enum { LEAST_HEIGHT_FOR_WAITS = 5, NEIGHBOURS_COMPARED = 40, FOOTER_HEIGHT = 3, ROWS_AHEAD = 2000 };

static void select_neighbour(struct app *app, uint64_t identity)
{
    app->page.seek = identity;
    app->page.search = NULL;
    app->must_ask = true;
}

static bool shows_wait_details(const struct app *app)
{
    return (app->page.by == BY_OBJECT || selected_row(app)->flags & ROW_WAIT) &&
           !app->answer->compared;
}

static const char *pane_title(const struct app *app, bool callers)
{
    if (!shows_wait_details(app))
        return callers ? "Called by " : "Calls ";
    if (callers && strcmp(selected_row(app)->name, "[running]") == 0)
        return "Ran in ";
    if (callers)
        return app->answer->metric.measure == MEASURE_BLOCKING && app->page.by == BY_OBJECT
                   ? "Held in "
                   : "Waited in ";
    return app->page.by == BY_OBJECT                         ? "Held by "
           : app->answer->metric.measure == MEASURE_BLOCKING ? "While holding "
                                                             : "Waited for ";
}

static void draw_neighbour(struct app *app, struct pen pen, const struct row *row)
{
    const struct answer *detail = app->detail;
    const struct cost *cost = &row->cost;
    if (row->identity && app->page.by == BY_FUNCTION)
        add_button(app, (struct area){pen.x, pen.y, pen_room(&pen), 1}, select_neighbour,
                   row->identity);
    if (detail->compared)
        pen_format(&pen, STYLE_PLAIN, "%10s",
                   phrase_cost_change(detail, row->base.total, cost->total, cost->estimated).text);
    else
        pen_format(&pen, STYLE_PLAIN, "%7s",
                   phrase_total_share(row, app->answer->metric.total).text);
    if (detail->has_calls && pen_room(&pen) > 24)
        pen_format(&pen, STYLE_FAINT, "%8s", calls_text(detail, row, false).text);
    pen_skip(&pen, 2);
    const bool recursive = row->flags & ROW_RECURSIVE;
    struct text name = {0};
    if (shows_wait_details(app)) {
        const char *rest = row->source.text ? row->source.text : "";
        const int room = MAXIMUM(pen_room(&pen) - text_width(rest), pen_room(&pen) / 3);
        shorten_name(&name, row->name, room);
        pen_write(&pen, STYLE_PLAIN, text_string(&name));
        pen_write_cut(&pen, STYLE_PLAIN, rest);
        text_free(&name);
        return;
    }
    const struct row *first = row - MINIMUM(row - detail->rows.items, NEIGHBOURS_COMPARED / 2);
    shorten_among(
        &name, row->name, pen_room(&pen) - (recursive ? text_width(glyphs->recursive) + 1 : 0),
        first,
        MINIMUM(detail->rows.count - (size_t)(first - detail->rows.items), NEIGHBOURS_COMPARED));
    pen_write(&pen, STYLE_PLAIN, text_string(&name));
    if (recursive)
        pen_format(&pen, STYLE_FAINT, " %s", glyphs->recursive);
    text_free(&name);
}

static void draw_pane(struct app *app, struct area area, bool callers)
{
    const struct answer *detail =
        app->detail && (app->detail->subject.name || app->page.by == BY_OBJECT) ? app->detail
                                                                                : NULL;
    area.x++;
    area.width -= 2;
    int count = 0;
    for (size_t i = 0; detail && i < detail->rows.count; i++) {
        const struct row *row = &detail->rows.items[i];
        if ((bool)(row->flags & ROW_CALLER) == callers && ++count < area.height)
            draw_neighbour(app, pen_in(area, count), row);
    }
    struct pen pen = pen_in(area, 0);
    pen_format(&pen, STYLE_FAINT, "%s ", glyphs->rule);
    pen_write(&pen, STYLE_STRONG, pane_title(app, callers));
    if (count >= area.height && count && shows_wait_details(app))
        pen_format(&pen, STYLE_FAINT, "(%d of %d) ", area.height - 1, count);
    else if (count >= area.height && count)
        pen_format(&pen, STYLE_FAINT, "(%d of %d; %s for all) ", area.height - 1, count,
                   key_of(callers ? "callers" : "callees"));
    pen_repeat(&pen, STYLE_FAINT, glyphs->rule, pen_room(&pen));
    pen = pen_in(area, 1);
    if (detail && !count)
        pen_write_cut(&pen, STYLE_FAINT,
                      shows_wait_details(app) ? "  no stack was seen"
                      : callers               ? "  no recorded caller"
                      : app->scope.own        ? "  none to your own code"
                                              : "  no recorded calls");
}

static bool has_panes(const struct answer *answer, struct area area)
{
    return answer->has_callers && area.height >= LEAST_HEIGHT_FOR_PANES &&
           area.width >= LEAST_WIDTH_FOR_PANES &&
           (answer->by == BY_FUNCTION || (answer->has_stacks && answer->by != BY_TYPE &&
                                          !(answer->by == BY_OBJECT && answer->compared)));
}

static bool has_second_pane(const struct app *app)
{
    return app->detail && app->detail->rows.count &&
           !(ARRAY_LAST(app->detail->rows).flags & ROW_CALLER);
}

static void draw(struct app *app, struct area area)
{
    if (has_panes(app->answer, area) &&
        area.width >=
            (has_more_columns(app->answer) ? COLUMNS_AND_PANES_WIDTH : SIDE_BY_SIDE_WIDTH)) {
        struct area panes = take_right(&area, area.width / (has_more_columns(app->answer) ? 4 : 3));
        /* A file or a socket has no holder. */
        if (!shows_wait_details(app) || has_second_pane(app))
            draw_pane(app, take_bottom(&panes, (panes.height + 1) / 2), false);
        draw_pane(app, panes, true);
    } else if (has_panes(app->answer, area)) {
        /* Their top stays put when a long name makes the footer grow. */
        const int top =
            app->screen_height - FOOTER_HEIGHT - MINIMUM(app->screen_height / 5 + 1, 10);
        const int height = MAXIMUM(area.y + area.height - top,
                                   shows_wait_details(app) ? LEAST_HEIGHT_FOR_WAITS : 0);
        struct area panes = take_bottom(&area, height > 1 ? height : 0);
        if (!shows_wait_details(app)) {
            draw_pane(app, take_right(&panes, panes.width / 2), false);
            panes.width++;
        } else if (has_second_pane(app)) {
            /* Their rows are sentences, which need the whole width. */
            draw_pane(app, take_bottom(&panes, (panes.height + 1) / 2), false);
        }
        draw_pane(app, panes, true);
    }
    list_draw(app, area, phrase_row_kind(app->answer), paint_name);
}

static void drill(struct app *app, const struct row *row)
{
    const struct function_ref selection = {row->identity, keep(app, row->name)};
    if (app->page.by == BY_FUNCTION && row->flags & ROW_WAIT) {
        open_hottest_path(app);
        return;
    }
    if (app->page.by == BY_FUNCTION) {
        drill_to(app, app->answer->has_callers ? VIEW_CALLERS : VIEW_SOURCE, selection);
        return;
    }
    /* Anything else opens into the functions behind it. */
    const size_t scopes = app->earlier_scopes.count;
    const bool was_object =
        app->page.by == BY_OBJECT && app->answer->metric.measure == MEASURE_WALL;
    narrow_to_selection(app, RULE_FOCUS);
    if (app->earlier_scopes.count == scopes)
        return;
    struct page *page = drill_to(app, VIEW_FLAT, (struct function_ref){0});
    page->crumb = selection.name;
    /* All of an object's time ends in the wait itself, so its callers are the answer. */
    if (was_object && *selection.name != '[') {
        page->view = VIEW_TREE;
        page->sort = SORT_TOTAL;
        page->tree.inverted = true;
        page->hottest_below = TREE_TOP;
    }
    page->narrowed_at = app->earlier_scopes.count;
}

static void move(struct app *app, enum motion motion)
{
    const struct row *row = selected_row(app);
    if (row && app->page.by == BY_FUNCTION && (motion == MOVE_LEFT || motion == MOVE_RIGHT))
        drill_to(app, motion == MOVE_LEFT ? VIEW_CALLERS : VIEW_CALLEES, selected_function(app));
    else
        list_move(app, motion);
    const struct answer *answer = rows_on_show(app);
    struct page *page = &app->page;
    if (!answer || !answer->rows_left_out || page->cursor + ROWS_AHEAD / 2 < answer->rows.count)
        return;
    page->seeks_last = motion == MOVE_LAST;
    page->most_rows =
        page->seeks_last ? answer->rows.count + answer->rows_left_out : 2 * answer->rows.count;
    app->must_ask |= page->seeks_last;
    app->must_ask_quietly |= app->answered_ticket == app->ticket;
}

static void adjust(const struct app *app, struct request *request)
{
    request->flat.is_fuzzy = app->page.is_finder;
    request->flat.with_ratios = app->screen_width >= RATIOS_WIDTH;
    request->flat.spare_columns = (size_t)MAXIMUM(
        (app->screen_width - RATIOS_WIDTH) / METRIC_WIDTH + request->flat.with_ratios, 0);
}

static void limit_rows(const struct app *app, struct request *request)
{
    request->most_rows = MAXIMUM(app->page.most_rows, ROWS_AHEAD);
    request->flat.down_to = app->page.seek ? app->page.seek : app->page.selected;
}

static void answered(struct app *app)
{
    if (app->page.seeks_last)
        list_move(app, MOVE_LAST);
    app->page.seeks_last = false;
}

/* Not one that matches the search only deep in its template arguments. */
static size_t best_row(const struct answer *answer)
{
    for (size_t i = 0; i < answer->rows.count; i++)
        if (!(answer->rows.items[i].flags & ROW_MATCHES_WEAKLY))
            return i;
    return 0;
}

static void resume(struct page *page, const struct page *last)
{
    page->sort = last->sort > SORT_NAME ? page->sort : last->sort;
    page->top = last->top;
}

const struct view_kind flat_view = {
    .search_narrows = true,
    .on_enter = "Show who calls the function; for any other row, the functions behind it",
    .on_left = "Show who calls the function",
    .on_right = "Show what it calls",
    .draw = draw,
    .travel = move,
    .adjust = adjust,
    .limit_rows = limit_rows,
    .answered = answered,
    .resume = resume,
    .drill = drill,
    .resting_row = best_row};
