/* catalog.h - what queries know of a profile beyond its tables: identities, source places, and the
 * labels that frames go by.
 *
 * A label is what a row stands for: a function, an inlined function, a module, a file or a line.
 * Each is an entry in the function table. A base profile's labels are those of the profile that it
 * is compared with, so both sides of a diff share one set of ids. */
#ifndef PROFTUI_CATALOG_H
#define PROFTUI_CATALOG_H

#include "model/profile.h"
#include "query/request.h"
#include "symbols/binary.h"

enum { DEEPEST_INLINING = 64, CACHED_ANALYSES = 3 };

/* Keys of the functions that queries add. No loader's key, an address or a small number, is near.
 */
#define INLINED_KEY (UINT64_MAX - 1)
#define GROUP_KEY (UINT64_MAX - 16)
#define BASE_ONLY_KEY (UINT64_MAX - UINT32_MAX - 32)

struct analysis;

struct label_run {
    uint32_t start, count;
};

struct catalog {
    struct profile *profile;
    struct catalog *labels; /* whose functions its labels are: its own, unless it is a base */

    ARRAY(uint64_t) identities;
    struct idmap by_identity;
    ARRAY(function_id) counterparts; /* a base's: by function, its label */
    struct idmap unclaimed; /* a base's: by name, a label that it has no function for, plus one */
    size_t labels_seen;     /* for `unclaimed` */
    ARRAY(struct label_run) inline_runs; /* by frame, into `inlined`; start 0 until resolved */
    ARRAY(function_id) inlined;
    struct analysis *analyses[CACHED_ANALYSES]; /* latest first */
};

RETURNS_MEMORY struct catalog *catalog_new(struct profile *profile);
void catalog_free(struct catalog *catalog);
/* Drops cached results, after the profile has changed. */
void catalog_refresh(struct catalog *catalog);
/* Makes `base` use the labels of `current`. Repeat after either has changed. */
void catalog_align(struct catalog *base, struct catalog *current);

function_id catalog_counterpart(struct catalog *base, function_id function);

/* The label of one of the catalog's own functions. */
static inline function_id catalog_label(struct catalog *catalog, function_id function)
{
    return catalog->labels == catalog ? function : catalog_counterpart(catalog, function);
}

/* A frame's function, then any inlined into it there. Returns how many, at least one. */
size_t catalog_frame_labels(struct catalog *catalog, frame_id frame, bool inlines,
                            function_id labels[DEEPEST_INLINING + 1]);
/* The label of a frame's module, file or line. */
function_id catalog_group_label(struct catalog *catalog, frame_id frame, enum grouping by);
/* A label that is only a name. */
function_id catalog_named_label(struct catalog *catalog, const char *name);

size_t catalog_label_count(const struct catalog *catalog);
/* Good until a label is added. */
const struct function *catalog_describe(const struct catalog *catalog, function_id label);
uint64_t catalog_identity(struct catalog *catalog, function_id label);
/* NO_ID if it is not in this profile. */
function_id catalog_find(struct catalog *catalog, uint64_t identity);

struct binary *catalog_binary(const struct catalog *catalog, function_id function);
struct source_place catalog_frame_place(const struct catalog *catalog, frame_id id);
struct source_place catalog_function_place(const struct catalog *catalog, function_id id);

#endif
