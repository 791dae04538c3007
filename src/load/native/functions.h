/* functions.h - the symbols of binaries as functions, the same way for every format, so that a
 * function which two inputs both saw is one function. */
#ifndef PROFTUI_NATIVE_FUNCTIONS_H
#define PROFTUI_NATIVE_FUNCTIONS_H

#include "load/loader.h"

/* Named after the file. One binary gives one module. */
module_id native_module(struct profile *profile, struct binary *binary);
/* The function of a symbol of the module's binary, with clones folded in. NULL is the module's
 * "[unknown]". It decodes the name each time, so keep the answer. */
function_id native_function(struct profile *profile, module_id module, const struct symbol *symbol);

/* perf's name for a mapped file: its base name, or "[snd_hda]" for
 * ".../snd-hda.ko.xz". From profile_string. */
const char *mapped_file_name(struct profile *profile, const char *path);

#endif
