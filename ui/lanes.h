/* lanes.h - what each thread did over time, beside its row. Blocks are running and letters are
 * waits, so it reads without colour. */
#ifndef PROFTUI_UI_LANES_H
#define PROFTUI_UI_LANES_H

#include "ui/app.h"

/* How many cells the window has for a lane. */
int lane_width(const struct app *app);
/* The area's first line is the axis, level with the list's heading. */
void lanes_draw(const struct app *app, struct area area);
/* Of what is on screen. */
void lanes_draw_legend(const struct app *app, struct pen pen);
void lanes_draw_cell(struct pen *pen, struct lane_cell cell);

#endif
