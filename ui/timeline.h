/* timeline.h - the line that shows the selection's cost over time, and choosing a range on it. */
#ifndef PROFTUI_UI_TIMELINE_H
#define PROFTUI_UI_TIMELINE_H

#include "ui/views.h"

int timeline_columns(const struct app *app);
void timeline_draw(struct app *app, struct area line);

enum { RANGE_START, RANGE_END };

/* Starts MODE_RANGE, or turns to the range's other edge. */
void choose_range_edge(struct app *app, int edge);
void move_range_edge(struct app *app, enum motion motion);
/* Moves the nearer edge there. */
void timeline_click(struct app *app, int x);
void type_range(struct app *app);
/* Whether the chart covers only the range, to line up with the view below. */
bool timeline_is_zoomed(const struct app *app);

/* In a narrower window the tabs fill their line, and the sampler's name is beside the chart. */
enum { WIDTH_FOR_SAMPLER_BY_TABS = 92 };

/* NULL if no sampler took what is on show. */
const char *sampler_to_name(const struct app *app);

#endif
