/* mono_frames.h - frames in the methods of a Mono: their names, assemblies and lines. */
#ifndef PROFTUI_NATIVE_MONO_FRAMES_H
#define PROFTUI_NATIVE_MONO_FRAMES_H

#include "load/native/images.h"

/* "mscorlib.dll.so", which `mono --aot` made of an assembly. */
bool is_precompiled_assembly(const char *name);
/* Spelt as it was written, and marked if it is Mono's glue. `file` is from profile_string, or NULL.
 */
function_id mono_function(struct profile *profile, module_id module, const char *name,
                          const char *file);

enum mono_naming {
    NOT_MONO,
    MONO_NAMED_FOR_NOW, /* Mono may yet tell more of it */
    MONO_NAMED,
};

enum mono_naming mono_name_frame(struct images *images, struct image *image, uint64_t position,
                                 struct frame *frame);

#endif
