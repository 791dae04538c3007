/* python_objects.h - an interpreter's memory, from inside its process or outside. Nothing that is
 * read there is trusted. */
#ifndef PROFTUI_AGENT_PYTHON_OBJECTS_H
#define PROFTUI_AGENT_PYTHON_OBJECTS_H

#include <stddef.h>

#include "agent/shared/python_layout.h"

struct python_memory {
    const struct python_layout *layout;
    uint64_t code_type; /* the address of PyCode_Type */
    uint64_t identity;  /* tells it from other processes that one reader reads */
    /* False unless all of it could be read. */
    bool (*read)(void *source, uint64_t address, void *to, size_t size);
    void *source;
};

static inline bool python_read(const struct python_memory *memory, uint64_t address, void *to,
                               size_t size)
{
    return memory->read(memory->source, address, to, size);
}

/* The pointer or number at that offset in an object. 0 if that cannot be read, or the object is 0.
 */
uint64_t python_word(const struct python_memory *memory, uint64_t object, uint64_t offset);
/* A str as UTF-8, cut to fit `size` with its NUL. False if it is no such thing. */
bool python_string(const struct python_memory *memory, uint64_t string, char *text, size_t size);

#endif
