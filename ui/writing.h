/* writing.h - writing the view, or an export of it, to a file. */
#ifndef PROFTUI_WRITING_H
#define PROFTUI_WRITING_H

#include "ui/app.h"

void prompt_for_file(struct app *app);
/* `failure` is NULL if all went well. */
void report_written(struct app *app, const struct output *output, const char *failure);

#endif
