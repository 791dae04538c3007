/* Timeline: one thread's calls in order of time, with the outermost at the top, below the lanes of
 * the others. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "report/phrases.h"
#include "ui/lanes.h"
#include "ui/list.h"
#include "ui/scope.h"
#include "ui/sheet.h"
#include "ui/shorten.h"
#include "ui/timeline.h"

#define NO_ROW SIZE_MAX

enum { NARROWEST_RANGE = 1000, SHARED_LEVELS_SHOWN = 1 };

static uint64_t range_of(const struct answer *answer)
{
    return MAXIMUM(answer->to - answer->from, 1);
}

static int column_of(const struct answer *answer, uint64_t time)
{
    return (int)((double)(time - MINIMUM(time, answer->from)) / (double)range_of(answer) *
                     answer->chart.columns +
                 0.5);
}

static uint64_t time_at(const struct app *app, int x)
{
    const struct answer *answer = app->answer;
    const double part =
        (MAXIMUM(x - app->rows_area.x, 0) + 0.5) / MAXIMUM(answer->chart.columns, 1);
    return answer->from + (uint64_t)(MINIMUM(part, 1) * (double)range_of(answer));
}

/* ---- Drawing ---- */

static int decimals_of(double step)
{
    return MAXIMUM(9 - (int)floor(log10(step) + 1e-9), 0);
}

/* The least of 1, 2, 5, 10 and so on that leaves room for the labels. */
static double tick_step(const struct answer *answer)
{
    enum { ROOM_BESIDE_NUMBER = 7 };
    const double column = (double)range_of(answer) / MAXIMUM(answer->chart.columns, 1);
    double step = 1;
    for (int i = 0;
         step < column * (ROOM_BESIDE_NUMBER +
                          snprintf(NULL, 0, "%.*f", decimals_of(step), (double)answer->to / 1e9));
         i++)
        step *= i % 3 == 1 ? 2.5 : 2;
    return step;
}

static void draw_axis(const struct answer *answer, struct pen pen)
{
    const double step = tick_step(answer);
    const int decimals = decimals_of(step);
    pen.end = MINIMUM(pen.end, pen.x + (int)answer->chart.columns);
    pen_repeat(&(struct pen){pen.x, pen.y, pen.end}, STYLE_FAINT, glyphs->rule, pen_room(&pen));
    for (uint64_t tick = (uint64_t)ceil((double)answer->from / step);
         (double)tick * step < (double)answer->to; tick++) {
        char label[48];
        snprintf(label, sizeof label, "%.*f s ", decimals, (double)tick * step / 1e9);
        struct pen at = {pen.x + column_of(answer, (uint64_t)((double)tick * step)), pen.y,
                         pen.end};
        if (pen_room(&at) > text_width(label))
            pen_format(&at, STYLE_FAINT, "%s%s", glyphs->divider, label);
    }
}

static void press_lane(struct app *app, uint64_t thread)
{
    app->page.chart.thread = (uint32_t)thread + 1;
    app->must_ask = true;
}

static void draw_lanes(struct app *app, struct area area)
{
    const struct chart_details *chart = &app->answer->chart;
    const size_t height = (size_t)area.height;
    const size_t first = MINIMUM(chart->chosen_lane - MINIMUM(chart->chosen_lane, height / 2),
                                 chart->lanes.count - height);
    for (size_t line = 0; line < height; line++) {
        const struct chart_lane *lane = &chart->lanes.items[first + line];
        const bool is_chosen = first + line == chart->chosen_lane;
        struct pen pen = pen_in(area, (int)line);
        add_button(app, (struct area){pen.x, pen.y, pen_room(&pen), 1}, press_lane, lane->thread);
        pen_write(&pen, STYLE_ACCENT, is_chosen ? glyphs->cursor : " ");
        for (uint32_t column = 0; column < chart->columns; column++)
            lanes_draw_cell(&pen, lane->cells[column]);
        pen_skip(&pen, 1);
        pen_write_cut(&pen, is_chosen ? STYLE_STRONG : STYLE_FAINT, lane->name);
    }
}

