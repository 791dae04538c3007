/* Heap: a shot's types, and from any of them the holders down to the roots. */
#include "report/phrases.h"
#include "ui/list.h"
#include "ui/pages.h"

static void draw(struct app *app, struct area area)
{
    list_draw(app, area, app->page.heap.holder_count ? "Held by" : "Type", paint_name);
}

static void show_holders(struct app *app, const struct row *row)
{
    if (!(row->flags & ROW_HAS_CHILDREN) || app->page.heap.holder_count == LONGEST_TRAIL) {
        tell(app, app->page.heap.holder_count ? "That is a root: nothing else holds it."
                                              : "Only the latest shots keep their references.");
        return;
    }
    struct page *page = drill_within(app, row->name);
    page->heap.holders[page->heap.holder_count++] = page->crumb;
    page->selected = page->cursor = page->top = 0;
    page->search = NULL;
}

static void move(struct app *app, enum motion motion)
{
    if (motion == MOVE_RIGHT && selected_row(app))
        show_holders(app, selected_row(app));
    else if (motion == MOVE_LEFT && app->page.heap.holder_count)
        go_back(app);
    else
        list_move(app, motion);
}

void step_through_shots(struct app *app, int direction)
{
    if (!app->answer_is_for_page || !app->answer->shots[CURRENT].number)
        return;
    const size_t count = app->answer->shot_count, now = app->answer->shots[CURRENT].number;
    const size_t shot = direction > 0 ? MINIMUM(now + 1, count) : MAXIMUM(now - 1, 1);
    /* On the last one the view follows new shots. */
    app->page.heap.shot = shot == count ? 0 : shot;
    app->must_ask = true;
}

void toggle_heap_growth(struct app *app)
{
    if (!app->answer_is_for_page || app->answer->shot_count < 2) {
        warn(app, "Growth needs two shots. Record more with heapshot=1gc or heapshot=ondemand.");
        return;
    }
    app->page.heap.base_shot =
        app->page.heap.base_shot ? 0 : MAXIMUM(app->answer->shots[CURRENT].number - 1, 1);
    app->page.selected = 0;
    app->must_ask = true;
}

static void context(const struct app *app, struct text *line)
{
    if (app->answer->shots[CURRENT].number)
        phrase_shot(line, app->answer);
}

const struct view_kind heap_view = {.search_narrows = true,

                                    .draw = draw,
                                    .travel = move,
                                    .drill = show_holders,
                                    .context = context};
