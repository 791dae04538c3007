#include "ui/keys.h"

#include <curses.h>
#include <string.h>

#include "ui/files.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/sheet.h"
#include "ui/timeline.h"

#define IN(view) (1U << VIEW_##view)
#define TREES (IN(CALLERS) | IN(CALLEES) | IN(TREE))
#define FUNCTIONS (IN(FLAT) | TREES | IN(FLAME) | IN(SOURCE))
#define LISTS (FUNCTIONS | IN(THREADS) | IN(HEAP))
#define ANYWHERE (LISTS | IN(INFO))

static void travel(struct app *app, enum motion motion)
{
    if (app->mode == MODE_RANGE) {
        move_range_edge(app, motion);
    } else if (app->mode == MODE_HELP || app->mode == MODE_OUTPUT) {
        app->overlay_follows = false;
        sheet_scroll(&app->overlay_top, app->body, motion);
    } else if (app->answer_is_for_page) {
        view_of(app)->travel(app, motion);
    }
}

static void step_vertically(struct app *app, int which)
{
    travel(app, which % 2 ? MOVE_DOWN : MOVE_UP);
}

static void step_sideways(struct app *app, int which)
{
    travel(app, which % 2 ? MOVE_RIGHT : MOVE_LEFT);
}

static void turn_page(struct app *app, int which)
{
    travel(app, which ? MOVE_PAGE_DOWN : MOVE_PAGE_UP);
}

static void go_to_end(struct app *app, int which)
{
    travel(app, which % 2 ? MOVE_LAST : MOVE_FIRST);
}

static void choose_view(struct app *app, int which)
{
    switch_view(app, (enum view)which);
}

static void cycle_view(struct app *app, int which)
{
    int view = (int)app->page.view;
    do
        view = (view + (which ? PAGE_VIEWS - 1 : 1)) % PAGE_VIEWS;
    while (view == VIEW_HEAP && !(app->answer && app->answer->shot_count));
    switch_view(app, (enum view)view);
}

static void drill(struct app *app, int which)
{
    (void)which;
    if (selected_row(app) && view_of(app)->drill)
        view_of(app)->drill(app, selected_row(app));
}

static void back(struct app *app, int which)
{
    (void)which;
    go_back(app);
}

static void hottest(struct app *app, int which)
{
    (void)which;
    if (app->page.view == VIEW_FLAME)
        travel(app, MOVE_LAST);
    else
        open_hottest_path(app);
}

static void search(struct app *app, int which)
{
    (which ? clear_search : open_search)(app);
}

static void next_match(struct app *app, int which)
{
    if (app->page.search)
        list_jump_to_match(app, which ? -1 : 1);
    else if (app->page.view == VIEW_SOURCE)
        jump_to_hot_line(app, which ? -1 : 1);
    else
        tell(app, "Search with / first.");
}

static void focus(struct app *app, int which)
{
    (void)which;
    narrow_to_selection(app, RULE_FOCUS);
}

static void ignore_or_hide(struct app *app, int which)
{
    narrow_to_selection(app, which ? RULE_HIDE : RULE_IGNORE);
}

static void undo(struct app *app, int which)
{
    (void)which;
    undo_scope(app);
}

static void reshape(struct app *app, int which)
{
    struct scope *scope = change_scope(app);
    bool *flag = which ? &scope->inlines : &scope->fold_recursion;
    *flag = !*flag;
}

static void show_runtime(struct app *app, int which)
{
    struct scope *scope = change_scope(app);
    bool *flag = which ? &scope->idle : &scope->wrappers;
    *flag = !*flag;
}

static bool can_sort_by(const struct app *app, enum sort_key key)
{
    const enum view view = app->page.view;
    if (key == SORT_SELF)
        return view == VIEW_FLAT || view == VIEW_HEAP;
    if (key == SORT_CALLS)
        return view == VIEW_HEAP || (view <= VIEW_TREE && app->answer && app->answer->has_calls);
    return true;
}

