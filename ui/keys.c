#include "ui/keys.h"

#include <curses.h>

#include "ui/actions.h"
#include "ui/better_run.h"
#include "ui/bindings.h"
#include "ui/obstacles.h"
#include "ui/pages.h"
#include "ui/picker.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/timeline.h"
#include "ui/tracing.h"

#define IN(rows) (1U << ROWS_##rows)
#define WHOLE_TREES (1U << ROW_KIND_COUNT)
#define LABELS (IN(LABELS) | IN(BRANCHES))
#define FUNCTIONS (LABELS | IN(LINES) | IN(BOXES))
#define COSTS (FUNCTIONS | IN(THREADS) | IN(MOMENTS))
#define LISTS (COSTS | IN(OBJECTS))
#define ANYWHERE (LISTS | IN(NONE))
#define SWITCH(field) offsetof(struct scope, field)

static bool is_live(const struct app *app)
{
    return app->status.phase == PHASE_LIVE || app->paused;
}

static bool has_command(const struct app *app)
{
    return app->status.launched;
}

static bool can_compare(const struct app *app)
{
    return app->status.has_base || app->scope.moments.least ||
           (app->answer && can_show_growth(&app->answer->metric));
}

static bool has_filter(const struct app *app)
{
    return app->earlier_scopes.count;
}

static bool has_history(const struct app *app)
{
    return app->history.count;
}

static bool has_runs(const struct app *app)
{
    return app->runs || app->status.siblings;
}

static bool may_have_libraries(const struct app *app)
{
    return !app->scope.own && app->answer && app->answer->has_stacks && app->answer->has_modules;
}

static bool leads_to_timeline(const struct app *app)
{
    return view_for_key(app, VIEW_FLAME) == VIEW_TIMELINE;
}

static bool shows_waits(const struct app *app)
{
    return app->answer && has_objects(&app->answer->metric);
}

