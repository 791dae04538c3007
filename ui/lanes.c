#include "ui/lanes.h"

#include <ctype.h>

#include "model/wall.h"

enum { IN_MPI = THREAD_STATE_COUNT, MARK_COUNT };

static const struct {
    char letter;
    enum style style;
} marks[MARK_COUNT] = {
    [THREAD_ASLEEP] = {'s', STYLE_FAINT},
    [WAITING_CPU] = {'r', STYLE_STRING},
    [WAITING_LOCK] = {'l', STYLE_HOT},
    [WAITING_SLEEP] = {'s', STYLE_FAINT},
    [WAITING_DISK] = {'d', STYLE_WARM},
    [WAITING_PIPE] = {'p', STYLE_COOL},
    [WAITING_NETWORK] = {'n', STYLE_COOL},
    [WAITING_POLL] = {'e', STYLE_FAINT},
    [WAITING_CHILD] = {'c', STYLE_FAINT},
    [WAITING_OTHER] = {'w', STYLE_FAINT},
    [WAITING_CONDITION] = {'v', STYLE_FAINT},
    [WAITING_JOIN] = {'j', STYLE_FAINT},
    [IN_MPI] = {'m', STYLE_WARM},
};

int lane_width(const struct app *app)
{
    enum { NARROWEST_LIST = 45, NARROWEST_LANE = 10 };
    const int width =
        MINIMUM(app->screen_width - MAXIMUM(NARROWEST_LIST, app->screen_width / 2) - 1,
                MOST_TIMELINE_COLUMNS);
    return width >= NARROWEST_LANE ? width : 0;
}

static int mark_of(struct lane_cell cell)
{
    return cell.is_in_mpi ? IN_MPI : cell.state;
}

/* A block of part of the height shows a mixture too. */
static bool is_drawn_as_mixture(struct lane_cell cell, bool has_subject)
{
    return cell.is_mixed &&
           (mark_of(cell) != THREAD_RUNNING || (has_subject && !cell.is_in_subject));
}

static void draw_cell(struct pen *pen, struct lane_cell cell, bool has_subject)
{
    const int mark = mark_of(cell);
    const bool stands_out = cell.is_in_subject && has_subject;
    if (cell.has_stall) {
        pen_write(pen, STYLE_WARNING, "!");
    } else if (!cell.height) {
        pen_skip(pen, 1);
    } else if (is_drawn_as_mixture(cell, has_subject)) {
        pen_write(pen, STYLE_FAINT, ":");
    } else if (mark == THREAD_RUNNING) {
        pen_write(pen, STYLE_LIVE,
                  has_subject && !stands_out
                      ? glyphs->shade
                      : glyphs->heights[MINIMUM(cell.height, LANE_HEIGHT - !ascii_only)]);
    } else {
        const char letter[] = {
            (char)(stands_out ? toupper(marks[mark].letter) : marks[mark].letter), '\0'};
        pen_write(pen, marks[mark].style, letter);
    }
}

void lanes_draw_cell(struct pen *pen, struct lane_cell cell)
{
    draw_cell(pen, cell, false);
}

static void draw_axis(const struct answer *answer, struct pen pen)
{
    const struct threads_details *threads = &answer->threads;
    pen_format(&pen, STYLE_FAINT, "%s ",
               threads->lanes_from ? figure_time(threads->lanes_from).text : "0");
    pen_write_last(&pen, STYLE_FAINT, figure_time(threads->lanes_to).text);
    pen_repeat(&pen, STYLE_FAINT, glyphs->rule, pen_room(&pen) - 1);
}

void lanes_draw(const struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    area.width = MINIMUM(area.width, (int)answer->threads.lane_columns);
    draw_axis(answer, pen_in(take_top(&area, app->rows_area.y - area.y), 0));
    for (size_t line = 0; (int)line < area.height && app->page.top + line < answer->rows.count;
         line++) {
        const struct lane_cell *lane = answer->rows.items[app->page.top + line].thread->lane;
        struct pen pen = pen_in(area, (int)line);
        for (uint32_t column = 0; lane && column < answer->threads.lane_columns; column++)
            draw_cell(&pen, lane[column], answer->subject.name);
    }
}

static const char *mark_name(int mark)
{
    return mark == IN_MPI          ? "MPI"
           : mark == WAITING_CPU   ? "ready"
           : mark == THREAD_ASLEEP ? "sleep"
                                   : thread_state_name((enum thread_state)mark);
}

struct legend {
    bool is_shown[MARK_COUNT], has_part, has_mixture, has_stall;
};

static void add_to_legend(struct legend *legend, const struct lane_cell *lane, uint32_t columns,
                          bool has_subject)
{
    for (uint32_t column = 0; lane && column < columns; column++) {
        const bool is_mixture = is_drawn_as_mixture(lane[column], has_subject);
        legend->is_shown[mark_of(lane[column])] |= lane[column].height && !is_mixture;
        legend->has_mixture |= is_mixture;
        legend->has_part |= lane[column].is_mixed && !is_mixture;
        legend->has_stall |= lane[column].has_stall;
    }
}

void lanes_draw_legend(const struct app *app, struct pen pen)
{
    const struct answer *answer = app->answer;
    const bool is_timeline = app->page.view == VIEW_TIMELINE,
               has_subject = answer->subject.name && !is_timeline;
    struct legend legend = {0};
    const size_t end =
        is_timeline ? 0
                    : MINIMUM(app->page.top + (size_t)app->rows_area.height, answer->rows.count);
    for (size_t row = app->page.top; row < end; row++)
        add_to_legend(&legend, answer->rows.items[row].thread->lane, answer->threads.lane_columns,
                      has_subject);
    for (size_t i = 0; is_timeline && i < answer->chart.lanes.count; i++)
        add_to_legend(&legend, answer->chart.lanes.items[i].cells, answer->chart.columns, false);
    pen_skip(&pen, 1);
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        if (!legend.is_shown[mark] && mark != THREAD_RUNNING)
            continue;
        const struct lane_cell cell = {.state = (uint8_t)(mark == IN_MPI ? THREAD_RUNNING : mark),
                                       .height = LANE_HEIGHT,
                                       .is_in_mpi = mark == IN_MPI};
        draw_cell(&pen, cell, has_subject);
        pen_format(&pen, STYLE_FAINT, " %s  ",
                   mark != THREAD_RUNNING         ? mark_name(mark)
                   : answer->unit == UNIT_SECONDS ? "running"
                                                  : answer->metric.name);
    }
    if (legend.has_stall)
        pen_write(&pen, STYLE_FAINT, "! stall  ");
    if (legend.has_part)
        pen_format(&pen, STYLE_FAINT, "%s partly  ", glyphs->heights[LANE_HEIGHT / 2]);
    if (legend.has_mixture)
        pen_write(&pen, STYLE_FAINT, ": mixed  ");
    if (!has_subject)
        return;
    draw_cell(&pen, (struct lane_cell){.height = LANE_HEIGHT, .is_in_subject = true}, true);
    pen_write_cut(&pen, STYLE_FAINT,
                  answer->balance.is_known ? " and capitals: in this function"
                                           : " in this function");
}
