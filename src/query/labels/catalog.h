/* catalog.h - the labels that one profile's functions and frames go by, and their source places.
 *
 * A base's catalog uses the labels of the profile that it is compared with, so both sides of a
 * comparison share one set of ids. */
#ifndef PROFTUI_CATALOG_H
#define PROFTUI_CATALOG_H

#include "query/labels/counterparts.h"
#include "query/labels/matchers.h"
#include "query/request.h"

enum { DEEPEST_INLINING = 64 };

/* The functions that are inlined at one frame. */
struct inlining {
    struct slice labels; /* of the catalog's `inlined`; start 0 until resolved */
    bool last_is_split;
};

/* Start with only `profile` set. */
struct catalog {
    const struct profile *profile;
    struct catalog *current; /* itself, unless it is a base */
    struct labels labels;    /* only those of `current` are in use */
    struct counterparts counterparts;
    bool has_frame_files, has_wrappers;
    struct matchers matchers; /* likewise */

    ARRAY(label_id) label_of_function;
    function_id identified;           /* how many of those have their identities */
    ARRAY(struct inlining) inlinings; /* by frame */
    ARRAY(label_id) inlined;
    struct idmap remembered_texts; /* of source files, by path: into `line_hashes` */
    ARRAY(uint64_t) line_hashes;
};

/* After the profile has changed. For a base, also after `current`, which comes first, has. */
void catalog_update(struct catalog *catalog, struct catalog *current);
void catalog_free(struct catalog *catalog);

static inline label_id catalog_label(const struct catalog *catalog, function_id function)
{
    return catalog->label_of_function.items[function];
}

static inline size_t catalog_label_count(const struct catalog *catalog)
{
    return catalog->current->labels.list.count;
}

/* Good until a label is added. */
static inline const struct label *catalog_describe(const struct catalog *catalog, label_id label)
{
    return &catalog->current->labels.list.items[label];
}

/* A frame's function, then any inlined into it there. Returns how many, at least one. */
size_t catalog_frame_labels(struct catalog *catalog, frame_id frame, bool inlines,
                            label_id labels[DEEPEST_INLINING + 1]);
/* Whether the innermost function inlined there is only the start of one, whose rest it calls. */
bool catalog_ends_in_split(struct catalog *catalog, frame_id frame);
/* The label of a frame's module, file or line, or of the package of one of its labels. */
label_id catalog_group_label(struct catalog *catalog, frame_id frame, label_id of,
                             enum grouping by);
/* A label that is only a name. */
label_id catalog_named_label(struct catalog *catalog, const char *name);

/* Good until the end of the query. */
static inline struct matcher *catalog_matcher(struct catalog *catalog, const char *pattern)
{
    return matchers_find(&catalog->current->matchers, pattern);
}

static inline bool catalog_matches(const struct catalog *catalog, struct matcher *matcher,
                                   label_id label)
{
    return matcher_matches(matcher, label, catalog_describe(catalog, label));
}

uint64_t catalog_identity(struct catalog *catalog, label_id label);
/* NO_ID if it is not in this profile. */
label_id catalog_find(struct catalog *catalog, uint64_t identity);

/* These two may be NULL. */
struct binary *catalog_frame_binary(const struct catalog *catalog, frame_id frame);
struct binary *catalog_label_binary(const struct catalog *catalog, label_id label);
struct source_place function_place(const struct profile *profile, function_id id);
struct source_place catalog_frame_place(const struct catalog *catalog, frame_id id);
struct source_place catalog_label_place(const struct catalog *catalog, label_id id);

#endif
