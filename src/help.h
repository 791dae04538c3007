/* help.h - what the program says about itself, all from the tables of options, keys and notes. */
#ifndef PROFTUI_HELP_H
#define PROFTUI_HELP_H

void print_help(void);
/* JSON, from which the manual page and the shell completions are made. */
void print_description(void);

#endif
