/* arena.h - many small allocations, freed together. All zeros is an empty arena. */
#ifndef PROFTUI_ARENA_H
#define PROFTUI_ARENA_H

#include <stddef.h>

#include "base/alloc.h"

struct arena {
    struct arena_block *newest;
    size_t used, size;
};

/* Uninitialised, aligned to 8, and never moved. */
RETURNS_MEMORY void *arena_take(struct arena *arena, size_t size);
/* NULL stays NULL. */
const char *arena_string(struct arena *arena, const char *text);
RETURNS_MEMORY char *arena_string_n(struct arena *arena, const char *text, size_t length);
RETURNS_MEMORY char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Another owner of all that the arena holds so far, which lasts until both are freed. Any thread
 * may free it. */
struct arena arena_share(const struct arena *arena);
void arena_free(struct arena *arena);

#endif
