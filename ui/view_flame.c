/* Flame: the call tree as boxes as wide as their cost, with the outermost at the top. */
#include <string.h>

#include "report/phrases.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/shorten.h"

enum { NARROWEST_SOUGHT = 8 };

struct flame_box {
    int x, width; /* no width: too narrow to show */
};

/* One box for each row. The caller frees them. */
static struct flame_box *lay_out(const struct app *app, int width)
{
    const struct answer *answer = app->answer;
    const size_t zoomed = app->page.tree.zoom_depth;
    const uint64_t whole = zoomed && zoomed <= answer->rows.count
                               ? answer->rows.items[zoomed - 1].cost.total
                               : answer->metric.total;
    const double scale = width / (double)MAXIMUM(whole, 1);
    struct flame_box *boxes = allocate_zeroed(answer->rows.count, sizeof *boxes);
    double *next_x = allocate_zeroed(answer->rows.count + 1, sizeof *next_x);
    for (size_t i = 0; i < answer->rows.count; i++) {
        const struct row *row = &answer->rows.items[i];
        const double start = next_x[row->depth];
        const double end =
            MINIMUM(row->depth < zoomed ? width : start + (double)row->cost.total * scale, width);
        boxes[i].x = (int)(start + 0.5);
        boxes[i].width = (int)(end + 0.5) - boxes[i].x;
        next_x[row->depth + 1] = start;
        next_x[row->depth] = end;
    }
    free(next_x);
    return boxes;
}

static enum style style_of(const struct answer *answer, const struct row *row)
{
    const uint64_t before = known_or_zero(row->base.total), after = row->cost.total;
    if (row->flags & ROW_MATCHES)
        return STYLE_BOX_MATCH;
    if (!answer->compared)
        return style_of_box(row->name);
    if (change_is_noise(answer, before, after))
        return STYLE_BOX_QUIET;
    const bool much = size_of_change(before, after) > MAXIMUM(before, after) / 3;
    if (after > before)
        return much ? STYLE_BOX_MUCH_WORSE : STYLE_BOX_WORSE;
    return much ? STYLE_BOX_MUCH_BETTER : STYLE_BOX_BETTER;
}

static void draw_box(const struct answer *answer, struct pen pen, const struct row *row,
                     bool selected)
{
    const enum style style = selected ? STYLE_BOX_SELECTED : style_of(answer, row);
    pen_repeat(&(struct pen){pen.x, pen.y, pen.end}, style, " ", pen_room(&pen));
    pen_write(&pen, style, selected ? glyphs->cursor : glyphs->box_edge);
    const struct figure figure =
        answer->compared
            ? phrase_cost_change(answer, row->base.total, row->cost.total, row->cost.estimated)
            : phrase_share(row->cost.total, answer->metric.total, row->cost.estimated);
    const int figure_width = (int)strlen(figure.text) + 2;
    if (!row->name[text_fitting(row->name, pen_room(&pen) - figure_width)] ||
        pen_room(&pen) > figure_width + (answer->compared ? 10 : 40)) {
        pen.end--;
        pen_write_last(&pen, style, figure.text);
        pen.end--;
    }
    struct text name = {0};
    shorten_name(&name, row->name, pen_room(&pen));
    if (pen_room(&pen) > 1)
        pen_write(&pen, style, text_string(&name));
    text_free(&name);
}

static void draw(struct app *app, struct area area)
{
    if (explain_missing_callers(app, area))
        return;
    const struct answer *answer = app->answer;
    struct page *page = &app->page;
    app->rows_area = area;
    const size_t depth = selected_row(app)->depth, height = (size_t)MAXIMUM(area.height, 1);
    const size_t below = MINIMUM(3, height - 1);
    struct flame_box *boxes = lay_out(app, area.width);
    /* A sliver that came along from another view is not worth losing the overview for. */
    if (page->has_moved || page->search || boxes[page->cursor].width >= NARROWEST_SOUGHT)
        page->top = MINIMUM(MAXIMUM(page->top + height, depth + below + 1) - height,
                            depth - (depth && height > 4));
    for (size_t i = 0; i < answer->rows.count; i++) {
        const struct row *row = &answer->rows.items[i];
        const struct area place = {area.x + boxes[i].x, area.y, boxes[i].width, area.height};
        if (i != page->cursor && boxes[i].width > 0)
            draw_box(answer, pen_in(place, (int)row->depth - (int)page->top), row, false);
    }
    /* The selection shows even when it is narrower than a cell. */
    const struct flame_box box = boxes[page->cursor];
    const struct area place = {area.x + MINIMUM(box.x, area.width - 1), area.y,
                               MAXIMUM(box.width, 1), area.height};
    draw_box(answer, pen_in(place, (int)depth - (int)page->top), selected_row(app), true);
    free(boxes);
}

