/* bindings.h - which keys each action has, and what keys are called. */
#ifndef PROFTUI_BINDINGS_H
#define PROFTUI_BINDINGS_H

#include "base/error.h"
#include "base/text.h"
#include "ui/keys.h"

/* Gives the action these keys alone, and takes them from any that they would clash with. Call it
 * before the worker starts, which asks for keys too. */
bool bind_keys(const char *action, const char *keys, struct error *error);

bool is_bound_to(const struct action *action, key_code key);
bool has_keys(const struct action *action);
/* Adds their names, with blanks between. */
void list_keys(const struct action *action, struct text *text);
/* The name of the first key of the action with that name. */
const char *key_of(const char *action);

#endif