static void next_sort(struct app *app, int which)
{
    (void)which;
    struct page *page = &app->page;
    do
        page->sort = (page->sort + 1) % SORT_KEY_COUNT;
    while (!can_sort_by(app, page->sort));
    if (view_of(app)->search_narrows)
        page->selected = 0;
    if (app->compare || page->view == VIEW_FLAME)
        tell(app, "Sorted by %s.", sort_key_names[page->sort]);
    app->must_ask = true;
}

static void metric(struct app *app, int which)
{
    (void)which;
    next_metric(app);
}

static void next_grouping(struct app *app, int which)
{
    (void)which;
    struct page *page = &app->page;
    const enum grouping last = app->answer && app->answer->has_types ? BY_TYPE : BY_LINE;
    app->carried = selected_function(app);
    if (page->view == VIEW_THREADS)
        page->by = page->by == BY_PROCESS ? BY_FUNCTION : BY_PROCESS;
    else
        page->by = page->by >= last ? BY_FUNCTION : page->by + 1;
    page->selected = 0;
    renew_page(app);
}

static void invert(struct app *app, int which)
{
    (void)which;
    app->page.seek = selected_function(app).identity;
    app->page.inverted = !app->page.inverted;
    app->page.trail_length = app->page.selected = app->page.top = 0;
    app->page.crumb = NULL;
    renew_page(app);
}

static void disassemble(struct app *app, int which)
{
    (void)which;
    app->page.disassemble = !app->page.disassemble;
    app->page.selected = 0;
    renew_page(app);
}

static void overall(struct app *app, int which)
{
    (void)which;
    app->page.overall = !app->page.overall;
    app->must_ask = true;
}

static void shot(struct app *app, int which)
{
    step_through_shots(app, which ? 1 : -1);
}

static void range_edge(struct app *app, int which)
{
    choose_range_edge(app, which);
}

static void range_typed(struct app *app, int which)
{
    (void)which;
    type_range(app);
}

static void pause_or_resume(struct app *app, int which)
{
    (void)which;
    toggle_pause(app);
}

static void recent(struct app *app, int which)
{
    (which ? toggle_window : count_from_now)(app);
}

static void compare(struct app *app, int which)
{
    (void)which;
    toggle_comparison(app);
}

static void restart(struct app *app)
{
    app->scope.from = app->scope.to = 0;
    if (app->paused)
        toggle_pause(app);
    worker_restart(app->worker);
    app->must_ask = true;
}

static bool runs_our_command(const struct app *app)
{
    return app->status.launched && app->status.target_state == TARGET_RUNNING;
}

