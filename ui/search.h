/* search.h - searching as you type. */
#ifndef PROFTUI_SEARCH_H
#define PROFTUI_SEARCH_H

#include "ui/app.h"

void open_search(struct app *app);
void clear_search(struct app *app);

#endif
