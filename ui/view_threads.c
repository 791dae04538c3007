/* Threads: threads, processes and ranks, by their cost in the selected function or overall. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "report/phrases.h"
#include "ui/lanes.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/scope.h"

/* The command of the nearest row that has the same name, but other arguments; or NULL. */
static const char *namesake_command(const struct answer *answer, const struct row *row)
{
    enum { FURTHEST = 50 };
    const size_t at = (size_t)(row - answer->rows.items);
    for (size_t step = 2; step < 2 * FURTHEST; step++) {
        const size_t index = step % 2 ? at + step / 2 : at - step / 2;
        const struct row *other = index < answer->rows.count ? &answer->rows.items[index] : row;
        if (other->thread->command && strcmp(other->name, row->name) == 0 &&
            strcmp(other->thread->command, row->thread->command) != 0)
            return other->thread->command;
    }
    return NULL;
}

/* Among many runs of one compiler, the words that differ are the ones that tell. */
static void add_arguments(struct text *text, const char *command, const char *namesake)
{
    char *words = copy_string(command), *others = format_string(" %s ", namesake ? namesake : ""),
         *rest;
    strtok_r(words, " ", &rest);
    for (const char *word; (word = strtok_r(NULL, " ", &rest));) {
        char *spaced = format_string(" %s ", word);
        if (!strstr(others, spaced) && !(namesake && strstr(text_string(text), spaced)))
            text_add(text, spaced + (text->length > 0));
        free(spaced);
    }
    free(others);
    free(words);
}

static void paint(const struct app *app, struct pen *pen, const struct row *row, enum style style)
{
    pen_skip(pen, MINIMUM((int)row->depth, pen_room(pen) / 3));
    pen_write_cut(pen, style, row->name);
    if (!row->thread->command || (row->thread->tid >= 0 && row->thread->tid != row->thread->pid))
        return;
    struct text arguments = {0};
    add_arguments(&arguments, row->thread->command, namesake_command(app->answer, row));
    if (arguments.length && pen_room(pen) > 3)
        pen_format(pen, style == STYLE_SELECTED ? style : STYLE_FAINT, "%.*s",
                   (int)arguments.length - 1, arguments.data);
    text_free(&arguments);
}

static void draw_spread(const struct app *app, struct area *area)
{
    struct text line = {0};
    const struct answer *answer = app->answer;
    const size_t count = answer->rows.count;
    size_t ranks = 0;
    ARRAY_EACH (row, answer->rows)
        ranks += row->thread->rank >= 0;
    if (ranks == count || (!ranks && !groups_threads(answer->by)))
        text_format(&line, "%s %s%s: ", figure_exact(count).text, ranks ? "rank" : "thread",
                    plural(count));
    else
        text_add(&line, ranks                   ? "Among ranks: "
                        : answer->by == BY_NAME ? "Among names: "
                                                : "Among processes: ");
    phrase_spread(&line, answer);
    struct pen pen = pen_in(take_top(area, area->height > 4), 0);
    pen_skip(&pen, 1);
    pen_write_cut(&pen, STYLE_PLAIN, text_string(&line));
    text_free(&line);
}

static void draw(struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    if (answer->rows.count > 1)
        draw_spread(app, &area);
    const bool has_lanes =
        answer->threads.lane_columns && (int)answer->threads.lane_columns < area.width;
    const struct area legend = take_bottom(&area, has_lanes && area.height > 4);
    const struct area lanes =
        take_right(&area, has_lanes ? (int)answer->threads.lane_columns + 1 : 0);
    take_right(&area, has_lanes);
    list_draw(app, area, phrase_row_kind(answer), paint);
    if (!has_lanes)
        return;
    lanes_draw(app, lanes);
    lanes_draw_legend(app, pen_in(legend, 0));
}

/* The list shows them all, so that another can be chosen. */
static void adjust(const struct app *app, struct request *request)
{
    request->scope.only_thread = (struct thread_mark){0};
    request->lane_columns = app->compare ? 0 : (uint32_t)lane_width(app);
}

static void narrow(struct app *app, const struct row *row)
{
    const int64_t id = row->thread->tid >= 0 ? row->thread->tid : row->thread->pid;
    char *title = id >= 0 && row->thread->rank < 0 ? format_string("%s %" PRId64, row->name, id)
                                                   : copy_string(row->name);
    const char *name = keep(app, title);
    free(title);
    struct scope *scope = change_scope(app);
    scope->only_thread = (struct thread_mark){row->path, row->identity};
    scope->with_its = app->page.by;
    scope->thread_title = name;
    struct page *page = drill_to(app, VIEW_FLAT, selected_function(app));
    page->crumb = name;
    page->narrowed_at = app->earlier_scopes.count;
}

static void context(const struct app *app, struct text *line)
{
    text_add(line, app->answer->subject.name ? "Cost in this function" : "Cost overall");
}

static void describe(const struct app *app, const struct row *row, struct text *left,
                     struct text *right)
{
    enum { IDS_WIDTH = 44, IO_WIDTH = 56 };
    const struct thread_row *thread = row->thread;
    text_add(left, row->name);
    const int room = 2 * app->screen_width - text_width(row->name) - IDS_WIDTH -
                     (thread->io.reads || thread->io.writes ? IO_WIDTH : 0);
    const size_t length = thread->command ? text_fitting(thread->command, room) : 0;
    if (length)
        text_format(left, " %s %.*s%s", glyphs->dot, (int)length, thread->command,
                    thread->command[length] ? glyphs->ellipsis : "");
    const char *more = thread->io.certainty == IO_AT_LEAST ? "+" : "";
    if (thread->io.reads)
        text_format(left, " %s %s%s reads of %s", glyphs->dot, figure_exact(thread->io.reads).text,
                    more, figure_bytes(thread->io.read_bytes).text);
    if (thread->io.writes)
        text_format(left, " %s %s%s writes of %s", glyphs->dot,
                    figure_exact(thread->io.writes).text, more,
                    figure_bytes(thread->io.written_bytes).text);
    text_add(right, thread->file ? base_name(thread->file) : "");
    if (thread->pid >= 0)
        text_format(right, "%spid %" PRId64, right->length ? ", " : "", thread->pid);
    if (thread->tid >= 0 && thread->tid != thread->pid)
        text_format(right, ", tid %" PRId64, thread->tid);
}

const struct view_kind threads_view = {.search_narrows = true,
                                       .on_enter = "Narrow every view to this row",
                                       .draw = draw,
                                       .travel = list_move,
                                       .adjust = adjust,
                                       .drill = narrow,
                                       .context = context,
                                       .describe = describe};
