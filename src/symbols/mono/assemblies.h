/* assemblies.h - from an address in a compiled method to its assembly and source line.
 *
 * Our library in Mono keeps a second perf map. In place of a name, each line has these fields, with
 * a tab after each:
 *
 *   the method's token, in hexadecimal
 *   its name if it is precompiled, since Mono's own map leaves those out
 *   Mono's table from offsets in the code to offsets in the IL, in hexadecimal; or nothing
 *   the module's version id
 *   the assembly's path, or its name if it has no file
 *
 * and then a full stop. The lines come from the .mdb or portable .pdb of that build. */
#ifndef PROFTUI_MONO_ASSEMBLIES_H
#define PROFTUI_MONO_ASSEMBLIES_H

#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/jit.h"

struct assemblies;

/* Its strings last until the next call. */
struct mono_method {
    const char *name; /* or "" */
    const char *assembly;
    struct source_place definition, place;
};

RETURNS_MEMORY struct assemblies *assemblies_new(void);
void assemblies_free(struct assemblies *assemblies);
/* False if the entry is not whole. `root` goes before the assembly's path. */
bool assemblies_describe(struct assemblies *assemblies, const struct jit_symbol *entry,
                         uint64_t address, const char *root, struct mono_method *method);

#endif
