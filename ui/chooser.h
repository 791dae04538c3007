/* chooser.h - asking which of several executables made the profile. */
#ifndef PROFTUI_CHOOSER_H
#define PROFTUI_CHOOSER_H

#include "base/error.h"
#include "ui/input.h"

void chooser_draw(const struct error *error, size_t chosen);
/* Returns whether the choice is made. */
bool chooser_key(const struct error *error, size_t *chosen, key_code key);

#endif