// clang-format off
const struct action actions[] = {
    {"Moving", "up", "Up k Ctrl-P", ANYWHERE, "Move up", .run_with = travel, MOVE_UP},
    {NULL, "down", "Down j Ctrl-N", ANYWHERE, "Move down", .run_with = travel, MOVE_DOWN},
    {NULL, "left", "Left h", ANYWHERE, "Close a row, go toward the callers, or scroll left", .run_with = travel, MOVE_LEFT},
    {NULL, "right", "Right l", ANYWHERE, "Open a row, go toward the callees, or scroll right", .run_with = travel, MOVE_RIGHT},
    {NULL, "page-up", "PgUp Ctrl-B", ANYWHERE, "Move up by a page", .run_with = travel, MOVE_PAGE_UP},
    {NULL, "page-down", "PgDn Ctrl-F", ANYWHERE, "Move down by a page", .run_with = travel, MOVE_PAGE_DOWN},
    {NULL, "half-page-up", "Ctrl-U", ANYWHERE, "Move up by half a page", .run_with = travel_half_page, MOVE_UP},
    {NULL, "half-page-down", "Ctrl-D", ANYWHERE, "Move down by half a page", .run_with = travel_half_page, MOVE_DOWN},
    {NULL, "first", "g Home", ANYWHERE, "Go to the first row", .run_with = travel, MOVE_FIRST},
    {NULL, "last", "G End", ANYWHERE, "Go to the last row", .run_with = travel, MOVE_LAST},
    {NULL, "open", "Enter", LISTS, "Drill into the selection", .run = drill_in, .hint = "open", 1},
    {NULL, "back", "Backspace", ANYWHERE, "Go back, with the cursor where it was", .run = go_back, .hint = "back", 1, has_history},
    {NULL, "clear-search", "Esc", ANYWHERE, "Cancel a slow filter, clear the search, or else go back", .run = step_out},
    {NULL, "hot-path", "e", LABELS | IN(OBJECTS), "Open the costliest path from the selection; in Heap, follow it to a root", .run = follow_hottest, .hint = "hot path", 4},
    {"Finding", "search", "/", LISTS, "Search as you type", .run = open_search, .hint = "search", 3},
    {NULL, "next-match", "n", LISTS & ~IN(LINES), "Go to the next match", .run_with = next_match, 1},
    {NULL, "previous-match", "N", LISTS & ~IN(LINES), "Go to the previous match", .run_with = next_match, -1},
    {NULL, "next-hot-line", "n", IN(LINES), "In Source: go to the next match, or else the next hot line", .run_with = jump_to_hot_line, 1, .hint = "next hot", 2},
    {NULL, "previous-hot-line", "N", IN(LINES), "In Source: go to the previous one", .run_with = jump_to_hot_line, -1},
    {NULL, "find", "F", ANYWHERE, "Go to a function by a few of its letters", .run = open_finder, .hint = "find", 6},
    {NULL, "pick", "P", ANYWHERE, "Pick another run from the profile's folder", .run = open_picker, .obstacle = lacks_folder, "pick run", 2, has_runs},
    {"Views", "flat", "1", ANYWHERE, "Flat: functions by their cost", .run_with = choose_view, VIEW_FLAT},
    {NULL, "callers", "2", ANYWHERE, "Callers: who calls the selection", .run_with = choose_view, VIEW_CALLERS},
    {NULL, "callees", "3", ANYWHERE, "Callees: what it calls", .run_with = choose_view, VIEW_CALLEES},
    {NULL, "tree", "4", ANYWHERE, "Tree: all paths from the roots", .run_with = choose_view, VIEW_TREE},
    {NULL, "flame", "5", ANYWHERE, "Flame: the same as boxes. Press it again for the Timeline, which has them in order of time", .run_with = choose_view, VIEW_FLAME, .hint = "timeline", 2, leads_to_timeline},
    {NULL, "source", "6", ANYWHERE, "Source: the selection's lines", .run_with = choose_view, VIEW_SOURCE},
    {NULL, "threads", "7", ANYWHERE, "Threads: threads, processes and ranks over time", .run_with = choose_view, VIEW_THREADS},
    {NULL, "heap", "8", ANYWHERE, "Slowest: the stalls, or the selection's longest calls. With Mono's heap shots it is Heap first", .run_with = choose_view, VIEW_HEAP, lacks_shots_and_times},
    {NULL, "info", "9", ANYWHERE, "Info: the notes, and what the file says about itself", .run_with = choose_view, VIEW_INFO},
    {NULL, "next-view", "Tab", ANYWHERE, "Go to the next view", .run_with = cycle_view, 1},
    {NULL, "previous-view", "Shift-Tab", ANYWHERE, "Go to the previous view", .run_with = cycle_view, -1},
    {"Filtering", "own", "c", COSTS, "My code: charge libraries, runtimes and the kernel to the nearest frame of your own", .run_with = toggle_switch, SWITCH(own), lacks_callers, "my code", 2, may_have_libraries},
    {NULL, "correct-own", "C", COSTS, "Correct what counts as your own code", .run = correct_ownership, .obstacle = lacks_callers},
    {NULL, "focus", "f", FUNCTIONS, "Focus: keep only the samples that pass through the selection", .run_with = narrow_to_selection, RULE_FOCUS, .hint = "focus", 5},
    {NULL, "only-slow", "f", IN(MOMENTS), "In Slowest: keep only the moments that are as slow as the selection", .run = narrow_to_slow_moments, .hint = "only slow", 2},
    {NULL, "ignore", "i", FUNCTIONS, "Ignore the samples that pass through the selection", .run_with = narrow_to_selection, RULE_IGNORE, .hint = "ignore", 7},
    {NULL, "hide", "x", FUNCTIONS, "Hide the selection, and charge its callers", .run_with = narrow_to_selection, RULE_HIDE, .hint = "hide", 7},
    {NULL, "range-start", "[", COSTS, "Move the start of the time range, with Left and Right", .run_with = choose_range_edge, RANGE_START, lacks_times, "time range", 7},
    {NULL, "range-end", "]", COSTS, "Move the end of the time range", .run_with = choose_range_edge, RANGE_END, lacks_times},
    {NULL, "type-range", "T", COSTS, "Type a time range", .run = type_range, .obstacle = lacks_times},
    {NULL, "fold-recursion", "r", IN(BRANCHES), "In trees: fold recursion", .run_with = toggle_switch, SWITCH(fold_recursion), lacks_callers},
    {NULL, "inline", "I", COSTS, "Show inlined functions as frames", .run_with = toggle_switch, SWITCH(inlines), lacks_inlines},
    {NULL, "wrappers", "M", COSTS, "Show Mono's wrappers, and the allocator's frames in a heap profile", .run_with = toggle_switch, SWITCH(wrappers), lacks_wrappers},
    {NULL, "idle", "Z", COSTS, "Count idle threads too", .run_with = toggle_switch, SWITCH(idle), lacks_idle},
    {NULL, "undo", "u", ANYWHERE, "Undo the last filter", .run = undo_scope, .hint = "undo", 1, has_filter},
    {"Showing", "metric", "m", ANYWHERE, "Measure by the next metric", .run = next_metric, .obstacle = lacks_metrics, "metric", 2},
    {NULL, "wall", "t", ANYWHERE, "Switch between wall time, which counts waiting, and CPU time", .run = toggle_wall, .obstacle = lacks_wall, "wall/cpu", 3},
    {NULL, "holders", "H", COSTS, "Show what the holders of locks did while other threads waited: the metric blocking", .run = toggle_holders, .obstacle = lacks_holders, "holders", 1, shows_waits},
    {NULL, "sort", "s", LISTS & ~(IN(LINES) | IN(MOMENTS) | IN(BOXES)), "Sort by the next column; in Threads also by start, as a tree of processes", .run = next_sort, .hint = "sort", 6},
    {NULL, "group", "b", IN(LABELS) | IN(THREADS), "Make a row a function, awaited object, module, package, file, line or type; in Threads, a thread, process or name", .run = next_grouping, .hint = "group", 5},
    {NULL, "invert", "v", WHOLE_TREES, "In Tree and Flame: invert, to start from the innermost functions", .run = toggle_inversion, .obstacle = lacks_callers, "invert", 3},
    {NULL, "assembly", "a", IN(LINES), "In Source: show the instructions", .run = toggle_disassembly, .obstacle = lacks_machine_code, "assembly", 2},
    {NULL, "overall", "a", IN(THREADS) | IN(MOMENTS), "In Threads and Slowest: show everything, or only the selected function", .run = toggle_overall, .hint = "all/function", 2},
    {NULL, "compare", "d", ANYWHERE & ~(IN(OBJECTS) | IN(MOMENTS) | IN(BOXES)), "Compare with the previous run or --base, or the slow moments with the ordinary ones; or show how heap-bytes grew over the time range", .run = toggle_comparison, .hint = "diff", 2, can_compare},
    {"Timeline", "zoom-in", "+ =", IN(BOXES), "In Timeline: zoom in at the cursor, as the mouse's wheel does", .run_with = zoom_timeline, 1, .hint = "in", 1},
    {NULL, "zoom-out", "-", IN(BOXES), "In Timeline: zoom out", .run_with = zoom_timeline, -1, .hint = "out", 1},
    {NULL, "earlier", "<", IN(BOXES), "In Timeline: move the range earlier", .run_with = pan_timeline, -1, .hint = "earlier", 2},
    {NULL, "later", ">", IN(BOXES), "In Timeline: move the range later", .run_with = pan_timeline, 1, .hint = "later", 2},
    {"Heap shots", "previous-shot", "<", IN(OBJECTS), "In Heap: go to the previous shot", .run_with = step_through_shots, -1, lacks_second_shot, "earlier", 2},
    {NULL, "next-shot", ">", IN(OBJECTS), "In Heap: go to the next shot", .run_with = step_through_shots, 1, lacks_second_shot, "later", 2},
    {NULL, "growth", "d", IN(OBJECTS), "In Heap: show sizes, or the growth since the shot before", .run = toggle_heap_growth, .obstacle = lacks_second_shot, "growth", 3},
    {NULL, "base-shot", "B", IN(OBJECTS), "In Heap: show the growth since this shot", .run = choose_base_shot, .obstacle = lacks_second_shot, "base", 5},
    {NULL, "allocations", "A", IN(OBJECTS), "In Heap: show where the selected type's objects were allocated", .run = show_allocating_stacks, .obstacle = lacks_survivors, "allocated by", 2},
    {NULL, "take-shot", "S", ANYWHERE, "Take a heap shot of a running Mono program", .run = take_shot, .obstacle = takes_no_shots, "shot", 1},
    {"Live", "pause", "Space", ANYWHERE, "Pause or resume the updates", .run = toggle_pause, .hint = "pause", 3, is_live},
    {NULL, "trace", "E", ANYWHERE, "Count and time the selected function's calls exactly, or stop that", .run = toggle_tracing, .obstacle = cannot_trace, "exact calls", 4},
    {NULL, "from-now", "z", COSTS, "Count from now", .run = count_from_now, .obstacle = lacks_times},
    {NULL, "window", "w", COSTS, "Show only the last five seconds", .run = toggle_window, .obstacle = lacks_times},
    {NULL, "rerun", "R", ANYWHERE, "Run the command again, or read the files again", .run = run_again, .obstacle = cannot_rerun, "rerun", 3, has_command},
    {NULL, "better-run", "U", ANYWHERE, "Run the program so as to see what is unseen: CPU time that had no sample, or the stacks that gmon.out lacks. Ask a running Java for its names", .run = start_better_run, .obstacle = lacks_better_run, "see more", 1},
    {NULL, "output", "O", ANYWHERE, "Show the command's output", .run = toggle_output, .obstacle = lacks_output, "output", 4},
    {"Other", "edit", "o", FUNCTIONS, "Open the selection's line in $EDITOR", .run = open_editor, .hint = "edit", 4},
    {NULL, "copy", "y", LISTS, "Copy the selection's whole name to the clipboard", .run = copy_selection, .hint = "copy", 9},
    {NULL, "write", "W", ANYWHERE, "Write a snapshot (.proftui), this view (.txt, .tsv, .json) or an export (.svg, .folded, .pb.gz, .trace.json)", .run = prompt_for_file, .hint = "write", 6},
    {NULL, "repaint", "Ctrl-L", ANYWHERE, "Repaint the screen", .run = repaint},
    {NULL, "help", "? F1", ANYWHERE, "Show the keys", .run = toggle_help, .hint = "help", 0},
    {NULL, "quit", "q F10", ANYWHERE, "Quit", .run = request_quit, .hint = "quit", 0},
    {0},
};
// clang-format on
_Static_assert(COUNT_OF(actions) <= MOST_ACTIONS, "each has a binding, and a flag in the footer");

