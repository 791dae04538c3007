/* pool.h - each distinct string stored once, so that equal strings are equal pointers. */
#ifndef PROFTUI_POOL_H
#define PROFTUI_POOL_H

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"

/* Longer names are cut. The longest C++ names met in practice are about a tenth of this. */
enum { LONGEST_NAME = 256 * 1024 };

struct pool_entry {
    const char *text;
    size_t length;
};

/* All zeros is an empty pool. */
struct pool {
    struct arena arena;
    ARRAY(struct pool_entry) entries;
    struct idtable index;
};

/* Ids count up from 0. The text needs no NUL, and ends at one if it has one. */
uint32_t pool_id(struct pool *pool, const char *text, size_t length);
const char *pool_intern(struct pool *pool, const char *text, size_t length);
/* NULL stays NULL. */
const char *pool_string(struct pool *pool, const char *text);
void pool_free(struct pool *pool);

#endif
