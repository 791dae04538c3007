/* Where the cursor is, and how it moves. */
#include "report/columns.h"
#include "report/phrases.h"
#include "ui/better_run.h"
#include "ui/list.h"
#include "ui/pages.h"

#define NO_ROW SIZE_MAX

void list_select(struct app *app, size_t index)
{
    const struct answer *answer = rows_on_show(app);
    if (!answer)
        return;
    app->page.cursor = MINIMUM(index, answer->rows.count - 1);
    app->page.selected = answer->rows.items[app->page.cursor].path;
}

void list_move(struct app *app, enum motion motion)
{
    const size_t cursor = app->page.cursor, page = (size_t)MAXIMUM(app->rows_area.height - 1, 1);
    if (motion == MOVE_UP || motion == MOVE_PAGE_UP)
        list_select(app, cursor - MINIMUM(cursor, motion == MOVE_UP ? 1 : page));
    else if (motion == MOVE_DOWN || motion == MOVE_PAGE_DOWN)
        list_select(app, cursor + (motion == MOVE_DOWN ? 1 : page));
    else if (motion == MOVE_FIRST || motion == MOVE_LAST)
        list_select(app, motion == MOVE_FIRST ? 0 : NO_ROW);
}

void list_click(struct app *app, int x, int y)
{
    (void)x;
    const struct answer *answer = rows_on_show(app);
    const size_t index = app->page.top + (size_t)(y - app->rows_area.y);
    if (!answer || index >= answer->rows.count)
        return;
    const bool again = app->page.selected == answer->rows.items[index].path;
    list_select(app, index);
    if (again && view_of(app)->drill)
        view_of(app)->drill(app, selected_row(app));
}

void list_jump_to_match(struct app *app, int direction)
{
    const struct answer *answer = rows_on_show(app);
    const size_t count = answer ? answer->rows.count : 0;
    for (size_t step = 1; step <= count; step++) {
        const size_t index = (app->page.cursor + (direction > 0 ? step : count - step)) % count;
        if (view_of(app)->search_narrows || answer->rows.items[index].flags & ROW_MATCHES) {
            list_select(app, index);
            return;
        }
    }
    warn(app, "Nothing here matches '%s'.", app->page.search);
}

void list_keep_open_rows(struct app *app)
{
    const struct answer *answer = rows_on_show(app);
    if (!answer || traits_of(app)->is_proportional || traits_of(app)->rows != ROWS_BRANCHES)
        return;
    ARRAY_EACH (row, answer->rows)
        if (row->flags & ROW_OPEN)
            page_set_open(&app->page, row->path, true);
}

static bool is_wished_for(const struct page *page, const struct row *row)
{
    if (page->hottest_below)
        return row->flags & ROW_HOTTEST_END;
    return page->seek ? row->identity == page->seek : row->flags & ROW_MATCHES;
}

static bool is_better(const struct answer *answer, const struct row *row, const struct row *than)
{
    if ((row->flags ^ than->flags) & ROW_MATCHES_WEAKLY)
        return than->flags & ROW_MATCHES_WEAKLY;
    return known_or_zero(main_cost(answer, row)) > known_or_zero(main_cost(answer, than));
}

static size_t wished_row(const struct app *app, size_t selected)
{
    const struct answer *answer = app->answer;
    const struct row *rows = answer->rows.items;
    if (app->page.seek && selected != NO_ROW && rows[selected].identity == app->page.seek)
        return selected;
    size_t best = NO_ROW;
    for (size_t i = 0; i < answer->rows.count; i++)
        if (is_wished_for(&app->page, &rows[i]) &&
            (best == NO_ROW || is_better(answer, &rows[i], &rows[best])))
            best = i;
    return best;
}

static void explain_end_of_path(struct app *app, size_t end)
{
    const struct row *rows = app->answer->rows.items;
    for (size_t i = end + 1; i < app->answer->rows.count && rows[i].depth > rows[end].depth; i++) {
        const enum range_cause cause = row_bounds(&rows[i], CURRENT).shown_as_range;
        if (cause) {
            tell(app, "The arcs do not show which way is costliest from here. %s%s%s%s",
                 phrase_range_cause(cause), lacks_better_run(app) ? "" : " ",
                 lacks_better_run(app) ? "" : key_of("better-run"),
                 lacks_better_run(app) ? "" : " runs the program with real stacks.");
            return;
        }
    }
}

void list_find_selection(struct app *app, bool is_latest)
{
    struct page *page = &app->page;
    const struct answer *answer = app->answer;
    size_t found = NO_ROW;
    for (size_t i = 0; page->selected && found == NO_ROW && i < answer->rows.count; i++)
        found = answer->rows.items[i].path == page->selected ? i : NO_ROW;

    if (is_latest && (page->seek || page->hottest_below || page->seek_match)) {
        const size_t wished = wished_row(app, found);
        if (wished != NO_ROW)
            list_select(app, found = wished);
        if (wished != NO_ROW && answer->rows.items[wished].flags & ROW_HOTTEST_UNCERTAIN)
            explain_end_of_path(app, wished);
        /* What was opened to get there is now the page's own, so the request drops its wish. */
        if (page->seek || page->hottest_below) {
            list_keep_open_rows(app);
            if (page->seek && shows_whole_tree(traits_of(app)) && page->selected)
                page_set_open(page, page->selected, true);
            app->must_ask |=
                traits_of(app)->rows == ROWS_BRANCHES && !traits_of(app)->is_proportional;
        }
        page->seek = page->hottest_below = 0;
        page->seek_match = false;
    }
    if (found == NO_ROW && !page->selected)
        found = view_of(app)->resting_row ? view_of(app)->resting_row(answer) : 0;
    page->cursor = found != NO_ROW ? found : MINIMUM(page->cursor, answer->rows.count - 1);
}
