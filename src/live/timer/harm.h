/* harm.h - the systems on which the timer's signal can change what a program does. */
#ifndef PROFTUI_TIMER_HARM_H
#define PROFTUI_TIMER_HARM_H

#include <sys/utsname.h>

/* A clause that says how it could on this one, or NULL. */
const char *timer_harm(void);
/* `config` is the text of the kernel's configuration, or NULL. */
const char *timer_harm_on(const struct utsname *system, const char *config);

#endif
