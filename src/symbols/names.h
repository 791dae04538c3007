/* names.h - from a linker's name to the one that the programmer wrote. */
#ifndef PROFTUI_NAMES_H
#define PROFTUI_NAMES_H

#include <stddef.h>

#include "base/alloc.h"

/* Languages whose linker names could as well be C's, so that the name alone does not tell. */
enum language { LANGUAGE_OTHER, LANGUAGE_ADA, LANGUAGE_FORTRAN };

/* Decodes C++, Rust, D, OCaml and Fortran module names, and drops clone and version suffixes. Any
 * other name, or one that is readable already, stays as it is. The caller frees it. */
RETURNS_MEMORY char *readable_name(const char *raw);
RETURNS_MEMORY char *readable_name_in(const char *raw, enum language language);

/* The length of `raw` without suffixes such as ".constprop.0" and ".cold". */
size_t length_without_clone_suffix(const char *raw);

#endif
