/* editor.h - opening the selection's line in the user's editor. */
#ifndef PROFTUI_EDITOR_H
#define PROFTUI_EDITOR_H

#include "ui/app.h"

void open_editor(struct app *app);

#endif
