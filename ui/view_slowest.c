/* Slowest: the stalls, or one function's longest calls below a histogram of them all. */
#include <inttypes.h>
#include <math.h>

#include "report/phrases.h"
#include "ui/list.h"
#include "ui/obstacles.h"
#include "ui/pages.h"
#include "ui/scope.h"
#include "ui/sheet.h"

enum {
    HISTOGRAM_HEIGHT = 3,
    LEAST_HEIGHT_FOR_HISTOGRAM = 11,
    FEWEST_CALLS_FOR_HISTOGRAM = 5,
    WIDEST_BAR = 6
};

/* Heights go by the logarithm, or the few slow calls would not show beside the many. */
static void draw_histogram(const struct durations *durations, struct area area)
{
    size_t first = 0, end = DURATION_CLASSES;
    uint64_t most = 1;
    for (size_t i = 0; i < DURATION_CLASSES; i++)
        most = MAXIMUM(most, durations->histogram[i]);
    while (first + 1 < end && !durations->histogram[first])
        first++;
    while (first + 1 < end && !durations->histogram[end - 1])
        end--;
    const int classes = (int)(end - first),
              width = MAXIMUM(MINIMUM(area.width - 2, classes * WIDEST_BAR), 1);
    for (int line = 0; line < HISTOGRAM_HEIGHT; line++) {
        struct pen pen = pen_in(area, HISTOGRAM_HEIGHT - 1 - line);
        pen_skip(&pen, 1);
        for (int x = 0; x < width; x++) {
            uint64_t count = 0;
            for (int i = x * classes / width;
                 i == x * classes / width || i < (x + 1) * classes / width; i++)
                count = MAXIMUM(count, durations->histogram[first + (size_t)i]);
            const int eighths = count ? 1 + (int)(log((double)count) / log((double)most + 1) *
                                                  (8 * HISTOGRAM_HEIGHT - 1))
                                      : 0;
            pen_write(&pen, STYLE_ACCENT,
                      glyphs->heights[MINIMUM(MAXIMUM(eighths - 8 * line, 0), 8)]);
        }
    }
    struct pen axis = pen_in(area, HISTOGRAM_HEIGHT);
    pen_skip(&axis, 1);
    axis.end = MINIMUM(axis.end, axis.x + MAXIMUM(width, 24));
    pen_format(&axis, STYLE_FAINT, "%s ",
               durations->least < durations->resolution
                   ? phrase_length(0, durations->resolution, false).text
                   : figure_time(duration_class_start(first)).text);
    pen_write_last(&axis, STYLE_FAINT, figure_time(duration_class_start(end)).text);
    pen_repeat(&axis, STYLE_FAINT, glyphs->rule, pen_room(&axis) - 1);
}

static void paint(const struct app *app, struct pen *pen, const struct row *row, enum style style)
{
    const enum style aside = style == STYLE_SELECTED ? style : STYLE_FAINT;
    paint_name(app, pen, row, style);
    if (row->timed->wait)
        pen_format(pen, aside, " %s", row->timed->wait);
}

static void draw(struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    if (answer->subject.name) {
        struct text line = {0};
        struct pen pen = pen_in(take_top(&area, area.height > 3), 0);
        phrase_durations(&line, &answer->slowest.durations);
        pen_skip(&pen, 1);
        pen_write_cut(&pen, STYLE_PLAIN, text_string(&line));
        text_free(&line);
        if (area.height >= LEAST_HEIGHT_FOR_HISTOGRAM &&
            answer->slowest.durations.count >= FEWEST_CALLS_FOR_HISTOGRAM)
            draw_histogram(&answer->slowest.durations, take_top(&area, HISTOGRAM_HEIGHT + 1));
    }
    if (answer->rows.count)
        list_draw(app, area, phrase_row_kind(answer), paint);
    else
        draw_notice(area, phrase_no_moments(answer));
}

