/* Knowing a function again after a reload, or in a base profile. Its identity is made of its name,
 * its module's name and, among namesakes, its place in the order of their addresses. */
#include "query/catalog.h"

struct namesake {
    uint64_t hash, key;
    function_id function;
};

static int by_hash_then_key(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    return a->hash != b->hash ? COMPARE(a->hash, b->hash) : COMPARE(a->key, b->key);
}

static bool is_stand_in(const struct catalog *catalog, function_id function)
{
    return catalog->profile->functions.items[function].flags & FUNCTION_STAND_IN;
}

/* A stand-in gives way when a live run reaches the real function. */
static bool is_taken(const struct catalog *catalog, uint64_t identity, function_id by)
{
    const function_id holder = idmap_get(&catalog->by_identity, identity);
    return holder != NO_ID && catalog->identities.items[holder] == identity &&
           (is_stand_in(catalog, by) || !is_stand_in(catalog, holder));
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
        const uint64_t module = hash_string(profile->modules.items[function->module].name);
        const uint64_t hash = hash_pair(hash_string(function->name), module) | 1;
        const function_id first = idmap_get(&catalog->by_identity, hash);
        if (first == NO_ID) {
            set_identity(catalog, id, hash);
            continue;
        }
        ARRAY_PUSH(namesakes, (struct namesake){hash, function->variant, id});
        /* One that may be on screen already keeps its identity. */
        if (first >= known && catalog->identities.items[first]) {
            catalog->identities.items[first] = 0;
            ARRAY_PUSH(namesakes,
                       (struct namesake){hash, profile->functions.items[first].variant, first});
        }
    }
    ARRAY_SORT(namesakes, by_hash_then_key);
    uint64_t identity = 0;
    ARRAY_EACH (namesake, namesakes) {
        if (namesake == namesakes.items || namesake[-1].hash != namesake->hash)
            identity = namesake->hash;
        while (is_taken(catalog, identity, namesake->function))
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

static void list_unclaimed(struct catalog *base)
{
    const struct catalog *current = base->labels;
    for (; base->labels_seen < current->identities.count; base->labels_seen++) {
        const function_id label = (function_id)base->labels_seen;
        if (!is_stand_in(current, label) &&
            idmap_get(&base->by_identity, current->identities.items[label]) == NO_ID)
            idmap_put(&base->unclaimed, hash_string(catalog_describe(base, label)->name),
                      label + 1);
    }
}

/* A function of the same name, in another module, that has no counterpart in the base. */
static function_id claim_namesake(struct catalog *base, const char *name)
{
    const uint32_t found = idmap_get(&base->unclaimed, hash_string(name));
    if (found == NO_ID || !found)
        return NO_ID;
    idmap_put(&base->unclaimed, hash_string(name), 0);
    return found - 1;
}

static function_id add_stand_in(struct catalog *base, function_id id)
{
    struct profile *into = base->labels->profile;
    const struct function *function = &base->profile->functions.items[id];
    const struct module *module = &base->profile->modules.items[function->module];
    /* An inlined function must get the very label that the current side would give it. */
    const bool is_inlined = function->variant == INLINED_KEY;
    const function_id label =
        profile_function_in(into, profile_module(into, module->name, module->path), function->name,
                            NULL, is_inlined ? INLINED_KEY : BASE_ONLY_KEY + id);
    into->functions.items[label].flags =
        is_inlined ? FUNCTION_INLINED : (function->flags & FUNCTION_WRAPPER) | FUNCTION_STAND_IN;
    return label;
}

static void match_new_functions(struct catalog *base)
{
    struct catalog *current = base->labels;
    update_identities(base);
    update_identities(current);
    list_unclaimed(base);
    for (function_id id = (function_id)base->counterparts.count;
         id < base->profile->functions.count; id++) {
        const function_id same = idmap_get(&current->by_identity, base->identities.items[id]);
        function_id label = same;
        if (same == NO_ID || is_stand_in(current, same))
            label = claim_namesake(base, base->profile->functions.items[id].name);
        if (label == NO_ID)
            label = same != NO_ID ? same : add_stand_in(base, id);
        ARRAY_PUSH(base->counterparts, label);
    }
}

void catalog_align(struct catalog *base, struct catalog *current)
{
    base->labels = current;
    base->counterparts.count = base->labels_seen = 0;
    idmap_free(&base->unclaimed);
    catalog_refresh(base);
}

function_id catalog_counterpart(struct catalog *base, function_id function)
{
    if (function >= base->counterparts.count)
        match_new_functions(base);
    return base->counterparts.items[function];
}