static void draw_box(struct pen pen, const struct row *row, bool is_selected)
{
    const enum style style = is_selected                ? STYLE_BOX_SELECTED
                             : row->flags & ROW_MATCHES ? STYLE_BOX_MATCH
                             : row->flags & ROW_WAIT    ? STYLE_BOX_QUIET
                                                        : style_of_box(row->name);
    pen_repeat(&(struct pen){pen.x, pen.y, pen.end}, style, " ", pen_room(&pen));
    pen_write(&pen, style, is_selected ? glyphs->cursor : glyphs->box_edge);
    struct text name = {0};
    shorten_name(&name, row->name, pen_room(&pen));
    if (pen_room(&pen) > 1)
        pen_write(&pen, style, text_string(&name));
    text_free(&name);
}

/* The outer calls that span the whole range say least, so they are the first to scroll away. */
static size_t first_level(const struct app *app, size_t height)
{
    const struct answer *answer = app->answer;
    const size_t lead = answer->chart.has_traced_level;
    size_t shared = 0, levels = 0;
    ARRAY_EACH (row, answer->rows) {
        shared += row->depth == shared + lead && row->timed->duration >= range_of(answer);
        levels = MAXIMUM(levels, row->depth + 1U - lead);
    }
    const size_t selected =
                     selected_row(app)->depth < lead ? shared : selected_row(app)->depth - lead,
                 below = MINIMUM(2, height - 1);
    const size_t top =
        MINIMUM(shared - MINIMUM(shared, SHARED_LEVELS_SHOWN), levels - MINIMUM(levels, height));
    return MINIMUM(MAXIMUM(top + height, MINIMUM(selected + below + 1, levels)) - height, selected);
}

/* Traced calls stay on the first line while the stacks scroll. Negative for one that is hidden. */
static int line_of(const struct app *app, const struct row *row)
{
    const int lead = app->answer->chart.has_traced_level,
              line = (int)row->depth - (int)app->page.top;
    return row->flags & ROW_TRACED_CALL ? 0 : line < lead ? -1 : line;
}

static void draw(struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    if (area.height > 6 && answer->chart.lanes.count)
        draw_lanes(
            app, take_top(&area, (int)MINIMUM(answer->chart.lanes.count, (size_t)area.height / 4)));
    if (area.height > 9 && answer->chart.lanes.count)
        lanes_draw_legend(app, pen_in(take_bottom(&area, 1), 0));
    area.x++;
    area.width = MINIMUM(area.width - 1, (int)answer->chart.columns);
    draw_axis(answer, pen_in(take_top(&area, area.height > 2), 0));
    app->rows_area = area;
    if (!answer->rows.count || area.height < 1) {
        draw_notice(area, "Nothing of this thread was seen in this range.");
        return;
    }
    app->page.top =
        first_level(app, (size_t)MAXIMUM(area.height - answer->chart.has_traced_level, 1));
    ARRAY_EACH (row, answer->rows) {
        const int x = column_of(answer, row->timed->start),
                  end = column_of(answer, row->timed->start + row->timed->duration);
        const struct area place = {area.x + x, area.y, MINIMUM(MAXIMUM(end, x + 1), area.width) - x,
                                   area.height};
        if (place.width > 0)
            draw_box(pen_in(place, line_of(app, row)), row, row == selected_row(app));
    }
}

/* ---- The cursor, which is a time and a depth, since boxes change with every zoom ---- */

static uint64_t distance_to(const struct row *row, uint64_t time)
{
    const uint64_t start = row->timed->start, end = start + row->timed->duration;
    return time < start ? start - time : time >= end ? time - end + 1 : 0;
}

