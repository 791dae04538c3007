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

static void draw_cell(struct pen *pen, struct lane_cell cell, bool has_subject, bool is_in_range)
{
    const int mark = mark_of(cell);
    const bool stands_out = cell.is_in_subject && has_subject;
    if (!cell.height) {
        pen_skip(pen, 1);
    } else if (mark == THREAD_RUNNING) {
        pen_write(pen, is_in_range ? STYLE_LIVE : STYLE_FAINT,
                  has_subject && !stands_out
                      ? glyphs->shade
                      : glyphs->heights[MINIMUM(cell.height, LANE_HEIGHT - !ascii_only)]);
    } else {
        const char letter[] = {
            (char)(stands_out ? toupper(marks[mark].letter) : marks[mark].letter), '\0'};
        pen_write(pen, is_in_range ? marks[mark].style : STYLE_FAINT, letter);
    }
}

static uint32_t column_at(const struct answer *answer, uint64_t time)
{
    const double part = (double)time / (double)MAXIMUM(answer->duration, 1);
    return MINIMUM((uint32_t)(MINIMUM(part, 1) * answer->threads.lane_columns),
                   answer->threads.lane_columns - 1);
}

static void draw_axis(const struct answer *answer, struct pen pen, uint32_t first, uint32_t last)
{
    const struct pen whole = pen;
    pen_write(&pen, STYLE_FAINT, "0 ");
    pen_write_last(&pen, STYLE_FAINT, figure_time(answer->duration).text);
    pen_repeat(&pen, STYLE_FAINT, glyphs->rule, pen_room(&pen) - 1);
    if (!first && last == answer->threads.lane_columns - 1)
        return;
    pen_write(&(struct pen){whole.x + (int)first, whole.y, whole.end}, STYLE_KEY, "[");
    pen_write(&(struct pen){whole.x + (int)last, whole.y, whole.end}, STYLE_KEY, "]");
}

void lanes_draw(const struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    const uint32_t first = column_at(answer, answer->from), last = column_at(answer, answer->to);
    area.width = MINIMUM(area.width, (int)answer->threads.lane_columns);
    draw_axis(answer, pen_in(take_top(&area, app->rows_area.y - area.y), 0), first, last);
    for (size_t line = 0; (int)line < area.height && app->page.top + line < answer->rows.count;
         line++) {
        const struct lane_cell *lane = answer->rows.items[app->page.top + line].thread->lane;
        struct pen pen = pen_in(area, (int)line);
        for (uint32_t column = 0; lane && column < answer->threads.lane_columns; column++)
            draw_cell(&pen, lane[column], answer->subject.name, column >= first && column <= last);
    }
}

static const char *mark_name(int mark)
{
    return mark == IN_MPI          ? "MPI"
           : mark == WAITING_CPU   ? "ready"
           : mark == THREAD_ASLEEP ? "sleep"
                                   : thread_state_name((enum thread_state)mark);
}

void lanes_draw_legend(const struct app *app, struct pen pen)
{
    const struct answer *answer = app->answer;
    bool is_shown[MARK_COUNT] = {0};
    const size_t end = MINIMUM(app->page.top + (size_t)app->rows_area.height, answer->rows.count);
    for (size_t row = app->page.top; row < end; row++) {
        const struct lane_cell *lane = answer->rows.items[row].thread->lane;
        for (uint32_t column = 0; lane && column < answer->threads.lane_columns; column++)
            is_shown[mark_of(lane[column])] |= lane[column].height;
    }
    const bool has_subject = answer->subject.name;
    pen_skip(&pen, 1);
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        if (!is_shown[mark] && mark != THREAD_RUNNING)
            continue;
        const struct lane_cell cell = {.state = (uint8_t)(mark == IN_MPI ? THREAD_RUNNING : mark),
                                       .height = LANE_HEIGHT,
                                       .is_in_mpi = mark == IN_MPI};
        draw_cell(&pen, cell, has_subject, true);
        pen_format(&pen, STYLE_FAINT, " %s  ",
                   mark != THREAD_RUNNING         ? mark_name(mark)
                   : answer->unit == UNIT_SECONDS ? "running"
                                                  : answer->metric.name);
    }
    if (!has_subject)
        return;
    draw_cell(&pen, (struct lane_cell){.height = LANE_HEIGHT, .is_in_subject = true}, true, true);
    pen_write_cut(&pen, STYLE_FAINT,
                  answer->balance.is_known ? " and capitals: in this function"
                                           : " in this function");
}
