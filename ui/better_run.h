/* better_run.h - running the program in the way that sees what the profile on show cannot. */
#ifndef PROFTUI_UI_BETTER_RUN_H
#define PROFTUI_UI_BETTER_RUN_H

#include "ui/app.h"

/* The obstacle and the action of its key. */
const char *lacks_better_run(const struct app *app);
void start_better_run(struct app *app);

#endif