/* The deepest at that time, down to the cursor's function or depth; or else the nearest. */
static void select_at_cursor(struct app *app)
{
    const struct answer *answer = rows_on_show(app);
    struct chart_cursor *cursor = &app->page.chart;
    if (!answer)
        return;
    const uint64_t time = cursor->time ? cursor->time : answer->from + range_of(answer) / 2;
    size_t best = 0;
    for (size_t i = 1; i < answer->rows.count; i++) {
        const struct row *row = &answer->rows.items[i], *so_far = &answer->rows.items[best];
        const bool is_deep_enough = cursor->function
                                        ? so_far->identity == cursor->function
                                        : so_far->depth + 1 >= cursor->levels && cursor->levels;
        if (distance_to(row, time) < distance_to(so_far, time) ||
            (distance_to(row, time) == distance_to(so_far, time) && row->depth > so_far->depth &&
             !is_deep_enough))
            best = i;
    }
    list_select(app, best);
    /* A box that the user did not choose is no subject for the next view. */
    app->page.selected = cursor->levels ? app->page.selected : 0;
}

static void select_box(struct app *app, size_t index, bool keeps_time)
{
    const struct row *row = &app->answer->rows.items[index];
    struct chart_cursor *cursor = &app->page.chart;
    cursor->time = keeps_time && cursor->time && !distance_to(row, cursor->time)
                       ? cursor->time
                       : MAXIMUM(row->timed->start + row->timed->duration / 2, 1);
    cursor->levels = row->depth + 1;
    cursor->function = 0;
    list_select(app, index);
}

/* ---- The range ---- */

static void set_range(struct app *app, double from, double length)
{
    const double duration = (double)app->answer->duration;
    length = MINIMUM(MAXIMUM(length, NARROWEST_RANGE), duration);
    from = MINIMUM(MAXIMUM(from, 0), duration - length);
    /* One undo takes back all the steps of a zoom. */
    struct scope *scope = scope_is_timed(&app->scope) ? &app->scope : change_scope(app);
    scope->from = (uint64_t)from;
    scope->to = length < duration ? (uint64_t)(from + length) : 0;
    scope->window = 0;
    app->page.chart.thread =
        app->answer->chart.lanes.items[app->answer->chart.chosen_lane].thread + 1;
    app->must_ask = true;
}

static bool has_chart(const struct app *app)
{
    return app->answer_is_for_page && app->answer->chart.lanes.count;
}

static void zoom_around(struct app *app, uint64_t time, int direction)
{
    const struct answer *answer = app->answer;
    const double factor = direction > 0 ? 0.5 : 2,
                 at = (double)MINIMUM(MAXIMUM(time, answer->from), answer->to);
    app->page.chart.time = MAXIMUM((uint64_t)at, 1);
    set_range(app, at - (at - (double)answer->from) * factor, (double)range_of(answer) * factor);
}

void zoom_timeline(struct app *app, int direction)
{
    if (has_chart(app))
        zoom_around(app,
                    app->page.chart.time ? app->page.chart.time
                                         : app->answer->from + range_of(app->answer) / 2,
                    direction);
}

void pan_timeline(struct app *app, int direction)
{
    if (!has_chart(app))
        return;
    const double range = (double)range_of(app->answer), step = direction * range / 4;
    set_range(app, (double)app->answer->from + step, range);
    app->page.chart.time = (uint64_t)MAXIMUM((double)app->page.chart.time + step, 0);
}

static void turn_wheel(struct app *app, int x, int direction)
{
    if (has_chart(app))
        zoom_around(app, time_at(app, x), direction);
}

static void zoom_to_box(struct app *app, const struct row *row)
{
    select_box(app, app->page.cursor, false);
    app->page.chart.function = row->identity;
    set_range(app, (double)row->timed->start - (double)row->timed->duration / 8,
              (double)row->timed->duration * 1.25);
}

/* ---- Moving ---- */

static bool overlap(const struct row *a, const struct row *b)
{
    return !distance_to(a, b->timed->start) || !distance_to(b, a->timed->start);
}

