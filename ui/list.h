/* list.h - the one scrolling list: its cursor, its columns of figures and its bars. */
#ifndef PROFTUI_LIST_H
#define PROFTUI_LIST_H

#include "ui/views.h"

/* Writes what follows a row's figures. */
typedef void name_painter(const struct app *app, struct pen *pen, const struct row *row,
                          enum style style);

void list_draw(struct app *app, struct area area, const char *heading, name_painter *paint);
/* Whether the figures beside the names go beyond the chosen metric's own. */
bool has_more_columns(const struct answer *answer);
/* A row's name, shortened but apart from the others on screen, with its marks and module. */
void paint_name(const struct app *app, struct pen *pen, const struct row *row, enum style style);

void list_select(struct app *app, size_t index);
void list_move(struct app *app, enum motion motion);
void list_click(struct app *app, int x, int y);
/* To the next or previous match of the search, round the end. */
void list_jump_to_match(struct app *app, int direction);
/* Puts the cursor on the selection in a new answer. If that answers the page's latest request, it
 * also grants the page's wishes. */
void list_find_selection(struct app *app, bool is_latest);
/* Makes every row that is open now stay open. */
void list_keep_open_rows(struct app *app);

#endif
