/* libc_frames.h - telling the frames of the C and C++ libraries where massif gives no module.
 *
 * It gives none for code that has lines, so that is all of libc once its debug files are installed,
 * and it gives inlined code neither its namespace nor its folder: `allocate (new_allocator.h:137)`.
 */
#ifndef PROFTUI_MASSIF_LIBC_FRAMES_H
#define PROFTUI_MASSIF_LIBC_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

struct massif_place {
    const char *name, *file; /* `file` may be NULL */
    uint64_t address;
};

/* A header of the C++ library, or a source of the dynamic linker. */
bool is_runtime_file(const char *path);
/* One of libc's ways in, or a function with a name that only libc uses. */
bool is_libc_function(struct massif_place place);
/* Whether a function that one of libc's called is libc's too, and no callback. */
bool stays_in_libc(struct massif_place caller, struct massif_place callee);

#endif
