#include "ui/keys.h"

#include <curses.h>
#include <string.h>

#include "ui/actions.h"
#include "ui/pages.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/timeline.h"

#define IN(rows) (1U << ROWS_##rows)
#define WHOLE_TREES (1U << ROW_KIND_COUNT)
#define LABELS (IN(LABELS) | IN(BRANCHES))
#define FUNCTIONS (LABELS | IN(LINES))
#define LISTS (FUNCTIONS | IN(THREADS) | IN(OBJECTS))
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

static bool has_base(const struct app *app)
{
    return app->status.has_base;
}

static bool has_metrics(const struct app *app)
{
    return app->answer && app->answer->metrics.count > 1;
}

static bool has_filter(const struct app *app)
{
    return app->earlier_scopes.count;
}

static bool has_history(const struct app *app)
{
    return app->history.count;
}

// clang-format off
const struct action actions[] = {
    {"Moving", "up", "Up k", ANYWHERE, "Move up", .run_with = travel, MOVE_UP},
    {NULL, "down", "Down j", ANYWHERE, "Move down", .run_with = travel, MOVE_DOWN},
    {NULL, "left", "Left h", ANYWHERE, "Close a tree's row; from Flat, go to the callers; in Source, scroll left", .run_with = travel, MOVE_LEFT},
    {NULL, "right", "Right l", ANYWHERE, "Open a tree's row; from Flat, go to the callees; in Source, scroll right", .run_with = travel, MOVE_RIGHT},
    {NULL, "page-up", "PgUp", ANYWHERE, "Move up by a page", .run_with = travel, MOVE_PAGE_UP},
    {NULL, "page-down", "PgDn", ANYWHERE, "Move down by a page", .run_with = travel, MOVE_PAGE_DOWN},
    {NULL, "first", "g Home", ANYWHERE, "Go to the first row", .run_with = travel, MOVE_FIRST},
    {NULL, "last", "G End", ANYWHERE, "Go to the last row", .run_with = travel, MOVE_LAST},
    {NULL, "open", "Enter", LISTS, "Drill in: to a function's callers, a box, a line's call, a thread or a type's holders", .run = drill_in, .hint = "open", 1},
    {NULL, "back", "Backspace", ANYWHERE, "Go back, with the cursor where it was", .run = go_back, .hint = "back", 1, has_history},
    {NULL, "hot-path", "e", LABELS, "Open the costliest path from the selection", .run = follow_hottest, .hint = "hot path", 4},
    {NULL, "search", "/", LISTS, "Search as you type", .run = open_search, .hint = "search", 3},
    {NULL, "clear-search", "Esc", LISTS, "Clear the search", .run = clear_search},
    {NULL, "next-match", "n", LISTS & ~IN(LINES), "Go to the next match", .run_with = next_match, 1},
    {NULL, "previous-match", "N", LISTS & ~IN(LINES), "Go to the previous match", .run_with = next_match, -1},
    {NULL, "next-hot-line", "n", IN(LINES), "In Source: go to the next match, or else the next hot line", .run_with = jump_to_hot_line, 1, .hint = "next hot", 2},
    {NULL, "previous-hot-line", "N", IN(LINES), "In Source: go to the previous one", .run_with = jump_to_hot_line, -1},
    {"Views", "flat", "1", ANYWHERE, "Flat: functions by their cost", .run_with = choose_view, VIEW_FLAT},
    {NULL, "callers", "2", ANYWHERE, "Callers: who calls the selection", .run_with = choose_view, VIEW_CALLERS},
    {NULL, "callees", "3", ANYWHERE, "Callees: what it calls", .run_with = choose_view, VIEW_CALLEES},
    {NULL, "tree", "4", ANYWHERE, "Tree: all paths from the roots", .run_with = choose_view, VIEW_TREE},
    {NULL, "flame", "5", ANYWHERE, "Flame: the same as boxes", .run_with = choose_view, VIEW_FLAME},
    {NULL, "source", "6", ANYWHERE, "Source: the selection's lines", .run_with = choose_view, VIEW_SOURCE},
    {NULL, "threads", "7", ANYWHERE, "Threads: threads, processes and ranks", .run_with = choose_view, VIEW_THREADS},
    {NULL, "heap", "8", ANYWHERE, "Heap: Mono's heap shots", .run_with = choose_view, VIEW_HEAP},
    {NULL, "info", "9", ANYWHERE, "Info: the notes, and what the file says about itself", .run_with = choose_view, VIEW_INFO},
    {NULL, "next-view", "Tab", ANYWHERE, "Go to the next view", .run_with = cycle_view, 1},
    {NULL, "previous-view", "Shift-Tab", ANYWHERE, "Go to the previous view", .run_with = cycle_view, -1},
    {"Filtering", "focus", "f", FUNCTIONS, "Focus: keep only the samples that pass through the selection", .run_with = narrow_to_selection, RULE_FOCUS, .hint = "focus", 5},
    {NULL, "ignore", "i", FUNCTIONS, "Ignore those samples", .run_with = narrow_to_selection, RULE_IGNORE},
    {NULL, "hide", "x", FUNCTIONS, "Hide the selection, and charge its callers", .run_with = narrow_to_selection, RULE_HIDE},
    {NULL, "range-start", "[", ANYWHERE, "Move the start of the time range, with Left and Right", .run_with = choose_range_edge, RANGE_START},
    {NULL, "range-end", "]", ANYWHERE, "Move its end", .run_with = choose_range_edge, RANGE_END},
    {NULL, "type-range", "T", ANYWHERE, "Type a time range", .run = type_range},
    {NULL, "fold-recursion", "r", ANYWHERE, "Fold recursion", .run_with = toggle_switch, SWITCH(fold_recursion)},
    {NULL, "inline", "I", ANYWHERE, "Show inlined functions as frames", .run_with = toggle_switch, SWITCH(inlines)},
    {NULL, "wrappers", "M", ANYWHERE, "Show Mono's wrappers", .run_with = toggle_switch, SWITCH(wrappers)},
    {NULL, "idle", "Z", ANYWHERE, "Count idle threads too", .run_with = toggle_switch, SWITCH(idle)},
    {NULL, "undo", "u", ANYWHERE, "Undo the last of these", .run = undo_scope, .hint = "undo", 2, has_filter},
    {"Showing", "metric", "m", ANYWHERE, "Measure by the next metric", .run = next_metric, .hint = "metric", 4, has_metrics},
    {NULL, "sort", "s", LISTS & ~IN(LINES), "Sort by the next column", .run = next_sort, .hint = "sort", 6},
    {NULL, "group", "b", IN(LABELS) | IN(THREADS), "Make a row a function, module, file, line or type; in Threads, a thread or process", .run = next_grouping, .hint = "group", 7},
    {NULL, "invert", "v", WHOLE_TREES, "In Tree and Flame: invert, to start from the innermost functions", .run = toggle_inversion, .hint = "invert", 3},
    {NULL, "assembly", "a", IN(LINES), "In Source: show the instructions", .run = toggle_disassembly, .hint = "assembly", 2},
    {NULL, "overall", "a", IN(THREADS), "In Threads: show the cost overall, or in the selected function", .run = toggle_overall, .hint = "all/function", 2},
    {NULL, "previous-shot", "<", IN(OBJECTS), "In Heap: go to the previous shot", .run_with = step_through_shots, -1, .hint = "earlier", 2},
    {NULL, "next-shot", ">", IN(OBJECTS), "In Heap: go to the next shot", .run_with = step_through_shots, 1, .hint = "later", 2},
    {NULL, "growth", "d", IN(OBJECTS), "In Heap: show the growth since the shot before", .run = toggle_heap_growth, .hint = "growth", 2},
    {NULL, "compare", "d", ANYWHERE & ~IN(OBJECTS), "Compare with the previous run, or with --base", .run = toggle_comparison, .hint = "diff", 2, has_base},
    {"Live", "pause", "Space", ANYWHERE, "Pause or resume the updates", .run = toggle_pause, .hint = "pause", 2, is_live},
    {NULL, "from-now", "z", ANYWHERE, "Count from now", .run = count_from_now},
    {NULL, "window", "w", ANYWHERE, "Show only the last five seconds", .run = toggle_window},
    {NULL, "rerun", "R", ANYWHERE, "Run the command again, or read the files again", .run = run_again, .hint = "rerun", 3, has_command},
    {NULL, "output", "O", ANYWHERE, "Show the command's output", .run = toggle_output, .hint = "output", 3, has_command},
    {"Other", "edit", "o", FUNCTIONS, "Open the selection's line in $EDITOR", .run = open_editor, .hint = "edit", 8},
    {NULL, "write", "W", ANYWHERE, "Write this view (.txt, .tsv, .json) or an export (.svg, .folded, .pb.gz)", .run = prompt_for_file, .hint = "write", 9},
    {NULL, "repaint", "Ctrl-L", ANYWHERE, "Repaint the screen", .run = repaint},
    {NULL, "help", "?", ANYWHERE, "Show the keys", .run = toggle_help, .hint = "help", 0},
    {NULL, "quit", "q", ANYWHERE, "Quit", .run = request_quit, .hint = "quit", 0},
    {0},
};
// clang-format on
_Static_assert(COUNT_OF(actions) <= MOST_ACTIONS, "the footer has a flag for each");

