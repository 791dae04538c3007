/* output.h - a launched command's output, kept in a file so that it never touches the screen. */
#ifndef PROFTUI_UI_OUTPUT_H
#define PROFTUI_UI_OUTPUT_H

#include "ui/app.h"

/* The descriptor to give the command, or -1. */
int output_open(struct error *error);
void output_mark_new_run(int fd);
void output_draw(struct app *app, struct area area);
/* Once the terminal is restored: prints the output, or where it is if there is too much. */
void output_close(int fd);

#endif
