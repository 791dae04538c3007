/* terminal.h - taking the terminal over, and giving it back on every way out. */
#ifndef PROFTUI_TERMINAL_H
#define PROFTUI_TERMINAL_H

#include "base/error.h"

/* Call before any other thread starts. It finds the terminal, and draws nothing yet. */
bool terminal_open(bool ascii, bool mouse, struct error *error);
void terminal_enter(void);
void terminal_close(void);

/* For poll: the keys, and a descriptor that is readable after a signal. */
int terminal_key_fd(void);
int terminal_signal_fd(void);

struct signals {
    bool interrupted; /* Ctrl-C */
    int fatal;        /* a signal that asks us to end, or 0 */
};

/* Also follows a change of the window's size, and suspends us after Ctrl-Z. */
struct signals terminal_take_signals(void);
/* Asks the terminal to put the text on the clipboard of the machine that it runs on. */
void terminal_copy(const char *text);
/* Lends the terminal to a program from PATH. Returns 0, or why it could not start. */
int terminal_lend(char *const *arguments);

#endif
