/* frame.h - the whole screen: the header, the view, and the footer. */
#ifndef PROFTUI_FRAME_H
#define PROFTUI_FRAME_H

#include "ui/app.h"

void draw_screen(struct app *app);

/* Each takes what it needs off the area, and less in a small window. */
void draw_header(struct app *app, struct area *area);
void draw_footer(struct app *app, struct area *area);

#endif
