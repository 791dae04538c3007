/* mono_harness.h - any bytes as an assembly, or as its debug data. */
#ifndef PROFTUI_FUZZ_MONO_HARNESS_H
#define PROFTUI_FUZZ_MONO_HARNESS_H

#include <stdlib.h>

#include "symbols/mono/assemblies.h"
#include "symbols/mono/debug_data.h"
#include "symbols/mono/method_names.h"

enum { FIRST_METHOD_TOKEN = 0x06000001, METHODS_TRIED = 24 };

/* These return how many lines with a file they found. */
static inline size_t read_lines_as(const struct debug_format *format, struct cursor file)
{
    size_t found = format->has_id(file, (uint8_t[GUID_SIZE]){0});
    il_lines lines = {0};
    for (uint32_t i = 0; i < METHODS_TRIED; i++)
        format->add_lines(file, FIRST_METHOD_TOKEN + i, &lines);
    for (size_t i = 0; i < MINIMUM(lines.count, 256); i++) {
        struct text path = {0};
        format->add_path(file, lines.items[i].file, &path);
        found += path.length > 0;
        text_free(&path);
    }
    ARRAY_FREE(lines);
    return found;
}

static inline size_t read_as_debug_data(const void *data, size_t size)
{
    const struct cursor file = cursor_over(data, size, LITTLE_ENDIAN_ORDER);
    struct pdb_reference pdb = pdb_of_assembly(file);
    const size_t found =
        read_lines_as(&mdb_format, file) + read_lines_as(&portable_pdb_format, file) +
        read_lines_as(&portable_pdb_format, cursor_over(text_string(&pdb.embedded),
                                                        pdb.embedded.length, LITTLE_ENDIAN_ORDER));
    text_free(&pdb.embedded);
    return found;
}

#endif
