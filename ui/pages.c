#include "ui/pages.h"

#include <string.h>

#include "ui/scope.h"
#include "ui/shorten.h"
#include "ui/viewer.h"
#include "ui/views.h"

enum { LONGEST_HISTORY = 200, WIDEST_CRUMB = 28 };

struct page page_copy(const struct page *page)
{
    struct page copy = *page;
    copy.open_paths.items =
        copy_bytes(page->open_paths.items, page->open_paths.count * sizeof(uint64_t));
    copy.open_paths.capacity = page->open_paths.count;
    return copy;
}

void renew_page(struct app *app)
{
    app->answer_is_for_page = false;
    app->page_ticket = 0;
    app->must_ask = true;
}

static void remember_page(struct app *app)
{
    if (app->page.is_finder)
        return;
    struct page *last = &app->last_pages[app->page.view];
    ARRAY_FREE(last->open_paths);
    *last = page_copy(&app->page);
    app->has_visited[app->page.view] = true;
}

static struct page *go_to(struct app *app, struct page page)
{
    app->carried = selected_function(app);
    if (app->history.count == LONGEST_HISTORY) {
        ARRAY_FREE(app->history.items[0].open_paths);
        memmove(app->history.items, app->history.items + 1, --app->history.count * sizeof page);
    }
    remember_page(app);
    const struct row *row = selected_row(app);
    if (row && page.is_drilled)
        app->page.selected = row->path;
    ARRAY_PUSH(app->history, app->page);
    app->page = page;
    renew_page(app);
    return &app->page;
}

static struct page page_about(enum view view, struct function_ref function)
{
    struct page page = {.view = view, .sort = view_traits[view].sort};
    page.heap.picks_growth = true;
    if (view_traits[view].subject != NO_SUBJECT) {
        page.subject = function.identity;
        page.crumb = page.subject_name = function.name;
    } else if (rows_are_labels(&view_traits[view])) {
        page.seek = function.identity;
    }
    return page;
}

void switch_view(struct app *app, enum view view)
{
    if (view == app->page.view && app->page.by == BY_FUNCTION)
        return;
    struct page page = page_about(
        view, (view_traits[view].rows == ROWS_LINES ? selected_code : selected_function)(app));
    /* A function that the cursor merely rests on is no reason to leave the others out. */
    page.overall = view_traits[view].subject == MAY_HAVE_SUBJECT && !app->page.selected &&
                   traits_of(app)->subject != NEEDS_SUBJECT;
    if (app->has_visited[view] && view_kind(view)->resume)
        view_kind(view)->resume(&page, &app->last_pages[view]);
    go_to(app, page);
}

struct page *drill_to(struct app *app, enum view view, struct function_ref subject)
{
    struct page page = page_about(view, subject);
    page.is_drilled = true;
    return go_to(app, page);
}

struct page *drill_within(struct app *app, const char *crumb)
{
    struct page page = page_copy(&app->page);
    page.is_drilled = true;
    page.narrowed_at = 0;
    page.crumb = keep(app, crumb);
    return go_to(app, page);
}

void go_back(struct app *app)
{
    if (!app->history.count) {
        tell(app, "There is nothing to go back to.");
        return;
    }
    while (app->page.narrowed_at && app->earlier_scopes.count >= app->page.narrowed_at)
        undo_scope(app);
    remember_page(app);
    ARRAY_FREE(app->page.open_paths);
    app->page = app->history.items[--app->history.count];
    renew_page(app);
}

void start_over(struct app *app)
{
    pages_free(app);
    memset(app->has_visited, 0, sizeof app->has_visited);
    app->page = page_about(VIEW_FLAT, app->carried = (struct function_ref){0});
    app->scope = app->options->request.scope;
    app->earlier_scopes.count = 0;
    answer_free(app->answer);
    answer_free(app->detail);
    app->answer = app->detail = NULL;
    renew_page(app);
}

void breadcrumbs(const struct app *app, struct text *line)
{
    size_t first = app->history.count;
    for (const struct page *page = &app->page; page->is_drilled && first;)
        page = &app->history.items[--first];
    struct text name = {0};
    for (size_t i = first; i <= app->history.count; i++) {
        const struct page *page = i < app->history.count ? &app->history.items[i] : &app->page;
        if (i == first)
            text_add(line, view_traits[page->view].title);
        if (page->crumb && !page->overall) {
            shorten_name(&name, page->crumb, WIDEST_CRUMB);
            text_format(line, " %s %s", glyphs->then, text_string(&name));
        }
    }
    text_free(&name);
}

static size_t place_of(const struct page *page, uint64_t path)
{
    size_t low = 0;
    for (size_t high = page->open_paths.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (page->open_paths.items[middle] < path)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool page_is_open(const struct page *page, uint64_t path)
{
    const size_t at = place_of(page, path);
    return at < page->open_paths.count && page->open_paths.items[at] == path;
}

void page_set_open(struct page *page, uint64_t path, bool open)
{
    if (open == page_is_open(page, path))
        return;
    const size_t low = place_of(page, path);
    ARRAY_RESERVE(page->open_paths, page->open_paths.count + 1);
    uint64_t *at = &page->open_paths.items[low];
    if (open) {
        memmove(at + 1, at, (page->open_paths.count++ - low) * sizeof *at);
        *at = path;
    } else {
        memmove(at, at + 1, (--page->open_paths.count - low) * sizeof *at);
    }
}

void pages_free(struct app *app)
{
    ARRAY_EACH (page, app->history)
        ARRAY_FREE(page->open_paths);
    ARRAY_FREE(app->history);
    ARRAY_FREE(app->page.open_paths);
    for (size_t view = 0; view < VIEW_COUNT; view++)
        ARRAY_FREE(app->last_pages[view].open_paths);
}
