#include "ui/actions.h"

#include <curses.h>

#include "ui/list.h"
#include "ui/output.h"
#include "ui/pages.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/sheet.h"
#include "ui/timeline.h"

void travel(struct app *app, int argument)
{
    const enum motion motion = (enum motion)argument;
    if (app->mode == MODE_RANGE) {
        move_range_edge(app, motion);
    } else if (app->mode == MODE_HELP || app->mode == MODE_OUTPUT) {
        app->overlay_follows = false;
        sheet_scroll(&app->overlay_top, app->body, motion);
    } else if (app->answer_is_for_page) {
        view_of(app)->travel(app, motion);
    }
}

void choose_view(struct app *app, int view)
{
    switch_view(app, (enum view)view);
}

void cycle_view(struct app *app, int direction)
{
    int view = (int)app->page.view;
    do
        view = (view + VIEW_COUNT + direction) % VIEW_COUNT;
    while (!has_tab(app, (enum view)view));
    switch_view(app, (enum view)view);
}

void drill_in(struct app *app)
{
    if (selected_row(app) && view_of(app)->drill)
        view_of(app)->drill(app, selected_row(app));
}

void follow_hottest(struct app *app)
{
    if (traits_of(app)->is_proportional)
        travel(app, MOVE_LAST);
    else
        open_hottest_path(app);
}

void next_match(struct app *app, int direction)
{
    if (app->page.search)
        list_jump_to_match(app, direction);
    else
        tell(app, "Search with %s first.", key_of("search"));
}

static bool can_sort_by(const struct app *app, enum sort_key key)
{
    const bool lacks_calls =
        rows_are_labels(traits_of(app)) && !(app->answer && app->answer->has_calls);
    return traits_of(app)->sort_keys & 1U << key && !(key == SORT_COUNT && lacks_calls);
}

void next_sort(struct app *app)
{
    struct page *page = &app->page;
    do
        page->sort = (page->sort + 1) % SORT_KEY_COUNT;
    while (!can_sort_by(app, page->sort));
    if (view_of(app)->search_narrows)
        page->selected = 0;
    if (app->compare || traits_of(app)->is_proportional)
        tell(app, "Sorted by %s.", sort_key_names[page->sort]);
    app->must_ask = true;
}

static bool can_group_by(const struct app *app, enum grouping by)
{
    const struct answer *answer = app->answer;
    if (by == BY_FUNCTION || traits_of(app)->rows == ROWS_THREADS)
        return by == BY_FUNCTION || by == BY_PROCESS;
    return answer && by != BY_PROCESS &&
           (by == BY_MODULE ? answer->has_modules
            : by == BY_TYPE ? answer->has_types
                            : answer->has_lines);
}

void next_grouping(struct app *app)
{
    struct page *page = &app->page;
    app->carried = selected_function(app);
    do
        page->by = (page->by + 1) % GROUPING_COUNT;
    while (!can_group_by(app, page->by));
    page->selected = 0;
    renew_page(app);
}

void toggle_inversion(struct app *app)
{
    app->page.seek = selected_function(app).identity;
    app->page.tree.inverted = !app->page.tree.inverted;
    app->page.tree.zoom_depth = app->page.selected = app->page.top = 0;
    app->page.crumb = NULL;
    renew_page(app);
}

void toggle_disassembly(struct app *app)
{
    app->page.source.disassemble = !app->page.source.disassemble;
    app->page.selected = 0;
    renew_page(app);
}

void toggle_overall(struct app *app)
{
    app->page.overall = !app->page.overall;
    app->must_ask = true;
}

static void restart(struct app *app)
{
    app->scope.from = app->scope.to = 0;
    if (app->paused)
        toggle_pause(app);
    if (app->output_fd >= 0)
        output_mark_new_run(app->output_fd);
    worker_restart(app->worker);
    app->must_ask = true;
}

static bool runs_our_command(const struct app *app)
{
    return app->status.launched && app->status.target_state == TARGET_RUNNING;
}

void run_again(struct app *app)
{
    if (app->status.has_target && !app->status.launched)
        warn(app, "Only a command that proftui launched can be run again.");
    else if (runs_our_command(app))
        open_question(app, "The command is still running. Stop it and run it again?", restart);
    else
        restart(app);
}

static void toggle_overlay(struct app *app, enum mode overlay)
{
    app->mode = app->mode == overlay ? MODE_BROWSE : overlay;
    app->overlay_top = 0;
    app->overlay_follows = true;
}

void toggle_output(struct app *app)
{
    if (app->output_fd < 0)
        warn(app, "Only a command that proftui launched has output here.");
    else
        toggle_overlay(app, MODE_OUTPUT);
}

void toggle_help(struct app *app)
{
    toggle_overlay(app, MODE_HELP);
}

void repaint(struct app *app)
{
    (void)app;
    clearok(curscr, true);
}

static void quit_now(struct app *app)
{
    app->quit = true;
}

void request_quit(struct app *app)
{
    if (runs_our_command(app) && !(app->mode == MODE_QUESTION && app->prompt.accept == quit_now))
        open_question(app, "The command is still running. Stop it and quit?", quit_now);
    else
        quit_now(app);
}
