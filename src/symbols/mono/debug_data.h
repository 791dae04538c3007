/* debug_data.h - the source lines of a .NET assembly's methods, by offset in their IL. */
#ifndef PROFTUI_MONO_DEBUG_DATA_H
#define PROFTUI_MONO_DEBUG_DATA_H

#include "base/array.h"
#include "base/cursor.h"
#include "base/text.h"

enum { GUID_SIZE = 16, LARGEST_DEBUG_DATA = 1 << 29 };

struct il_line {
    uint32_t offset, line;
    uint32_t file; /* from 1 */
};

/* In order of offset. */
typedef ARRAY(struct il_line) il_lines;

/* Each function takes the whole file, and checks what it reads. */
struct debug_format {
    /* Whether it is of this format, and has this id. */
    bool (*has_id)(struct cursor file, const uint8_t id[GUID_SIZE]);
    void (*add_lines)(struct cursor file, uint32_t method_token, il_lines *lines);
    /* Adds nothing if it is unknown. */
    void (*add_path)(struct cursor file, uint32_t number, struct text *path);
};

/* What mcs writes. Its id is the module's version id. */
extern const struct debug_format mdb_format;
/* What Roslyn writes. Its id is in the assembly's debug directory. */
extern const struct debug_format portable_pdb_format;

struct pdb_reference {
    const uint8_t *id;    /* in the assembly; or NULL */
    struct text embedded; /* the PDB itself, if the assembly holds it. The caller frees it. */
};

struct pdb_reference pdb_of_assembly(struct cursor assembly);

/* A cursor of the same bytes, at another place. */
static inline struct cursor cursor_at(struct cursor c, uint64_t position)
{
    cursor_seek(&c, position);
    return c;
}

static inline uint32_t u32_at(struct cursor c, uint64_t position)
{
    cursor_seek(&c, position);
    return cursor_u32(&c);
}

/* Seven bits a byte, the lowest first. A negative number wraps around. */
static inline uint32_t cursor_varint32(struct cursor *c)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        const uint8_t byte = cursor_u8(c);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

#endif
