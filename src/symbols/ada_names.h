/* ada_names.h - GNAT's linker names, for names.c. */
#ifndef PROFTUI_ADA_NAMES_H
#define PROFTUI_ADA_NAMES_H

#include "base/text.h"

/* Fills an empty text. False if the name is not GNAT's. */
bool decode_ada(const char *name, struct text *text);

#endif
