/* scope.h - the filters that narrow every view. They stack, show in the header, and undo. */
#ifndef PROFTUI_SCOPE_H
#define PROFTUI_SCOPE_H

#include "ui/app.h"

/* Keeps the scope as it is for undo_scope, and returns it to be changed. */
struct scope *change_scope(struct app *app);
void undo_scope(struct app *app);

void narrow_to_selection(struct app *app, int rule_kind);
/* The flag at that offset in the scope. */
void toggle_switch(struct app *app, int offset);
void correct_ownership(struct app *app);
/* From the waits for locks to the metric blocking, and back. */
void toggle_holders(struct app *app);
void next_metric(struct app *app);
void toggle_wall(struct app *app);
/* Once the user has begun to look, the metric no longer changes by itself. */
void settle_on_metric(struct app *app);
void toggle_pause(struct app *app);
void count_from_now(struct app *app);
void toggle_window(struct app *app);
void toggle_comparison(struct app *app);

/* Empty when nothing is narrowed or reshaped. */
void describe_scope(const struct app *app, struct text *line);

#endif
