/* Searching as you type. */
#include "ui/actions.h"

#include "ui/list.h"
#include "ui/prompt.h"

static void search_changed(struct app *app)
{
    struct page *page = &app->page;
    page->search = app->prompt.typed.length ? keep(app, text_string(&app->prompt.typed)) : NULL;
    if (view_of(app)->search_narrows)
        page->selected = 0;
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
