/* actions.h - what keys do, where that belongs to no one view. */
#ifndef PROFTUI_ACTIONS_H
#define PROFTUI_ACTIONS_H

#include "ui/views.h"

/* These take an `enum motion`, an `enum view`, or a direction of 1 or -1. */
void travel(struct app *app, int direction);
void travel_half_page(struct app *app, int motion);
void choose_view(struct app *app, int view);
void cycle_view(struct app *app, int direction);
void next_match(struct app *app, int direction);

void drill_in(struct app *app);
void follow_hottest(struct app *app);
void next_sort(struct app *app);
void next_grouping(struct app *app);
void toggle_inversion(struct app *app);
void toggle_disassembly(struct app *app);
void toggle_overall(struct app *app);
void open_search(struct app *app);
void clear_search(struct app *app);
void open_finder(struct app *app);
void step_out(struct app *app);
void copy_selection(struct app *app);
void open_editor(struct app *app);
void prompt_for_file(struct app *app);
void run_again(struct app *app);
void run_again_with(struct app *app, struct better_run change);
void toggle_output(struct app *app);
void toggle_help(struct app *app);
void repaint(struct app *app);
/* Asks first if that would stop a command, or lose a long run. */
void request_quit(struct app *app);
/* Ctrl-C: the same, but a second one asks nothing. */
void interrupt(struct app *app);
/* Quits, once a snapshot is written or declined. */
void offer_snapshot(struct app *app);

#endif
