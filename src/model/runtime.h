/* runtime.h - the libraries that come with a language, or allocate for it. */
#ifndef PROFTUI_MODEL_RUNTIME_H
#define PROFTUI_MODEL_RUNTIME_H

#include <stdbool.h>

/* By the module's name, not its path. */
bool is_runtime_module(const char *name);

#endif