bool action_applies(const struct app *app, const struct action *action)
{
    const struct view_traits *view = traits_of(app);
    return action->where & (1U << view->rows | (shows_whole_tree(view) ? WHOLE_TREES : 0));
}

const char *key_of(const char *name)
{
    /* The worker asks too, for its notes, so each thread has its own. */
    static _Thread_local char first_keys[COUNT_OF(actions)][16];
    size_t i = 0;
    while (strcmp(actions[i].name, name) != 0)
        i++;
    return memcpy(first_keys[i], actions[i].keys, strcspn(actions[i].keys, " "));
}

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

static bool is_bound_to(const struct action *action, key_code key)
{
    for (const char *name = action->keys; *name;) {
        const size_t length = strcspn(name, " ");
        if (code_of(name, length) == key)
            return true;
        name += length + (name[length] == ' ');
    }
    return false;
}

/* Ends a mode that the key does not belong to. Returns whether the key has done its work by that.
 */
static bool leave_mode(struct app *app, const struct action *action, key_code key)
{
    const bool belongs =
        action && (action->run_with == travel || action->run == repaint ||
                   (app->mode == MODE_RANGE && action->run_with == choose_range_edge) ||
                   action->run == toggle_help || action->run == toggle_output);
    if (app->mode == MODE_BROWSE || belongs)
        return false;
    if (app->mode == MODE_RANGE && key == KEY_CODE_ESCAPE)
        undo_scope(app);
    const bool is_overlay = app->mode != MODE_RANGE;
    app->mode = MODE_BROWSE;
    return key == KEY_CODE_ENTER || key == KEY_CODE_ESCAPE ||
           (is_overlay && !(action && action->run_with == choose_view));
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
    const struct action *found = NULL, *elsewhere = NULL;
    for (const struct action *action = actions; action->name; action++)
        if (is_bound_to(action, key))
            *(action_applies(app, action) ? &found : &elsewhere) = action;
    if (leave_mode(app, found, key))
        return;
    if (found && found->run)
        found->run(app);
    else if (found)
        found->run_with(app, found->argument);
    else if (elsewhere && key != KEY_CODE_ESCAPE)
        tell(app, "That key does nothing in %s. %s lists the keys.", traits_of(app)->title,
             key_of("help"));
}
