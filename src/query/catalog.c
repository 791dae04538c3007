#include "query/catalog.h"

#include <string.h>

#include "base/system.h"
#include "query/analysis.h"

/* Keys of the functions that queries add. No loader's key, an address or a small number, is near.
 */
#define INLINED_KEY (UINT64_MAX - 1)
#define GROUP_KEY (UINT64_MAX - 16)
#define BASE_ONLY_KEY (UINT64_MAX - UINT32_MAX - 32)

struct catalog *catalog_new(struct profile *profile)
{
    struct catalog *catalog = allocate_zeroed(1, sizeof *catalog);
    catalog->profile = profile;
    catalog->labels = catalog;
    ARRAY_PUSH(catalog->inlined, NO_ID);
    return catalog;
}

void catalog_refresh(struct catalog *catalog)
{
    for (size_t i = 0; i < CACHED_ANALYSES; i++) {
        analysis_free(catalog->analyses[i]);
        catalog->analyses[i] = NULL;
    }
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    catalog_refresh(catalog);
    ARRAY_FREE(catalog->identities);
    idmap_free(&catalog->by_identity);
    ARRAY_FREE(catalog->counterparts);
    ARRAY_FREE(catalog->inline_runs);
    ARRAY_FREE(catalog->inlined);
    free(catalog);
}

/* ---- Identities: the name, the module's name and, among namesakes, the place in address order */

struct namesake {
    uint64_t hash, key;
    function_id function;
};

static int by_hash_then_key(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    return a->hash != b->hash ? COMPARE(a->hash, b->hash) : COMPARE(a->key, b->key);
}

