/* picker.h - choosing one of the runs whose files lie in a folder. */
#ifndef PROFTUI_PICKER_H
#define PROFTUI_PICKER_H

#include "ui/views.h"

/* Takes the runs over, and opens the picker on the newest unless the user has picked before. */
void offer_runs(struct app *app, struct runs *runs);
void open_picker(struct app *app);
void move_in_picker(struct app *app, enum motion motion);
void pick_run(struct app *app);
void picker_draw(struct app *app, struct area area);

#endif
