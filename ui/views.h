/* views.h - how a view is drawn and moved in. A new view is one of these and a row in views.c. */
#ifndef PROFTUI_UI_VIEWS_H
#define PROFTUI_UI_VIEWS_H

#include "ui/app.h"

enum motion {
    MOVE_UP,
    MOVE_DOWN,
    MOVE_LEFT,
    MOVE_RIGHT,
    MOVE_PAGE_UP,
    MOVE_PAGE_DOWN,
    MOVE_FIRST,
    MOVE_LAST
};

struct view_kind {
    bool search_narrows; /* else it jumps */
    bool draws_without_rows;
    /* For the help: what Enter, Left and Right do here. NULL for nothing. */
    const char *on_enter, *on_left, *on_right;

    /* Called only when the page has an answer that is no refusal. */
    void (*draw)(struct app *app, struct area area);
    void (*travel)(struct app *app, enum motion motion);

    /* The rest may be NULL. */
    void (*adjust)(const struct app *app, struct request *request);
    /* Leaves out rows that are far from the screen. */
    void (*limit_rows)(const struct app *app, struct request *request);
    /* The page's latest request has been answered. */
    void (*answered)(struct app *app);
    /* Takes up what should outlast a visit to another view. */
    void (*resume)(struct page *page, const struct page *last);
    /* Enter, with a row selected. */
    void (*drill)(struct app *app, const struct row *row);
    /* A click in the rows' area; by default it selects a row, and drills into a selected one. */
    void (*click)(struct app *app, int x, int y);
    /* A step of the mouse's wheel at that column: 1 is up. By default it moves. */
    void (*wheel)(struct app *app, int x, int direction);
    /* Where the cursor rests until it is moved; by default on the first row. */
    size_t (*resting_row)(const struct answer *answer);
    /* The line above the rows. */
    void (*context)(const struct app *app, struct text *line);
    /* The footer's left and right, for the selected row; by default its whole name and place. */
    void (*describe)(const struct app *app, const struct row *row, struct text *left,
                     struct text *right);
};

extern const struct view_kind flat_view, neighbours_view, tree_view, flame_view, source_view,
    threads_view, slowest_view, timeline_view, heap_view, info_view;

const struct view_kind *view_kind(enum view view);
const struct view_kind *view_of(const struct app *app);
/* So that the tabs fit 80 columns, Timeline shares Flame's tab and key, and Slowest shares Heap's.
 */
const char *key_of_tab(const struct app *app, enum view view);
enum view view_for_key(const struct app *app, enum view tab);
bool has_tab(const struct app *app, enum view view);

/* Says so in the area, and returns true, if the profile knows of no callers. */
bool explain_missing_callers(const struct app *app, struct area area);

/* Keys of particular views. */
void open_hottest_path(struct app *app);
void jump_to_hot_line(struct app *app, int direction);
void step_through_shots(struct app *app, int direction);
void toggle_heap_growth(struct app *app);
void choose_base_shot(struct app *app);
void walk_to_root(struct app *app);
void show_allocating_stacks(struct app *app);
void narrow_to_slow_moments(struct app *app);
void zoom_timeline(struct app *app, int direction);
void pan_timeline(struct app *app, int direction);
void take_shot(struct app *app);

#endif
