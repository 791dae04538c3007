/* nearby.h - the files that could be the executable of a profile which names none. */
#ifndef PROFTUI_NEARBY_H
#define PROFTUI_NEARBY_H

#include "load/loader.h"

struct nearby_visitor {
    void *state;
    /* Gets each executable once, nearest first. It is closed afterwards, as most are of no use. */
    void (*try_file)(void *state, struct binary *binary);
    /* Asked before the walk goes below the first folders. */
    bool (*has_enough)(const void *state);
};

/* Looks in the folder of `path`, the current one and the symfs, then a bounded way below them.
 * Returns where it looked, in words that can follow "Looked in". The caller frees them. */
RETURNS_MEMORY char *search_nearby(const struct load_context *context, const char *path,
                                   struct nearby_visitor visitor);

#endif
