/* prompt.h - typing on the last line: a search, a range, a file's name, a yes or a no. */
#ifndef PROFTUI_PROMPT_H
#define PROFTUI_PROMPT_H

#include "ui/app.h"

/* Typing replaces what is offered, and the editing keys change it. */
void open_prompt(struct app *app, struct prompt prompt, const char *offered);
/* `yes` may read what was typed at the prompt before. */
void open_question(struct app *app, const char *question, void (*yes)(struct app *app));
void prompt_key(struct app *app, key_code key);
/* Pasted text goes into a prompt, and nowhere else. */
void paste_character(struct app *app, key_code character);
void prompt_draw(const struct app *app, struct pen pen);

#endif
