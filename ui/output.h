/* output.h - a launched command's output, kept so that it never touches the screen. */
#ifndef PROFTUI_UI_OUTPUT_H
#define PROFTUI_UI_OUTPUT_H

#include "ui/app.h"

/* The descriptor to give the command, or -1. */
int output_open(struct error *error);
void output_mark_new_run(int fd);
void output_draw(struct app *app, struct area area);
/* Since it was last drawn. */
bool output_has_grown(void);
/* Prints it, or keeps it in a file if it is long and someone is there to be told where. */
void output_close(bool is_attended);

#endif
