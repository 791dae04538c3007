/* script_frames.h - the functions of scripts, which a profile gives by name, file and line. */
#ifndef PROFTUI_SCRIPT_FRAMES_H
#define PROFTUI_SCRIPT_FRAMES_H

#include "model/profile.h"

/* `file` comes from profile_string, and is the function's module too. */
frame_id script_frame(struct profile *profile, const char *name, const char *file, uint64_t line);
/* For a name that may end in its place, as py-spy's "score (svc.py:7)" does. `module` is for one
 * that does not. */
frame_id frame_of_placed_name(struct profile *profile, module_id module, const char *name);
/* A script's function, which its place tells from its namesakes. `file` comes from profile_string
 * or is NULL, and a line or column that is not known is 0. */
function_id function_defined_at(struct profile *profile, const char *name, const char *file,
                                uint32_t line, uint32_t column);
/* A function of a script's runtime that has no source. */
function_id built_in_function(struct profile *profile, const char *name);

#endif
