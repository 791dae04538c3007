/* help.h - the keys as they are bound, starting with those of the view on show. */
#ifndef PROFTUI_UI_HELP_H
#define PROFTUI_UI_HELP_H

#include "ui/app.h"

void help_draw(struct app *app, struct area area);

#endif
