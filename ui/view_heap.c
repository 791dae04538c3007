/* Heap: a shot's types, and from any of them the holders down to the roots. */
#include <string.h>

#include "report/phrases.h"
#include "ui/list.h"
#include "ui/obstacles.h"
#include "ui/pages.h"
#include "ui/scope.h"

enum { CHART_HEIGHT = 2, EIGHTHS = 8, WIDEST_BAR = 4, LEAST_HEIGHT_FOR_CHART = 12 };

/* The query chooses the shots until the user does, who starts from its choice. */
static struct heap_options *hold_shots(struct app *app)
{
    struct heap_options *heap = &app->page.heap;
    if (heap->picks_growth) {
        heap->shot = app->answer->heap.shots[CURRENT].number;
        heap->base_shot = app->answer->heap.shots[BASE].number;
        heap->picks_growth = false;
    }
    app->must_ask = true;
    return heap;
}

static void show_shot(struct app *app, uint64_t number)
{
    /* On the last one the view follows new shots. */
    hold_shots(app)->shot = number == app->answer->shot_count ? 0 : number;
}

static void draw_bar(struct area place, double part, enum style style, const char *mark)
{
    const int eighths = MAXIMUM((int)(part * CHART_HEIGHT * EIGHTHS + 0.5), 1);
    for (int line = 0; line < CHART_HEIGHT; line++) {
        struct pen pen = pen_in(place, CHART_HEIGHT - 1 - line);
        pen_repeat(&pen, style,
                   glyphs->heights[MINIMUM(MAXIMUM(eighths - line * EIGHTHS, 0), EIGHTHS)],
                   MAXIMUM(place.width - 1, 1));
    }
    struct pen pen = pen_in(place, CHART_HEIGHT);
    pen_write(&pen, style, mark);
}

/* A bar for each shot, or for every few where there are too many. */
static void draw_chart(struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    const struct shot_summary *shots = answer->heap.all_shots;
    uint64_t largest = 1;
    for (size_t i = 0; i < answer->shot_count; i++)
        largest = MAXIMUM(largest, shots[i].bytes);
    const struct area scale = take_right(&area, 11);
    const size_t room = (size_t)MAXIMUM(area.width - 2, 1),
                 together = (answer->shot_count + room - 1) / room;
    const int width = (int)MINIMUM(MAXIMUM(room / answer->shot_count, 1), WIDEST_BAR);
    int x = area.x + 1;
    for (size_t first = 0; first < answer->shot_count; first += together, x += width) {
        const bool is_shown = answer->heap.shots[CURRENT].number - 1 - first < together,
                   is_base = answer->heap.shots[BASE].number - 1 - first < together;
        const struct shot_summary *shot = is_shown  ? &answer->heap.shots[CURRENT]
                                          : is_base ? &answer->heap.shots[BASE]
                                                    : &shots[first];
        const struct area place = {x, area.y, width, area.height};
        draw_bar(place, (double)shot->bytes / (double)largest,
                 is_shown  ? STYLE_WARM
                 : is_base ? STYLE_KEY
                           : STYLE_FAINT,
                 is_shown  ? glyphs->up
                 : is_base ? "B"
                           : "");
        add_button(app, place, show_shot, shot->number);
    }
    struct pen pen = {x + 1, area.y, scale.x + scale.width};
    pen_write(&pen, STYLE_FAINT, figure_bytes(largest).text);
}

static void draw(struct app *app, struct area area)
{
    if (app->answer->shot_count > 1 && area.height >= LEAST_HEIGHT_FOR_CHART)
        draw_chart(app, take_top(&area, CHART_HEIGHT + 1));
    list_draw(app, area, app->page.heap.holder_count ? "Held by" : "Type", paint_name);
}

static bool has_holders(const struct app *app, const struct row *row)
{
    return row->flags & ROW_HAS_CHILDREN && app->page.heap.holder_count < LONGEST_TRAIL;
}

