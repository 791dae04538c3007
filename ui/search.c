/* Searching as you type, and going to a function by a few of its letters. */
#include "ui/actions.h"

#include "ui/list.h"
#include "ui/pages.h"
#include "ui/prompt.h"

static void search_changed(struct app *app)
{
    struct page *page = &app->page;
    page->search = app->prompt.typed.length ? keep(app, text_string(&app->prompt.typed)) : NULL;
    if (view_of(app)->search_narrows)
        page->selected = page->most_rows = 0;
    else
        page->seek_match = page->search;
    app->must_ask = true;
}

static void accept_search(struct app *app)
{
    const struct row *row = selected_row(app);
    if (row && app->answered_ticket == app->ticket)
        app->page.selected = row->path;
}

void clear_search(struct app *app)
{
    if (!app->page.search)
        return;
    /* The row that the search found stays selected, and in sight. */
    list_keep_open_rows(app);
    accept_search(app);
    app->page.search = NULL;
    app->must_ask = true;
}

void open_search(struct app *app)
{
    open_prompt(app,
                (struct prompt){.label = "/",
                                .hint = "Enter accepts, Esc clears",
                                .changed = search_changed,
                                .accept = accept_search,
                                .cancel = clear_search},
                "");
}

/* It shows in the view that the finder was opened from, where that can show one function. */
static void go_to_found(struct app *app)
{
    const struct function_ref found =
        selected_row(app) ? selected_function(app) : (struct function_ref){0};
    go_back(app);
    const struct view_traits *view = traits_of(app);
    if (!found.identity) {
        tell(app, "No function has those letters in that order.");
    } else if (view->subject != NO_SUBJECT) {
        drill_to(app, app->page.view, found)->is_drilled = false;
    } else if (rows_are_labels(view) && app->page.by == BY_FUNCTION && !app->page.tree.zoom_depth) {
        app->page.seek = found.identity;
        app->page.search = NULL;
    } else {
        drill_to(app, VIEW_FLAT, found)->is_drilled = false;
    }
}

void open_finder(struct app *app)
{
    struct page *page = drill_to(app, VIEW_FLAT, (struct function_ref){0});
    page->is_finder = true;
    page->is_drilled = false;
    open_prompt(app,
                (struct prompt){.label = "Go to: ",
                                .hint = "a few letters, in order. Enter goes there",
                                .changed = search_changed,
                                .accept = go_to_found,
                                .cancel = go_back},
                "");
}
