/* writing.h - writing the view, or an export of it, to a file. */
#ifndef PROFTUI_WRITING_H
#define PROFTUI_WRITING_H

#include "ui/app.h"

void prompt_for_file(struct app *app);

#endif
