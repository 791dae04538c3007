/* names.h - from a linker's name to the one that the programmer wrote. */
#ifndef PROFTUI_NAMES_H
#define PROFTUI_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"

/* Languages whose linker names could as well be C's, so that the name alone does not tell. */
enum language { LANGUAGE_OTHER, LANGUAGE_ADA, LANGUAGE_FORTRAN, LANGUAGE_GO };

/* Decodes C++, Rust, D, OCaml and Fortran module names, and drops clone and version suffixes. Any
 * other name, or one that is readable already, stays as it is. The caller frees it. */
RETURNS_MEMORY char *readable_name(const char *raw);
RETURNS_MEMORY char *readable_name_in(const char *raw, enum language language);
/* "liblzma.so.5+0x15a20", for a function of stripped code. The caller frees it. */
RETURNS_MEMORY char *unnamed_function_name(const char *module, uint64_t address);
/* Whether knowing the language would make a difference to this name. */
bool name_may_be_in(const char *raw, enum language language);

/* The length of `raw` without suffixes such as ".constprop.0" and ".cold". */
size_t length_without_clone_suffix(const char *raw);
/* False where a suffix only keeps a static function apart from others, as ".lto_priv.0" does. */
bool is_clone_name(const char *raw);
/* Not a name, but a mark of where code and data alternate. */
bool is_mapping_symbol(const char *name);
/* Whether `name` is `wanted`, with or without a version. */
bool is_symbol_named(const char *name, const char *wanted);

#endif
