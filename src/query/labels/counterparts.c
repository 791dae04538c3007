#include "query/labels/counterparts.h"

#include <string.h>

#include "base/system.h"

/* Trying all of thousands of namesakes would take quadratic time. */
enum { MOST_CANDIDATES = 1000 };

static void list_candidates(struct counterparts *counterparts, const struct labels *labels)
{
    for (label_id id = (label_id)counterparts->candidates.count; id < labels->list.count; id++) {
        const struct label *label = &labels->list.items[id];
        const uint64_t name = hash_string(label->name);
        const struct label_offer candidate = {idmap_get(&counterparts->latest, name),
                                              label->flags & (LABEL_STAND_IN | LABEL_GROUP)};
        ARRAY_PUSH(counterparts->candidates, candidate);
        idmap_put(&counterparts->latest, name, id);
    }
}

static label_id take(struct counterparts *counterparts, uint64_t identity, label_id id)
{
    counterparts->candidates.items[id].is_taken = true;
    idmap_put(&counterparts->by_identity, identity, id);
    return id;
}

static label_id take_same(struct counterparts *counterparts, const struct labels *labels,
                          uint64_t identity)
{
    const label_id id = idmap_get(&labels->by_identity, identity);
    return id == NO_ID || counterparts->candidates.items[id].is_taken
               ? NO_ID
               : take(counterparts, identity, id);
}

/* A function with no namesakes may have moved to another file. One with namesakes is another. */
static bool may_be_same(const struct label *a, const struct label *b)
{
    /* Code with no name has nothing but its module to go by. */
    if (a->flags & LABEL_UNKNOWN)
        return false;
    if (!a->place.file || !b->place.file)
        return !(a->flags & b->flags & LABEL_AMBIGUOUS);
    return !((a->flags | b->flags) & LABEL_AMBIGUOUS) ||
           strcmp(base_name(a->place.file), base_name(b->place.file)) == 0;
}

static label_id best_namesake(const struct counterparts *counterparts, const struct labels *labels,
                              const struct label *wanted)
{
    label_id in_module = NO_ID, elsewhere = NO_ID;
    label_id id = idmap_get(&counterparts->latest, hash_string(wanted->name));
    for (int left = MOST_CANDIDATES; left && id != NO_ID; left--) {
        const struct label *label = &labels->list.items[id];
        if (!counterparts->candidates.items[id].is_taken && may_be_same(label, wanted))
            *(strcmp(label->module, wanted->module) == 0 ? &in_module : &elsewhere) = id;
        id = counterparts->candidates.items[id].earlier;
    }
    return in_module != NO_ID ? in_module : elsewhere;
}

label_id match_label(struct counterparts *counterparts, struct labels *labels, struct label wanted)
{
    list_candidates(counterparts, labels);
    label_id id = idmap_get(&counterparts->by_identity, wanted.identity);
    if (id != NO_ID || (id = take_same(counterparts, labels, wanted.identity)) != NO_ID)
        return id;
    if ((id = best_namesake(counterparts, labels, &wanted)) == NO_ID) {
        wanted.function = NO_ID;
        wanted.home = NO_MODULE;
        wanted.flags |= LABEL_STAND_IN;
        id = labels_intern(labels, wanted);
        list_candidates(counterparts, labels);
    }
    return take(counterparts, wanted.identity, id);
}

void match_functions(struct counterparts *counterparts, struct labels *labels,
                     const struct profile *base, label_id *label_of)
{
    list_candidates(counterparts, labels);
    function_id *order = functions_in_order(base, 0);
    ARRAY(struct label) unmatched = {0};
    struct idmap seen = {0};
    for (size_t i = 0; i < base->functions.count; i++) {
        struct label wanted = label_of_function(base, order[i]);
        identify_function(&wanted, base, order[i]);
        while (idmap_get(&seen, wanted.identity) != NO_ID)
            wanted.identity = next_identity(wanted.identity);
        idmap_put(&seen, wanted.identity, 0);
        if ((label_of[order[i]] = take_same(counterparts, labels, wanted.identity)) == NO_ID)
            ARRAY_PUSH(unmatched, wanted);
    }
    ARRAY_EACH (wanted, unmatched) {
        label_of[wanted->function] = match_label(counterparts, labels, *wanted);
        idmap_put(&counterparts->functions, label_of[wanted->function], wanted->function);
    }
    idmap_free(&seen);
    ARRAY_FREE(unmatched);
    free(order);
}

void counterparts_free(struct counterparts *counterparts)
{
    idmap_free(&counterparts->by_identity);
    idmap_free(&counterparts->latest);
    idmap_free(&counterparts->functions);
    ARRAY_FREE(counterparts->candidates);
}
