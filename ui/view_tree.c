/* Callers, Callees and Tree: call trees whose rows open and close. */
#include "report/phrases.h"
#include "ui/list.h"
#include "ui/pages.h"

enum { INDENT = 2, LEAST_NAME_WIDTH = 24 };

/* Deep rows would leave no room for names, so the tree slides left as the cursor goes down it. */
static uint32_t hidden_levels(const struct app *app, int room)
{
    const uint32_t fitting = (uint32_t)MAXIMUM((room - LEAST_NAME_WIDTH) / INDENT, 2);
    const uint32_t depth = selected_row(app)->depth + 1, stride = fitting / 2;
    return depth > fitting ? (depth - fitting + stride - 1) / stride * stride : 0;
}

static void paint(const struct app *app, struct pen *pen, const struct row *row, enum style style)
{
    const enum style aside = style == STYLE_SELECTED ? style : STYLE_FAINT;
    const uint32_t hidden = hidden_levels(app, pen_room(pen));
    const int most = MAXIMUM(pen_room(pen) - LEAST_NAME_WIDTH / 2, 0);
    if (row->depth < hidden)
        pen_format(pen, aside, "depth %u ", row->depth + 1);
    else
        pen_skip(pen, MINIMUM((int)(row->depth - hidden) * INDENT, most));
    pen_write(pen, aside,
              row->flags & ROW_OPEN           ? glyphs->open
              : row->flags & ROW_HAS_CHILDREN ? glyphs->closed
                                              : " ");
    pen_skip(pen, 1);
    paint_name(app, pen, row, style);
}

static void draw(struct app *app, struct area area)
{
    if (!explain_missing_callers(app, area))
        list_draw(app, area,
                  app->page.tree.inverted ? "Function, then its callers"
                                          : phrase_row_kind(app->answer),
                  paint);
}

static void set_open(struct app *app, const struct row *row, bool open)
{
    /* A search holds rows open, and would undo this. */
    list_keep_open_rows(app);
    app->page.search = open ? app->page.search : NULL;
    page_set_open(&app->page, row->path, open);
    app->page.selected = row->path;
    app->must_ask = true;
}

static bool can_close(const struct app *app, const struct row *row)
{
    return row->flags & ROW_OPEN && (row->depth || shows_whole_tree(traits_of(app)));
}

static void move(struct app *app, enum motion motion)
{
    const struct row *row = selected_row(app);
    if (!row || (motion != MOVE_LEFT && motion != MOVE_RIGHT)) {
        list_move(app, motion);
    } else if (motion == MOVE_RIGHT && row->flags & ROW_OPEN) {
        list_move(app, MOVE_DOWN);
    } else if (motion == MOVE_RIGHT ? row->flags & ROW_HAS_CHILDREN : can_close(app, row)) {
        set_open(app, row, motion == MOVE_RIGHT);
    } else if (motion == MOVE_LEFT && row->depth) {
        size_t parent = app->page.cursor;
        while (parent && app->answer->rows.items[parent].depth >= row->depth)
            parent--;
        list_select(app, parent);
    }
}

static void click(struct app *app, int x, int y)
{
    (void)x;
    list_select(app, app->page.top + (size_t)(y - app->rows_area.y));
    const struct row *row = selected_row(app);
    if (row && (row->flags & ROW_OPEN ? can_close(app, row) : row->flags & ROW_HAS_CHILDREN))
        set_open(app, row, !(row->flags & ROW_OPEN));
}

void open_hottest_path(struct app *app)
{
    const struct row *row = selected_row(app);
    if (!row)
        return;
    if (traits_of(app)->rows == ROWS_LABELS) {
        /* A function that spends its time itself has no path below it, only one above. */
        const bool is_leaf = known_or_zero(row->cost.self) * 2 >= known_or_zero(row->cost.total);
        const struct function_ref function = selected_function(app);
        if (app->page.by == BY_FUNCTION)
            drill_to(app, is_leaf ? VIEW_CALLERS : VIEW_CALLEES, function)->hottest_below =
                TREE_TOP;
        else
            tell(app, "Only a function has a path. %s opens the functions of this row.",
                 key_of("open"));
        return;
    }
    app->page.hottest_below = row->path;
    app->must_ask = true;
}

static void drill(struct app *app, const struct row *row)
{
    const bool has_subject = traits_of(app)->subject != NO_SUBJECT;
    if (has_subject && !row->depth)
        drill_to(app, VIEW_SOURCE, selected_function(app))->crumb = "source";
    else
        drill_to(app,
                 has_subject               ? app->page.view
                 : app->page.tree.inverted ? VIEW_CALLERS
                                           : VIEW_CALLEES,
                 selected_function(app));
}

static void resume(struct page *page, const struct page *last)
{
    const uint64_t seek = page->seek;
    *page = page_copy(last);
    page->seek = seek;
    page->search = NULL;
}

const struct view_kind neighbours_view = {
    .on_enter = "Start from the selection; on the first row, show its source",
    .on_left = "Close the row, or go to its parent",
    .on_right = "Open the row",
    .draw = draw,
    .travel = move,
    .drill = drill,
    .click = click};
const struct view_kind tree_view = {.on_enter = "Start from the selection",
                                    .on_left = "Close the row, or go to its parent",
                                    .on_right = "Open the row",
                                    .resume = resume,
                                    .draw = draw,
                                    .travel = move,
                                    .drill = drill,
                                    .click = click};
