/* pages.h - going from view to view, drilling in, and coming back like a browser. */
#ifndef PROFTUI_PAGES_H
#define PROFTUI_PAGES_H

#include "ui/app.h"

/* The selected function comes along. */
void switch_view(struct app *app, enum view view);
/* Leaves the page in the history, and returns the new one for the caller to fill in. */
struct page *drill_to(struct app *app, enum view view, struct function_ref subject);
/* The same, for a page that differs little from this one. */
struct page *drill_within(struct app *app, const char *crumb);
/* The page has changed so much that the rows on show no longer belong to it. */
void renew_page(struct app *app);
void go_back(struct app *app);
/* For another profile: Flat, with no history and no filters. */
void start_over(struct app *app);
void breadcrumbs(const struct app *app, struct text *line);

/* With open paths of its own. */
struct page page_copy(const struct page *page);
bool page_is_open(const struct page *page, uint64_t path);
void page_set_open(struct page *page, uint64_t path, bool open);
void pages_free(struct app *app);

#endif