static void adjust(const struct app *app, struct request *request)
{
    (void)app;
    const double narrowest = 0.002;
    request->tree.all_open = true;
    request->tree.least_share = narrowest;
    request->tree.reveal = request->tree.open_hottest_below = 0;
}

static size_t parent_of(const struct answer *answer, size_t index)
{
    for (size_t i = index; i--;)
        if (answer->rows.items[i].depth < answer->rows.items[index].depth)
            return i;
    return index;
}

static size_t widest_child_of(const struct answer *answer, size_t index)
{
    const struct row *rows = answer->rows.items;
    size_t widest = index;
    for (size_t i = index + 1; i < answer->rows.count && rows[i].depth > rows[index].depth; i++)
        if (rows[i].depth == rows[index].depth + 1 &&
            (widest == index || rows[i].cost.total > rows[widest].cost.total))
            widest = i;
    return widest;
}

static size_t beside(const struct app *app, size_t index, bool to_the_right)
{
    const struct answer *answer = app->answer;
    struct flame_box *boxes = lay_out(app, app->rows_area.width);
    size_t found = index;
    for (size_t i = index; found == index && (to_the_right ? ++i < answer->rows.count : i-- > 0);)
        if (answer->rows.items[i].depth == answer->rows.items[index].depth && boxes[i].width > 0)
            found = i;
    free(boxes);
    return found;
}

static void move(struct app *app, enum motion motion)
{
    const struct answer *answer = rows_on_show(app);
    if (!answer)
        return;
    app->page.has_moved = true;
    size_t index = app->page.cursor;
    const bool up = motion == MOVE_UP || motion == MOVE_PAGE_UP || motion == MOVE_FIRST;
    if (motion == MOVE_LEFT || motion == MOVE_RIGHT) {
        list_select(app, beside(app, index, motion == MOVE_RIGHT));
        return;
    }
    size_t steps = motion == MOVE_UP || motion == MOVE_DOWN ? 1
                   : motion == MOVE_PAGE_UP || motion == MOVE_PAGE_DOWN
                       ? (size_t)app->rows_area.height
                       : SIZE_MAX;
    for (size_t next;
         steps-- && (next = (up ? parent_of : widest_child_of)(answer, index)) != index;)
        index = next;
    list_select(app, index);
}

static void zoom(struct app *app, const struct row *row)
{
    const struct answer *answer = app->answer;
    if (row->depth + 1 == app->page.tree.zoom_depth)
        return;
    if (row->depth >= LONGEST_TRAIL) {
        warn(app, "That is too deep to zoom into. Focus on it with %s, or fold recursion with %s.",
             key_of("focus"), key_of("fold-recursion"));
        return;
    }
    size_t index = app->page.cursor;
    struct page *page = drill_within(app, row->name);
    page->selected = row->path;
    page->tree.zoom_depth = row->depth + 1;
    for (size_t level = page->tree.zoom_depth; level--; index = parent_of(answer, index))
        page->tree.zoom[level] = answer->rows.items[index].identity;
}

static void click(struct app *app, int x, int y)
{
    const struct answer *answer = rows_on_show(app);
    if (!answer)
        return;
    struct flame_box *boxes = lay_out(app, app->rows_area.width);
    size_t index = 0;
    while (index < answer->rows.count &&
           !area_holds((struct area){boxes[index].x, (int)answer->rows.items[index].depth,
                                     boxes[index].width, 1},
                       x - app->rows_area.x, y - app->rows_area.y + (int)app->page.top))
        index++;
    free(boxes);
    if (index == app->page.cursor)
        zoom(app, selected_row(app));
    else if (index < answer->rows.count)
        list_select(app, index);
}

static void context(const struct app *app, struct text *line)
{
    if (!app->answer->has_stacks)
        text_add(line, "~ An estimate from arcs, not recorded stacks. ");
    if (app->page.tree.inverted)
        text_add(line, "Inverted: callers lie below.");
}

static void describe(const struct app *app, const struct row *row, struct text *left,
                     struct text *right)
{
    const struct answer *answer = app->answer;
    const struct cost *cost = &row->cost;
    text_add(left, row->name);
    if (answer->compared)
        text_format(right, "%s %s ",
                    phrase_amount(row->base.total, answer->metric.unit, cost->estimated).text,
                    glyphs->arrow);
    text_format(
        right, "%s  %s", phrase_amount(cost->total, answer->metric.unit, cost->estimated).text,
        answer->compared ? phrase_ratio(row->base.total, cost->total).text
                         : phrase_share(cost->total, answer->metric.total, cost->estimated).text);
}

const struct view_kind flame_view = {.on_enter = "Zoom into the box",
                                     .on_left = "Go to the box on the left",
                                     .on_right = "Go to the box on the right",
                                     .draw = draw,
                                     .travel = move,
                                     .adjust = adjust,
                                     .drill = zoom,
                                     .click = click,
                                     .context = context,
                                     .describe = describe};
