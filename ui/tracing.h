/* tracing.h - the key that counts and times a function's calls exactly. */
#ifndef PROFTUI_UI_TRACING_H
#define PROFTUI_UI_TRACING_H

#include "ui/app.h"

const char *cannot_trace(const struct app *app);
/* Starts on the selected function, or stops. */
void toggle_tracing(struct app *app);
/* Tells what came of that, if the new status says. */
void tell_of_tracing(struct app *app, const struct session_status *status);

#endif
