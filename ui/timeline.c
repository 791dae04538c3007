#include "ui/timeline.h"

#include "ui/prompt.h"
#include "ui/scope.h"

enum { LABEL_WIDTH = 10, SAMPLER_WIDTH = 7, LEAST_WIDTH_FOR_SAMPLER = 55, LONG_STRIDE = 8 };

const char *sampler_to_name(const struct app *app)
{
    const bool is_of_heap = app->answer && app->answer->metric.name &&
                            !app->answer->balance.is_known &&
                            app->answer->metric.samples == UNKNOWN;
    return is_of_heap ? NULL : app->status.sampler;
}

static bool has_sampler_in_label(const struct app *app)
{
    return app->status.sampler && app->screen_width >= LEAST_WIDTH_FOR_SAMPLER &&
           app->screen_width < WIDTH_FOR_SAMPLER_BY_TABS;
}

int timeline_columns(const struct app *app)
{
    const int label = LABEL_WIDTH + (has_sampler_in_label(app) ? SAMPLER_WIDTH : 0);
    return has_times(app)
               ? MINIMUM(MAXIMUM(app->screen_width - label - 2, 0), MOST_TIMELINE_COLUMNS)
               : 0;
}

bool timeline_is_zoomed(const struct app *app)
{
    return traits_of(app)->rows == ROWS_BOXES && app->mode != MODE_RANGE;
}

/* Edges lie between columns, from 0 to their number. */
static int edge_at(const struct app *app, uint64_t time)
{
    const double part = (double)time / (double)MAXIMUM(app->answer->duration, 1);
    return (int)(MINIMUM(part, 1) * timeline_columns(app) + 0.5);
}

static int edge_of(const struct app *app, bool end)
{
    if (end)
        return app->scope.to ? edge_at(app, app->scope.to) : timeline_columns(app);
    return edge_at(app, app->scope.from);
}

void timeline_draw(struct app *app, struct area line)
{
    const struct answer *answer = app->answer;
    const int columns = timeline_columns(app);
    const struct timeline *timeline = app->detail ? &app->detail->timeline : NULL;
    const bool known = timeline && (int)timeline->columns == columns;
    uint64_t peak = 1;
    for (int i = 0; known && i < columns; i++)
        peak = MAXIMUM(peak, timeline->costs[i]);
    const bool follows_answer = app->scope.window && answer->from != UNKNOWN;
    const bool is_zoomed = timeline_is_zoomed(app) && app->answer_is_for_page && !answer->refusal;
    const int first = is_zoomed        ? 0
                      : follows_answer ? edge_at(app, answer->from)
                                       : edge_of(app, false),
              end = is_zoomed ? columns : edge_of(app, true);
    const bool narrowed = first > 0 || end < columns || app->mode == MODE_RANGE;

    struct pen pen = pen_in(line, 0);
    pen_skip(&pen, 1);
    app->timeline_area = (struct area){pen.x, pen.y, is_zoomed ? 0 : columns, line.height};
    for (int i = 0; i < columns; i++) {
        const int height = known && timeline->costs[i]
                               ? 1 + (int)(6.49 * (double)timeline->costs[i] / (double)peak)
                               : 0;
        const bool is_moving = app->mode == MODE_RANGE && i == (app->moving_end ? end - 1 : first);
        if (narrowed && (i == first || i == end - 1))
            pen_write(&pen, is_moving ? STYLE_SELECTED : STYLE_KEY, i == first ? "[" : "]");
        else
            pen_write(&pen, i >= first && i < end ? STYLE_ACCENT : STYLE_FAINT,
                      glyphs->heights[height]);
    }
    pen.end--;
    if (has_sampler_in_label(app) && sampler_to_name(app)) {
        char *phrase = format_string(" by %s", sampler_to_name(app));
        pen_write_last(&pen, STYLE_FAINT, phrase);
        free(phrase);
    }
    pen_write_last(&pen, STYLE_FAINT,
                   figure_time(is_zoomed ? answer->to - answer->from : answer->duration).text);
}

void choose_range_edge(struct app *app, int edge)
{
    if (app->mode != MODE_RANGE)
        change_scope(app)->window = 0;
    app->mode = MODE_RANGE;
    app->moving_end = edge == RANGE_END;
}

static void set_edge(struct app *app, bool end, int edge)
{
    const int columns = timeline_columns(app);
    edge = end ? MINIMUM(MAXIMUM(edge, edge_of(app, false) + 1), columns)
               : MAXIMUM(MINIMUM(edge, edge_of(app, true) - 1), 0);
    const uint64_t time = (uint64_t)((double)app->answer->duration * edge / MAXIMUM(columns, 1));
    *(end ? &app->scope.to : &app->scope.from) = end && edge == columns ? 0 : time;
    app->must_ask = true;
}

void move_range_edge(struct app *app, enum motion motion)
{
    static const int strides[] = {[MOVE_LEFT] = -1,
                                  [MOVE_RIGHT] = 1,
                                  [MOVE_UP] = -LONG_STRIDE,
                                  [MOVE_DOWN] = LONG_STRIDE,
                                  [MOVE_PAGE_UP] = -LONG_STRIDE,
                                  [MOVE_PAGE_DOWN] = LONG_STRIDE,
                                  [MOVE_FIRST] = -MOST_TIMELINE_COLUMNS,
                                  [MOVE_LAST] = MOST_TIMELINE_COLUMNS};
    if (has_times(app))
        set_edge(app, app->moving_end, edge_of(app, app->moving_end) + strides[motion]);
}

void timeline_click(struct app *app, int x)
{
    if (!has_times(app))
        return;
    const int column = x - app->timeline_area.x;
    const bool end = column * 2 >= edge_of(app, false) + edge_of(app, true);
    if (app->mode != MODE_RANGE)
        change_scope(app)->window = 0;
    set_edge(app, end, column + end);
}

static void accept_range(struct app *app)
{
    uint64_t from = 0, to = 0;
    const char *typed = text_string(&app->prompt.typed);
    if (*typed && !parse_time_range(typed, &from, &to)) {
        warn(app, "'%s' is no range. Type seconds as 2-3.5, 2- or -3.5.", typed);
        return;
    }
    struct scope *scope = change_scope(app);
    scope->from = from;
    scope->to = to;
    scope->window = 0;
}

void type_range(struct app *app)
{
    open_prompt(app,
                (struct prompt){
                    .label = "Seconds: ", .hint = "FROM-TO; empty for all", .accept = accept_range},
                "");
}
