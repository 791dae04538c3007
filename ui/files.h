/* files.h - the keys that reach outside the viewer: the editor, and writing a file. */
#ifndef PROFTUI_FILES_H
#define PROFTUI_FILES_H

#include "ui/app.h"

void open_editor(struct app *app);
void prompt_for_file(struct app *app);

#endif
