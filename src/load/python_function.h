/* python_function.h - a Python function in the model, whether it is seen live or was saved. */
#ifndef PROFTUI_PYTHON_FUNCTION_H
#define PROFTUI_PYTHON_FUNCTION_H

#include "model/profile.h"

/* Its module is its file, which comes from profile_string. */
function_id python_function_in(struct profile *profile, const char *name, const char *file,
                               uint32_t first_line);

#endif
