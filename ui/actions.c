#include "ui/actions.h"

#include <curses.h>

#include "base/system.h"
#include "ui/list.h"
#include "ui/output.h"
#include "ui/pages.h"
#include "ui/picker.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/sheet.h"
#include "ui/terminal.h"
#include "ui/timeline.h"
#include "ui/viewer.h"

/* A run this long is tedious to record again. */
#define LONG_RUN (20 * SECOND)

void travel(struct app *app, int direction)
{
    const enum motion motion = (enum motion)direction;
    if (app->mode == MODE_RANGE) {
        move_range_edge(app, motion);
    } else if (app->mode == MODE_HELP || app->mode == MODE_OUTPUT) {
        app->overlay_follows = false;
        sheet_scroll(&app->overlay_top, app->body, motion);
    } else if (app->mode == MODE_PICKER) {
        move_in_picker(app, motion);
    } else if (app->answer_is_for_page) {
        view_of(app)->travel(app, motion);
    }
}

void travel_half_page(struct app *app, int motion)
{
    for (int rows = MAXIMUM(app->body.height / 2, 1); rows; rows--)
        travel(app, motion);
}

void step_out(struct app *app)
{
    if (app->scope_is_pending && app->earlier_scopes.count)
        undo_scope(app);
    else if (app->page.search)
        clear_search(app);
    else if (app->history.count)
        go_back(app);
}

void choose_view(struct app *app, int view)
{
    switch_view(app, view_for_key(app, (enum view)view));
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
    else if (traits_of(app)->needs_shots)
        walk_to_root(app);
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
    return traits_of(app)->sort_keys & 1U << key && (key != SORT_START || has_times(app)) &&
           !(key == SORT_COUNT && lacks_calls) && (key <= SORT_NAME || app->sort_keys & 1U << key);
}

void next_sort(struct app *app)
{
    struct page *page = &app->page;
    do
        page->sort = (page->sort + 1) % SORT_KEY_COUNT;
    while (!can_sort_by(app, page->sort));
    if (view_of(app)->search_narrows)
        page->selected = 0;
    if ((app->compare || traits_of(app)->is_proportional) && page->sort <= SORT_NAME)
        tell(app, "Sorted by %s.", sort_key_names[page->sort]);
    app->must_ask = true;
}

static bool can_group_by(const struct app *app, enum grouping by)
{
    const struct answer *answer = app->answer;
    if (by == BY_FUNCTION || traits_of(app)->rows == ROWS_THREADS)
        return by == BY_FUNCTION || groups_threads(by);
    if (!answer || groups_threads(by))
        return false;
    return by == BY_MODULE   ? answer->has_modules
           : by == BY_OBJECT ? has_objects(&answer->metric)
           : by == BY_TYPE   ? answer->has_types
                             : by == BY_PACKAGE || answer->has_lines;
}

void next_grouping(struct app *app)
{
    static const enum grouping after[GROUPING_COUNT] = {
        [BY_FUNCTION] = BY_OBJECT, [BY_OBJECT] = BY_MODULE, [BY_MODULE] = BY_PACKAGE,
        [BY_PACKAGE] = BY_FILE,    [BY_FILE] = BY_LINE,     [BY_LINE] = BY_TYPE,
        [BY_TYPE] = BY_PROCESS,    [BY_PROCESS] = BY_NAME,  [BY_NAME] = BY_FUNCTION};
    struct page *page = &app->page;
    app->carried = (struct function_ref){0};
    do
        page->by = after[page->by];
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
    if (traits_of(app)->rows == ROWS_MOMENTS && selected_row(app) && !app->answer->subject.name) {
        const struct function_ref function = selected_function(app);
        app->page.subject = function.identity;
        app->page.crumb = app->page.subject_name = function.name;
        app->page.overall = true;
    }
    if (!app->page.subject && !app->page.subject_name)
        tell(app, "No function is selected. Choose one in Flat, and come back.");
    app->page.overall = !app->page.overall;
    app->must_ask = true;
}

static void restart(struct app *app)
{
    app->scope.from = app->scope.to = 0;
    app->kept_until = 0;
    if (app->paused)
        toggle_pause(app);
    if (app->output_fd >= 0)
        output_mark_new_run(app->output_fd);
    worker_restart(app->worker, app->rerun);
    app->must_ask = true;
}

static bool runs_our_command(const struct app *app)
{
    return app->status.launched && app->status.target_state == TARGET_RUNNING;
}

void run_again(struct app *app)
{
    run_again_with(app, (struct better_run){0});
}

void run_again_with(struct app *app, struct better_run change)
{
    app->rerun = change;
    if (runs_our_command(app))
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

void copy_selection(struct app *app)
{
    const struct row *row = selected_row(app);
    if (!row) {
        tell(app, "Nothing is selected.");
        return;
    }
    struct text name = {0};
    text_add_clean(&name,
                   traits_of(app)->rows == ROWS_LINES ? app->answer->subject.name : row->name);
    terminal_copy(text_string(&name));
    text_free(&name);
    tell(app, "Copied the name, if the terminal allows it%s.",
         getenv("TMUX") ? " (in tmux: set -g set-clipboard on)" : " (OSC 52)");
}

static void quit_unless_lost(struct app *app)
{
    const struct session_options *session = &app->options->session;
    if (app->status.has_target && !session->target.save_folder && has_times(app) &&
        app->answer->duration >= app->kept_until + LONG_RUN)
        offer_snapshot(app);
    else
        app->quit = true;
}

void request_quit(struct app *app)
{
    if (runs_our_command(app))
        open_question(app, "The command is still running. Stop it and quit?", quit_unless_lost);
    else
        quit_unless_lost(app);
    app->prompt.is_about_quitting = true;
}

void interrupt(struct app *app)
{
    if (app->quits_once_written || (app->mode == MODE_QUESTION && app->prompt.is_about_quitting))
        app->quit = true;
    else
        request_quit(app);
}