bool action_applies(const struct app *app, const struct action *action)
{
    const struct view_traits *view = traits_of(app);
    return action->where & (1U << view->rows | (shows_whole_tree(view) ? WHOLE_TREES : 0));
}

bool action_is_everywhere(const struct action *action)
{
    return (action->where & COSTS) == COSTS;
}

const char *action_obstacle(const struct app *app, const struct action *action)
{
    return action->obstacle ? action->obstacle(app) : NULL;
}

static bool is_motion(const struct action *action)
{
    return action && (action->run_with == travel || action->run_with == travel_half_page);
}

static const struct action *action_of(const struct app *app, key_code key, bool applies)
{
    for (const struct action *action = actions; action->name; action++)
        if (is_bound_to(action, key) && action_applies(app, action) == applies)
            return action;
    return NULL;
}

bool key_cancels(const struct app *app, key_code key)
{
    if (app->mode == MODE_PROMPT)
        return key == KEY_CODE_ESCAPE;
    const struct action *action = action_of(app, key, true);
    return action && (action->run == request_quit || action->run == step_out ||
                      action->run == go_back || action->run == undo_scope);
}

bool key_needs_rows(const struct app *app, key_code key)
{
    const struct action *action = action_of(app, key, true);
    if (!action || app->mode != MODE_BROWSE || key_cancels(app, key) ||
        action->run == toggle_help || action->run == toggle_output || action->run == repaint)
        return false;
    if (is_motion(action))
        return !app->answer_is_for_page || action->argument == MOVE_LEFT ||
               action->argument == MOVE_RIGHT;
    /* A view that has shown nothing has no selection to hand on. */
    return (action->run_with != choose_view && action->run_with != cycle_view) ||
           app->answer_is_for_page || !app->answer;
}