static void open_in_timeline(struct app *app, const struct row *row)
{
    const struct timed_row timed = *row->timed;
    const char *name = keep(app, row->name);
    const uint64_t margin = timed.duration / 4 + 1;
    struct scope *scope = change_scope(app);
    scope->from = timed.start - MINIMUM(timed.start, margin);
    scope->to = timed.start + timed.duration + margin;
    scope->window = 0;
    struct page *page = drill_to(app, VIEW_TIMELINE, (struct function_ref){0});
    page->crumb = name;
    page->narrowed_at = app->earlier_scopes.count;
    page->chart = (struct chart_cursor){timed.thread + 1, timed.start + timed.duration / 2,
                                        .function = app->carried.identity};
}

static bool mostly_wait(const struct answer *answer, uint64_t least)
{
    uint64_t running = 0, waiting = 0;
    ARRAY_EACH (row, answer->rows) {
        running += row->timed->duration >= least ? known_or_zero(row->timed->running) : 0;
        waiting += row->timed->duration >= least ? known_or_zero(row->timed->waiting) : 0;
    }
    return waiting > running;
}

void narrow_to_slow_moments(struct app *app)
{
    const struct row *row = selected_row(app);
    if (!row)
        return;
    const struct answer *answer = app->answer;
    /* Until the cursor is moved: all the stalls, or the slowest hundredth of the calls. */
    const uint64_t least = app->page.selected ? row->timed->duration
                           : answer->subject.name
                               ? MINIMUM(answer->slowest.durations.p99, row->timed->duration)
                               : ARRAY_LAST(answer->rows).timed->duration;
    if (row->timed->duration < row->timed->resolution) {
        warn(app, "This call is too short to time, so it cannot be told from the ordinary ones.");
        return;
    }
    const bool needs_wall =
        wall_metric(app) && measure_is_cpu(answer->metric.measure) && mostly_wait(answer, least);
    if (needs_wall)
        toggle_wall(app);
    struct scope *scope = change_scope(app);
    scope->moments =
        (struct moment_choice){MAXIMUM(least, MAXIMUM(row->timed->resolution, 1)),
                               answer->subject.identity, .name = keep(app, answer->subject.name)};
    struct page *page = drill_to(app, VIEW_FLAT, (struct function_ref){0});
    page->crumb = "the slow ones";
    page->narrowed_at = app->earlier_scopes.count;
    app->compare = false;
    tell(app, "%s. %s sets them against the ordinary ones.",
         needs_wall ? "Only these now, by wall time" : "Every view now has only these",
         key_of("compare"));
}

static void adjust(const struct app *app, struct request *request)
{
    (void)app;
    request->scope.moments = (struct moment_choice){0};
    request->compare = false;
}

static void context(const struct app *app, struct text *line)
{
    text_add(line, app->answer->subject.name
                       ? "The longest calls"
                       : "Stalls: a thread stayed in one place for unusually long");
}

static void describe(const struct app *app, const struct row *row, struct text *left,
                     struct text *right)
{
    enum { MOST_NAMES = 6 };
    size_t depth = 0;
    while (row->timed->stack[depth])
        depth++;
    size_t first = depth;
    for (int room = app->screen_width - 24;
         first && depth - first < MOST_NAMES &&
         (first == depth || room > text_width(row->timed->stack[first - 1]));
         first--)
        room -= text_width(row->timed->stack[first - 1]) + 3;
    for (size_t i = first; i < depth; i++)
        text_format(left, "%s%s%s%s", i > first ? " " : "", i > first ? glyphs->then : "",
                    i > first ? " " : "", row->timed->stack[i]);
    text_add(right, row->timed->thread_name ? row->timed->thread_name : "");
}

const struct view_kind slowest_view = {.search_narrows = true,
                                       .draws_without_rows = true,
                                       .on_enter = "Show it in the Timeline",
                                       .draw = draw,
                                       .travel = list_move,
                                       .adjust = adjust,
                                       .drill = open_in_timeline,
                                       .context = context,
                                       .describe = describe};