static void show_holders(struct app *app, const struct row *row)
{
    if (!has_holders(app, row)) {
        tell(app, app->page.heap.holder_count ? "That is a root: nothing else holds it."
                                              : "Only the latest shots keep their references.");
        return;
    }
    struct page *page = drill_within(app, row->name);
    page->heap.holders[page->heap.holder_count++] = page->crumb;
    page->selected = page->cursor = page->top = 0;
    page->search = NULL;
}

static bool is_on_trail(const struct heap_options *heap, const char *name)
{
    for (size_t i = 0; i < heap->holder_count; i++)
        if (strcmp(heap->holders[i], name) == 0)
            return true;
    return false;
}

/* One step with each answer: to the first holder that has not been passed, since lists hold
 * themselves. */
static void answered(struct app *app)
{
    const bool seeks_root = app->page.seeks_root;
    app->page.seeks_root = false;
    for (size_t i = 0; seeks_root && i < app->answer->rows.count; i++) {
        const struct row *row = &app->answer->rows.items[i];
        if (is_on_trail(&app->page.heap, row->name))
            continue;
        list_select(app, i);
        if (has_holders(app, row))
            walk_to_root(app);
        return;
    }
}

void walk_to_root(struct app *app)
{
    const struct row *row = selected_row(app);
    const bool goes_on = row && has_holders(app, row);
    if (row)
        show_holders(app, row);
    app->page.seeks_root = goes_on;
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
    const size_t now = app->answer->heap.shots[CURRENT].number;
    show_shot(app, direction > 0 ? MINIMUM(now + 1, app->answer->shot_count) : MAXIMUM(now, 2) - 1);
}

void toggle_heap_growth(struct app *app)
{
    struct heap_options *heap = hold_shots(app);
    heap->base_shot = heap->base_shot ? 0 : MAXIMUM(app->answer->heap.shots[CURRENT].number, 2) - 1;
    app->page.selected = 0;
}

void choose_base_shot(struct app *app)
{
    hold_shots(app)->base_shot = app->answer->heap.shots[CURRENT].number;
    tell(app, "Shot %zu is the base. %s and %s show the growth from it.", app->page.heap.base_shot,
         key_of("previous-shot"), key_of("next-shot"));
}

void show_allocating_stacks(struct app *app)
{
    const struct row *row = selected_row(app);
    if (!row)
        return;
    const char *type =
        keep(app, app->page.heap.holder_count ? app->answer->subject.name : row->name);
    struct scope *scope = change_scope(app);
    scope->metric = keep(app, survivors_metric(app)->name);
    scope->type = type;
    scope->shot = app->answer->heap.shots[CURRENT].number;
    struct page *page = drill_to(app, VIEW_FLAT, (struct function_ref){0});
    page->crumb = type;
    page->narrowed_at = app->earlier_scopes.count;
}

void take_shot(struct app *app)
{
    worker_take_shot(app->worker);
    switch_view(app, VIEW_HEAP);
    app->page.heap.picks_growth = false;
    app->page.heap.shot = 0;
    app->page.heap.base_shot = app->page.heap.base_shot || !app->answer ? app->page.heap.base_shot
                                                                        : app->answer->shot_count;
    app->must_ask = true;
    tell(app, "Asked Mono for a shot.");
}

static void resume(struct page *page, const struct page *last)
{
    page->heap = (struct heap_options){.shot = last->heap.shot,
                                       .base_shot = last->heap.base_shot,
                                       .picks_growth = last->heap.picks_growth};
}

static void context(const struct app *app, struct text *line)
{
    if (app->answer->heap.shots[CURRENT].number)
        phrase_shot(line, app->answer);
}

const struct view_kind heap_view = {.search_narrows = true,
                                    .on_enter = "Show what holds the selection",
                                    .on_left = "Go back from the holders",
                                    .on_right = "Show what holds the selection",
                                    .draw = draw,
                                    .travel = move,
                                    .answered = answered,
                                    .resume = resume,
                                    .drill = show_holders,
                                    .context = context};