/* Ends a mode that the key does not belong to. Returns whether the key has done its work by that.
 */
static bool leave_mode(struct app *app, const struct action *action, key_code key)
{
    const bool belongs =
        is_motion(action) ||
        (action &&
         (action->run == repaint || action->run == toggle_help || action->run == toggle_output ||
          (app->mode == MODE_RANGE && action->run_with == choose_range_edge)));
    if (app->mode == MODE_BROWSE || belongs)
        return false;
    if (app->mode == MODE_RANGE && key == KEY_CODE_ESCAPE)
        undo_scope(app);
    const bool is_sheet = app->mode == MODE_HELP || app->mode == MODE_OUTPUT;
    const bool picks = app->mode == MODE_PICKER && key == KEY_CODE_ENTER;
    app->mode = MODE_BROWSE;
    if (picks)
        pick_run(app);
    return key == KEY_CODE_ENTER || key == KEY_CODE_ESCAPE ||
           (is_sheet && !(action && action->run_with == choose_view));
}

static void run_action(struct app *app, const struct action *action)
{
    if (action_obstacle(app, action))
        warn(app, "%s", action_obstacle(app, action));
    else if (action->run)
        action->run(app);
    else
        action->run_with(app, action->argument);
}

void press_key(struct app *app, key_code key)
{
    text_clear(&app->message);
    settle_on_metric(app);
    if (app->mode == MODE_PROMPT || app->mode == MODE_QUESTION) {
        prompt_key(app, key);
        return;
    }
    const struct action *found = action_of(app, key, true);
    if (leave_mode(app, found, key))
        return;
    if (found)
        run_action(app, found);
    else if (action_of(app, key, false))
        tell(app, "That key does nothing in %s. %s lists the keys.", traits_of(app)->title,
             key_of("help"));
}