static size_t neighbour(const struct answer *answer, size_t index, enum motion motion,
                        uint64_t time)
{
    const struct row *rows = answer->rows.items;
    const uint32_t depth = rows[index].depth;
    size_t found = NO_ROW;
    if (motion == MOVE_LEFT || motion == MOVE_RIGHT) {
        for (size_t i = index; motion == MOVE_LEFT ? i-- > 0 : ++i < answer->rows.count;)
            if (rows[i].depth == depth)
                return i;
        return NO_ROW;
    }
    for (size_t i = 0; i < answer->rows.count; i++) {
        const bool is_next =
            motion == MOVE_UP ? rows[i].depth + 1 == depth : rows[i].depth == depth + 1;
        if (is_next && (overlap(&rows[i], &rows[index]) || rows[i].flags & ROW_TRACED_CALL) &&
            (found == NO_ROW || distance_to(&rows[i], time) < distance_to(&rows[found], time)))
            found = i;
    }
    return found;
}

static void move(struct app *app, enum motion motion)
{
    if (!has_chart(app))
        return;
    const struct chart_details *chart = &app->answer->chart;
    const struct answer *answer = rows_on_show(app);
    if (motion == MOVE_PAGE_UP || motion == MOVE_PAGE_DOWN) {
        const size_t lane = chart->chosen_lane + (motion == MOVE_PAGE_UP ? SIZE_MAX : 1);
        if (lane < chart->lanes.count)
            press_lane(app, chart->lanes.items[lane].thread);
    } else if (motion == MOVE_FIRST || motion == MOVE_LAST) {
        app->page.chart.time = motion == MOVE_FIRST ? 1 : app->answer->duration;
        set_range(app, motion == MOVE_FIRST ? 0 : INFINITY, (double)range_of(app->answer));
    } else {
        const size_t next =
            answer ? neighbour(answer, app->page.cursor, motion, app->page.chart.time) : NO_ROW;
        if (next != NO_ROW)
            select_box(app, next, true);
        else if (motion == MOVE_LEFT || motion == MOVE_RIGHT)
            pan_timeline(app, motion == MOVE_LEFT ? -1 : 1);
    }
}

static void click(struct app *app, int x, int y)
{
    const struct answer *answer = rows_on_show(app);
    const uint64_t time = time_at(app, x);
    for (size_t i = 0; answer && i < answer->rows.count; i++) {
        const struct row *row = &answer->rows.items[i];
        if (line_of(app, row) != y - app->rows_area.y || distance_to(row, time))
            continue;
        app->page.chart.time = time;
        if (i == app->page.cursor)
            zoom_to_box(app, row);
        else
            select_box(app, i, true);
        return;
    }
}

static void adjust(const struct app *app, struct request *request)
{
    request->chart =
        (struct chart_options){app->page.chart.thread, (uint32_t)MAXIMUM(timeline_columns(app), 1)};
    request->scope.moments = (struct moment_choice){0};
    request->compare = false;
}

static void describe(const struct app *app, const struct row *row, struct text *left,
                     struct text *right)
{
    const struct answer *answer = app->answer;
    const bool is_cut =
        row->timed->start <= answer->from || row->timed->start + row->timed->duration >= answer->to;
    text_add(left, row->name);
    text_format(
        right, "%s%s",
        phrase_length(row->timed->duration, row->timed->resolution, !(row->flags & ROW_TRACED_CALL))
            .text,
        is_cut && !row->timed->resolution && scope_is_timed(&app->scope) ? "+" : "");
    if (row->timed->tid >= 0)
        text_format(right, ", tid %" PRId64, row->timed->tid);
}

const struct view_kind timeline_view = {
    .draws_without_rows = true,
    .on_enter = "Zoom to the box",
    .on_left = "Go to the earlier box; PgUp shows the thread above",
    .on_right = "Go to the later box; PgDn shows the thread below",
    .draw = draw,
    .travel = move,
    .adjust = adjust,
    .answered = select_at_cursor,
    .drill = zoom_to_box,
    .click = click,
    .wheel = turn_wheel,
    .describe = describe};