static void run_again(struct app *app, int which)
{
    (void)which;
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

static void output(struct app *app, int which)
{
    (void)which;
    if (app->output_fd < 0)
        warn(app, "Only a command that proftui launched has output here.");
    else
        toggle_overlay(app, MODE_OUTPUT);
}

static void help(struct app *app, int which)
{
    (void)which;
    toggle_overlay(app, MODE_HELP);
}

static void edit(struct app *app, int which)
{
    (void)which;
    open_editor(app);
}

static void write_view(struct app *app, int which)
{
    (void)which;
    prompt_for_file(app);
}

static void repaint(struct app *app, int which)
{
    (void)app;
    (void)which;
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

static void quit(struct app *app, int which)
{
    (void)which;
    request_quit(app);
}

// clang-format off
const struct binding bindings[] = {
    {"Moving", "Up Down k j", step_vertically, ANYWHERE, "Move up or down", NULL, 0, 0},
    {NULL, "Left Right h l", step_sideways, ANYWHERE, "Close or open a tree's row; from Flat, go to the callers or callees", NULL, 0, 0},
    {NULL, "PgUp PgDn", turn_page, ANYWHERE, "Move by a page", NULL, 0, 0},
    {NULL, "g G Home End", go_to_end, ANYWHERE, "Go to the first or last row", NULL, 0, 0},
    {NULL, "1 2 3 4 5 6 7 8 9", choose_view, ANYWHERE, "Flat, Callers, Callees, Tree, Flame, Source, Threads, Heap, Info; the selected function comes along", NULL, 0, 0},
    {NULL, "Tab Shift-Tab", cycle_view, ANYWHERE, "Go to the next or previous view", NULL, 0, 0},
    {NULL, "Enter", drill, LISTS, "Drill in: to a function's callers, a box, a line's call, a thread or a type's holders", "open", 0, 1},
    {NULL, "Backspace", back, ANYWHERE, "Go back, with the cursor where it was", "back", NEEDS_HISTORY, 1},
    {NULL, "e", hottest, FUNCTIONS & ~IN(SOURCE), "Open the costliest path from the selection", "hot path", 0, 4},
    {NULL, "/ Esc", search, LISTS, "Search as you type, or clear the search", "search", 0, 3},
    {NULL, "n N", next_match, LISTS & ~IN(SOURCE), "Go to the next or previous match", NULL, 0, 0},
    {NULL, "n N", next_match, IN(SOURCE), "In Source, with no search: go to the next or previous hot line", "next hot", 0, 2},

    {"Filtering", "f", focus, FUNCTIONS, "Focus: keep only the samples that pass through the selection", "focus", 0, 5},
    {NULL, "i x", ignore_or_hide, FUNCTIONS, "Ignore those samples, or hide the selection and charge its callers", NULL, 0, 0},
    {NULL, "[ ]", range_edge, ANYWHERE, "Move the start or the end of the time range, with Left and Right", NULL, 0, 0},
    {NULL, "T", range_typed, ANYWHERE, "Type a time range", NULL, 0, 0},
    {NULL, "r I", reshape, ANYWHERE, "Fold recursion, or show inlined functions as frames", NULL, 0, 0},
    {NULL, "M Z", show_runtime, ANYWHERE, "Show Mono's wrappers, or the samples of sleeping threads", NULL, 0, 0},
    {NULL, "u", undo, ANYWHERE, "Undo the last of these", "undo", NEEDS_FILTER, 2},

    {"Showing", "m", metric, ANYWHERE, "Measure by the next metric", "metric", NEEDS_METRICS, 4},
    {NULL, "s", next_sort, LISTS & ~IN(SOURCE), "Sort by the next column", "sort", 0, 6},
    {NULL, "b", next_grouping, IN(FLAT) | IN(THREADS), "Make a row a function, module, file, line or type; in Threads, a thread or process", "group", 0, 7},
    {NULL, "v", invert, IN(TREE) | IN(FLAME), "In Tree and Flame: invert, to start from the innermost functions", "invert", 0, 3},
    {NULL, "a", disassemble, IN(SOURCE), "In Source: show the instructions", "assembly", 0, 2},
    {NULL, "a", overall, IN(THREADS), "In Threads: show the cost overall, or in the selected function", "all/function", 0, 2},
    {NULL, "< >", shot, IN(HEAP), "In Heap: go to the previous or next shot", "shot", 0, 2},
    {NULL, "d", compare, ANYWHERE & ~IN(HEAP), "Compare with the previous run, or with --base", "diff", NEEDS_BASE, 2},
    {NULL, "d", compare, IN(HEAP), "In Heap: show the growth since the shot before", "growth", 0, 2},

    {"Live", "Space", pause_or_resume, ANYWHERE, "Pause or resume the updates", "pause", NEEDS_LIVE, 2},
    {NULL, "z w", recent, ANYWHERE, "Count from now, or show only the last five seconds", NULL, 0, 0},
    {NULL, "R", run_again, ANYWHERE, "Run the command again, or read the files again", "rerun", NEEDS_COMMAND, 3},
    {NULL, "O", output, ANYWHERE, "Show the command's output", "output", NEEDS_COMMAND, 3},

    {"Other", "o", edit, FUNCTIONS, "Open the selection's line in $EDITOR", "edit", 0, 8},
    {NULL, "W", write_view, ANYWHERE, "Write this view (.txt, .tsv, .json) or an export (.svg, .folded, .pb.gz)", "write", 0, 9},
    {NULL, "Ctrl-L", repaint, ANYWHERE, "Repaint the screen", NULL, 0, 0},
    {NULL, "?", help, ANYWHERE, "Show the keys", "help", 0, 0},
    {NULL, "q", quit, ANYWHERE, "Quit", "quit", 0, 0},
    {0},
};
// clang-format on

static key_code code_of(const char *name, size_t length)
{
    static const struct {
        const char *name;
        key_code code;
    } named[] = {
        {"Up", -KEY_UP},           {"Down", -KEY_DOWN},      {"Left", -KEY_LEFT},
        {"Right", -KEY_RIGHT},     {"PgUp", -KEY_PPAGE},     {"PgDn", -KEY_NPAGE},
        {"Home", -KEY_HOME},       {"End", -KEY_END},        {"Tab", '\t'},
        {"Shift-Tab", -KEY_BTAB},  {"Space", ' '},           {"Ctrl-L", '\f'},
        {"Enter", KEY_CODE_ENTER}, {"Esc", KEY_CODE_ESCAPE}, {"Backspace", KEY_CODE_BACKSPACE},
    };
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (strlen(named[i].name) == length && strncmp(named[i].name, name, length) == 0)
            return named[i].code;
    return (unsigned char)*name;
}

/* The key's place among the binding's, or -1. */
static int place_in(const struct binding *binding, key_code key)
{
    int place = 0;
    for (const char *name = binding->keys; *name; place++) {
        const size_t length = strcspn(name, " ");
        if (code_of(name, length) == key)
            return place;
        name += length + (name[length] == ' ');
    }
    return -1;
}

static bool is_motion(const struct binding *binding)
{
    return binding->act == step_vertically || binding->act == step_sideways ||
           binding->act == turn_page || binding->act == go_to_end;
}

/* Ends a mode that the key does not belong to. Returns whether the key has done its work by that.
 */
static bool leave_mode(struct app *app, const struct binding *binding, key_code key)
{
    const bool belongs = binding && (is_motion(binding) || binding->act == repaint ||
                                     (app->mode == MODE_RANGE && binding->act == range_edge) ||
                                     binding->act == help || binding->act == output);
    if (app->mode == MODE_BROWSE || belongs)
        return false;
    if (app->mode == MODE_RANGE && key == KEY_CODE_ESCAPE)
        undo_scope(app);
    const bool is_overlay = app->mode != MODE_RANGE;
    app->mode = MODE_BROWSE;
    return key == KEY_CODE_ENTER || key == KEY_CODE_ESCAPE ||
           (is_overlay && !(binding && binding->act == choose_view));
}

void press_key(struct app *app, key_code key)
{
    text_clear(&app->message);
    if (app->mode == MODE_PROMPT && app->prompt.changed && (key == -KEY_UP || key == -KEY_DOWN)) {
        travel(app, key == -KEY_UP ? MOVE_UP : MOVE_DOWN);
        return;
    }
    if (app->mode == MODE_PROMPT || app->mode == MODE_QUESTION) {
        prompt_key(app, key);
        return;
    }
    const struct binding *found = NULL, *elsewhere = NULL;
    for (const struct binding *binding = bindings; binding->keys; binding++)
        if (place_in(binding, key) >= 0)
            *(binding->views & 1U << app->page.view ? &found : &elsewhere) = binding;
    if (leave_mode(app, found, key))
        return;
    if (found)
        found->act(app, place_in(found, key));
    else if (elsewhere && key != KEY_CODE_ESCAPE)
        tell(app, "That key does nothing in %s. ? lists the keys.", view_title(app->page.view));
}
