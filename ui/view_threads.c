/* Threads: threads, processes and ranks, by their cost in the selected function or overall. */
#include <inttypes.h>

#include "report/phrases.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/scope.h"

static void draw(struct app *app, struct area area)
{
    struct text line = {0};
    const struct answer *answer = app->answer;
    const size_t count = answer->rows.count;
    size_t ranks = 0;
    ARRAY_EACH (row, answer->rows)
        ranks += row->thread->rank >= 0;
    if (ranks == count || (!ranks && answer->by != BY_PROCESS))
        text_format(&line, "%s %s%s: ", figure_exact(count).text, ranks ? "rank" : "thread",
                    plural(count));
    else
        text_add(&line, ranks ? "Among ranks: " : "Among processes: ");
    phrase_spread(&line, answer);
    struct pen pen = pen_in(take_top(&area, area.height > 4), 0);
    pen_skip(&pen, 1);
    pen_write_cut(&pen, STYLE_PLAIN, text_string(&line));
    text_free(&line);
    list_draw(app, area, phrase_row_kind(answer), paint_name);
}

/* The list shows them all, so that another can be chosen. */
static void adjust(struct request *request)
{
    request->scope.only_thread = (struct thread_mark){0};
    request->compare = false;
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
    (void)app;
    text_add(left, row->name);
    text_add(right, row->thread->file ? row->thread->file : "");
}

const struct view_kind threads_view = {.search_narrows = true,

                                       .draw = draw,
                                       .travel = list_move,
                                       .adjust = adjust,
                                       .drill = narrow,
                                       .context = context,
                                       .describe = describe};
