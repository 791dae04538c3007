#include "ui/keys.h"

#include <curses.h>
#include <string.h>

#include "ui/actions.h"
#include "ui/editor.h"

#include "ui/pages.h"
#include "ui/prompt.h"
#include "ui/scope.h"
#include "ui/timeline.h"
#include "ui/writing.h"

#define IN(view) (1U << VIEW_##view)
#define TREES (IN(CALLERS) | IN(CALLEES) | IN(TREE))
#define FUNCTIONS (IN(FLAT) | TREES | IN(FLAME) | IN(SOURCE))
#define LISTS (FUNCTIONS | IN(THREADS) | IN(HEAP))
#define ANYWHERE (LISTS | IN(INFO))

#define ACT(function) function, NULL
#define PICK(function) NULL, function

// clang-format off
const struct binding bindings[] = {
    {"Moving", "Up Down k j", PICK(step_vertically), ANYWHERE, "Move up or down", NULL, 0, 0},
    {NULL, "Left Right h l", PICK(step_sideways), ANYWHERE, "Close or open a tree's row; from Flat, go to the callers or callees", NULL, 0, 0},
    {NULL, "PgUp PgDn", PICK(turn_page), ANYWHERE, "Move by a page", NULL, 0, 0},
    {NULL, "g G Home End", PICK(go_to_end), ANYWHERE, "Go to the first or last row", NULL, 0, 0},
    {NULL, "1 2 3 4 5 6 7 8 9", PICK(choose_view), ANYWHERE, "Flat, Callers, Callees, Tree, Flame, Source, Threads, Heap, Info; the selected function comes along", NULL, 0, 0},
    {NULL, "Tab Shift-Tab", PICK(cycle_view), ANYWHERE, "Go to the next or previous view", NULL, 0, 0},
    {NULL, "Enter", ACT(drill_in), LISTS, "Drill in: to a function's callers, a box, a line's call, a thread or a type's holders", "open", 0, 1},
    {NULL, "Backspace", ACT(go_back), ANYWHERE, "Go back, with the cursor where it was", "back", NEEDS_HISTORY, 1},
    {NULL, "e", ACT(follow_hottest), FUNCTIONS & ~IN(SOURCE), "Open the costliest path from the selection", "hot path", 0, 4},
    {NULL, "/ Esc", PICK(search_or_clear), LISTS, "Search as you type, or clear the search", "search", 0, 3},
    {NULL, "n N", PICK(next_match), LISTS & ~IN(SOURCE), "Go to the next or previous match", NULL, 0, 0},
    {NULL, "n N", PICK(next_match), IN(SOURCE), "In Source, with no search: go to the next or previous hot line", "next hot", 0, 2},

    {"Filtering", "f", ACT(focus_on_selection), FUNCTIONS, "Focus: keep only the samples that pass through the selection", "focus", 0, 5},
    {NULL, "i x", PICK(ignore_or_hide), FUNCTIONS, "Ignore those samples, or hide the selection and charge its callers", NULL, 0, 0},
    {NULL, "[ ]", PICK(choose_range), ANYWHERE, "Move the start or the end of the time range, with Left and Right", NULL, 0, 0},
    {NULL, "T", ACT(type_range), ANYWHERE, "Type a time range", NULL, 0, 0},
    {NULL, "r I", PICK(toggle_reshaping), ANYWHERE, "Fold recursion, or show inlined functions as frames", NULL, 0, 0},
    {NULL, "M Z", PICK(toggle_runtime_frames), ANYWHERE, "Show Mono's wrappers, or the samples of sleeping threads", NULL, 0, 0},
    {NULL, "u", ACT(undo_scope), ANYWHERE, "Undo the last of these", "undo", NEEDS_FILTER, 2},

    {"Showing", "m", ACT(next_metric), ANYWHERE, "Measure by the next metric", "metric", NEEDS_METRICS, 4},
    {NULL, "s", ACT(next_sort), LISTS & ~IN(SOURCE), "Sort by the next column", "sort", 0, 6},
    {NULL, "b", ACT(next_grouping), IN(FLAT) | IN(THREADS), "Make a row a function, module, file, line or type; in Threads, a thread or process", "group", 0, 7},
    {NULL, "v", ACT(toggle_inversion), IN(TREE) | IN(FLAME), "In Tree and Flame: invert, to start from the innermost functions", "invert", 0, 3},
    {NULL, "a", ACT(toggle_disassembly), IN(SOURCE), "In Source: show the instructions", "assembly", 0, 2},
    {NULL, "a", ACT(toggle_overall), IN(THREADS), "In Threads: show the cost overall, or in the selected function", "all/function", 0, 2},
    {NULL, "< >", PICK(change_shot), IN(HEAP), "In Heap: go to the previous or next shot", "shot", 0, 2},
    {NULL, "d", ACT(toggle_comparison), ANYWHERE & ~IN(HEAP), "Compare with the previous run, or with --base", "diff", NEEDS_BASE, 2},
    {NULL, "d", ACT(toggle_comparison), IN(HEAP), "In Heap: show the growth since the shot before", "growth", 0, 2},

    {"Live", "Space", ACT(toggle_pause), ANYWHERE, "Pause or resume the updates", "pause", NEEDS_LIVE, 2},
    {NULL, "z w", PICK(show_recent), ANYWHERE, "Count from now, or show only the last five seconds", NULL, 0, 0},
    {NULL, "R", ACT(run_again), ANYWHERE, "Run the command again, or read the files again", "rerun", NEEDS_COMMAND, 3},
    {NULL, "O", ACT(toggle_output), ANYWHERE, "Show the command's output", "output", NEEDS_COMMAND, 3},

    {"Other", "o", ACT(open_editor), FUNCTIONS, "Open the selection's line in $EDITOR", "edit", 0, 8},
    {NULL, "W", ACT(prompt_for_file), ANYWHERE, "Write this view (.txt, .tsv, .json) or an export (.svg, .folded, .pb.gz)", "write", 0, 9},
    {NULL, "Ctrl-L", ACT(repaint), ANYWHERE, "Repaint the screen", NULL, 0, 0},
    {NULL, "?", ACT(toggle_help), ANYWHERE, "Show the keys", "help", 0, 0},
    {NULL, "q", ACT(request_quit), ANYWHERE, "Quit", "quit", 0, 0},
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
    return binding->pick == step_vertically || binding->pick == step_sideways ||
           binding->pick == turn_page || binding->pick == go_to_end;
}

/* Ends a mode that the key does not belong to. Returns whether the key has done its work by that.
 */
static bool leave_mode(struct app *app, const struct binding *binding, key_code key)
{
    const bool belongs = binding && (is_motion(binding) || binding->act == repaint ||
                                     (app->mode == MODE_RANGE && binding->pick == choose_range) ||
                                     binding->act == toggle_help || binding->act == toggle_output);
    if (app->mode == MODE_BROWSE || belongs)
        return false;
    if (app->mode == MODE_RANGE && key == KEY_CODE_ESCAPE)
        undo_scope(app);
    const bool is_overlay = app->mode != MODE_RANGE;
    app->mode = MODE_BROWSE;
    return key == KEY_CODE_ENTER || key == KEY_CODE_ESCAPE ||
           (is_overlay && !(binding && binding->pick == choose_view));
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
    if (found && found->act)
        found->act(app);
    else if (found)
        found->pick(app, place_in(found, key));
    else if (elsewhere && key != KEY_CODE_ESCAPE)
        tell(app, "That key does nothing in %s. ? lists the keys.", view_title(app->page.view));
}
