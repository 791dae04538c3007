/* actions.h - what keys do. `which` is the key's place among those of its binding. */
#ifndef PROFTUI_ACTIONS_H
#define PROFTUI_ACTIONS_H

#include "ui/views.h"

void travel(struct app *app, enum motion motion);
void step_vertically(struct app *app, int which);
void step_sideways(struct app *app, int which);
void turn_page(struct app *app, int which);
void go_to_end(struct app *app, int which);
void choose_view(struct app *app, int which);
void cycle_view(struct app *app, int which);
void drill_in(struct app *app);
void follow_hottest(struct app *app);
void search_or_clear(struct app *app, int which);
void next_match(struct app *app, int which);
void focus_on_selection(struct app *app);
void ignore_or_hide(struct app *app, int which);
void toggle_reshaping(struct app *app, int which);
void toggle_runtime_frames(struct app *app, int which);
void next_sort(struct app *app);
void next_grouping(struct app *app);
void toggle_inversion(struct app *app);
void toggle_disassembly(struct app *app);
void toggle_overall(struct app *app);
void change_shot(struct app *app, int which);
void choose_range(struct app *app, int which);
void show_recent(struct app *app, int which);
void run_again(struct app *app);
void toggle_output(struct app *app);
void toggle_help(struct app *app);
void repaint(struct app *app);
/* Asks first if that would stop a command. */
void request_quit(struct app *app);

#endif