static uint64_t hash_string(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static void set_identity(struct catalog *catalog, function_id function, uint64_t identity)
{
    catalog->identities.items[function] = identity;
    idmap_put(&catalog->by_identity, identity, function);
}

static void update_identities(struct catalog *catalog)
{
    const struct profile *profile = catalog->profile;
    const size_t known = catalog->identities.count;
    if (known == profile->functions.count)
        return;
    ARRAY_EXTEND(catalog->identities, profile->functions.count);
    ARRAY(struct namesake) namesakes = {0};
    for (function_id id = (function_id)known; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        const uint64_t hash =
            hash_pair(hash_string(function->name),
                      hash_string(profile->modules.items[function->module].name)) |
            1;
        const function_id first = idmap_get(&catalog->by_identity, hash);
        if (first == NO_ID) {
            set_identity(catalog, id, hash);
            continue;
        }
        ARRAY_PUSH(namesakes, (struct namesake){hash, function->key, id});
        /* One that may be on screen already keeps its identity. */
        if (first >= known && catalog->identities.items[first]) {
            catalog->identities.items[first] = 0;
            ARRAY_PUSH(namesakes,
                       (struct namesake){hash, profile->functions.items[first].key, first});
        }
    }
    ARRAY_SORT(namesakes, by_hash_then_key);
    uint64_t identity = 0;
    ARRAY_EACH (namesake, namesakes) {
        if (namesake == namesakes.items || namesake[-1].hash != namesake->hash)
            identity = namesake->hash;
        for (function_id holder; (holder = idmap_get(&catalog->by_identity, identity)) != NO_ID &&
                                 catalog->identities.items[holder] == identity;)
            identity += 2;
        set_identity(catalog, namesake->function, identity);
    }
    ARRAY_FREE(namesakes);
}

uint64_t catalog_identity(struct catalog *catalog, function_id label)
{
    update_identities(catalog->labels);
    return catalog->labels->identities.items[label];
}

function_id catalog_find(struct catalog *catalog, uint64_t identity)
{
    update_identities(catalog->labels);
    return idmap_get(&catalog->labels->by_identity, identity);
}

/* ---- Matching a base's functions with the current profile's ---- */

/* A function of the same name, in another module, that has no counterpart in the base. */
static function_id take_namesake(struct idmap *unclaimed, const char *name)
{
    const uint32_t found = idmap_get(unclaimed, hash_string(name));
    if (found == NO_ID || !found)
        return NO_ID;
    idmap_put(unclaimed, hash_string(name), 0);
    return found - 1;
}

static void match_new_functions(struct catalog *base)
{
    struct catalog *current = base->labels;
    struct profile *from = base->profile, *into = current->profile;
    update_identities(base);
    update_identities(current);
    struct idmap unclaimed = {0};
    for (function_id id = 0; id < into->functions.count; id++)
        if (idmap_get(&base->by_identity, current->identities.items[id]) == NO_ID)
            idmap_put(&unclaimed, hash_string(into->functions.items[id].name), id + 1);

    for (size_t id = base->counterparts.count; id < from->functions.count; id++) {
        const struct function *function = &from->functions.items[id];
        const struct module *module = &from->modules.items[function->module];
        function_id label = idmap_get(&current->by_identity, base->identities.items[id]);
        if (label == NO_ID)
            label = take_namesake(&unclaimed, function->name);
        if (label == NO_ID) {
            /* Labels that queries add must be the ones that the current side would add. */
            const uint64_t key = function->key >= GROUP_KEY ? function->key : BASE_ONLY_KEY + id;
            label = profile_function(into, profile_module(into, module->name, module->path),
                                     function->name, key);
            into->functions.items[label].flags = function->flags & ~(uint32_t)FUNCTION_COUNTED;
        }
        ARRAY_PUSH(base->counterparts, label);
    }
    idmap_free(&unclaimed);
}

void catalog_align(struct catalog *base, struct catalog *current)
{
    base->labels = current;
    base->counterparts.count = 0;
    catalog_refresh(base);
}

function_id catalog_label(struct catalog *catalog, function_id function)
{
    if (catalog->labels == catalog)
        return function;
    if (function >= catalog->counterparts.count)
        match_new_functions(catalog);
    return catalog->counterparts.items[function];
}

size_t catalog_label_count(const struct catalog *catalog)
{
    return catalog->labels->profile->functions.count;
}

const struct function *catalog_describe(const struct catalog *catalog, function_id label)
{
    return &catalog->labels->profile->functions.items[label];
}

/* ---- Places and derived labels ---- */

struct binary *catalog_binary(const struct catalog *catalog, function_id function)
{
    const struct profile *profile = catalog->profile;
    return profile->modules.items[profile->functions.items[function].module].binary;
}

struct source_place catalog_frame_place(const struct catalog *catalog, frame_id id)
{
    const struct frame *frame = &catalog->profile->frames.items[id];
    struct binary *binary = catalog_binary(catalog, frame->function);
    if (!frame->file && frame->address && binary)
        return binary_line(binary, frame->address);
    return (struct source_place){frame->file, frame->line};
}

struct source_place catalog_function_place(const struct catalog *catalog, function_id id)
{
    const struct function *function = &catalog->profile->functions.items[id];
    struct binary *binary = catalog_binary(catalog, id);
    if (!function->file && function->size && binary)
        return binary_function_place(binary, function->address);
    return (struct source_place){function->file, function->line};
}

static struct label_run inlined_functions(struct catalog *catalog, frame_id id)
{
    struct profile *profile = catalog->profile;
    ARRAY_EXTEND(catalog->inline_runs, profile->frames.count);
    struct label_run *run = &catalog->inline_runs.items[id];
    const struct frame *frame = &profile->frames.items[id];
    struct binary *binary = catalog_binary(catalog, frame->function);
    if (run->start || !binary || !frame->address)
        return *run;
    struct inlined_call calls[DEEPEST_INLINING];
    const size_t count = binary_inlined_calls(binary, frame->address, calls, DEEPEST_INLINING);
    *run = (struct label_run){(uint32_t)catalog->inlined.count, (uint32_t)count};
    const module_id module = profile->functions.items[frame->function].module;
    for (size_t i = 0; i < count; i++) {
        const function_id function = profile_function(profile, module, calls[i].name, INLINED_KEY);
        profile->functions.items[function].flags |= FUNCTION_INLINED;
        ARRAY_PUSH(catalog->inlined, function);
    }
    return *run;
}

size_t catalog_frame_labels(struct catalog *catalog, frame_id frame, bool inlines,
                            function_id labels[DEEPEST_INLINING + 1])
{
    labels[0] = catalog_label(catalog, catalog->profile->frames.items[frame].function);
    if (!inlines)
        return 1;
    const struct label_run run = inlined_functions(catalog, frame);
    for (uint32_t i = 0; i < run.count; i++)
        labels[i + 1] = catalog_label(catalog, catalog->inlined.items[run.start + i]);
    return run.count + 1;
}

function_id catalog_named_label(struct catalog *catalog, const char *name)
{
    return profile_function(catalog->labels->profile, NO_MODULE, name, GROUP_KEY);
}

function_id catalog_group_label(struct catalog *catalog, frame_id frame, enum grouping by)
{
    const function_id function = catalog->profile->frames.items[frame].function;
    const module_id module = catalog->profile->functions.items[function].module;
    const char *module_name = catalog->profile->modules.items[module].name;
    if (by == BY_MODULE)
        return catalog_named_label(catalog, *module_name ? module_name : UNKNOWN_NAME);

    struct source_place place = catalog_frame_place(catalog, frame);
    if (!place.file)
        place = (struct source_place){catalog_function_place(catalog, function).file, 0};
    struct profile *labels = catalog->labels->profile;
    if (!place.file)
        return profile_function(labels, profile_module(labels, module_name, ""), UNKNOWN_NAME,
                                GROUP_KEY);
    const char *path = profile_string(labels, place.file);
    const uint32_t line = by == BY_LINE ? place.line : 0;
    char *name =
        line ? format_string("%s:%u", base_name(path), line) : copy_string(base_name(path));
    function_id label = catalog_named_label(catalog, name);
    /* Files of one name in two folders stay apart. A base, which may have been built in another
     * folder, goes by the name alone. */
    const char *first_path = labels->functions.items[label].file;
    if (first_path && first_path != path && catalog->labels == catalog)
        label = profile_function(labels, NO_MODULE, name, hash_string(path));
    if (!labels->functions.items[label].file) {
        labels->functions.items[label].file = path;
        labels->functions.items[label].line = line;
    }
    free(name);
    return label;
}
