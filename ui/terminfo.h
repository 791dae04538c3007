/* terminfo.h - descriptions of common terminals, for machines that have none installed. */
#ifndef PROFTUI_TERMINFO_H
#define PROFTUI_TERMINFO_H

/* A compiled entry, "b64:...", that ncurses takes as the value of TERMINFO. NULL if there is none
 * for this TERM. */
const char *builtin_terminfo(const char *term);

#endif
