/* Tree rows from stacks: exact along every path. */
#include "query/stacks/paths.h"

struct occurrences {
    ARRAY(struct occurrence) list;
};

static int by_inner(const void *left, const void *right)
{
    return COMPARE(((const struct occurrence *)left)->inner,
                   ((const struct occurrence *)right)->inner);
}

static void measure(const struct paths *paths, struct branch *branch, enum direction direction)
{
    struct occurrence *occurrences = branch->occurrences;
    /* Only the children of recursive occurrences arrive out of order. */
    for (uint32_t i = 1; i < branch->occurrence_count; i++)
        if (occurrences[i].inner < occurrences[i - 1].inner)
            qsort(occurrences, branch->occurrence_count, sizeof *occurrences, by_inner);

    struct weight self = {0}, total = {0};
    uint32_t counted_until = 0;
    for (uint32_t i = 0; i < branch->occurrence_count; i++) {
        const uint32_t inner = occurrences[i].inner, tip = occurrences[i].tip;
        add_weight(&self, paths_self(paths, inner));
        if (inner >= counted_until) {
            add_weight(&total, paths_total(paths, inner));
            counted_until = paths->nodes[inner].end;
        }
        branch->has_children |= direction == TOWARD_CALLERS ? paths->nodes[tip].parent != 0
                                                            : paths->nodes[tip].end > tip + 1;
    }
    branch->cost = paths_cost(paths, self, branch->self_only ? self : total);
}

/* Makes one branch for each label among the tips, and frees the list. */
static void gather(const struct paths *paths, struct occurrences *found, enum direction direction,
                   bool self_only, struct branches *branches)
{
    struct idmap branch_of_label = {0};
    const size_t first = branches->list.count;
    uint32_t *owners = reallocate(NULL, found->list.count, sizeof *owners);
    for (size_t i = 0; i < found->list.count; i++) {
        const label_id label = paths->nodes[found->list.items[i].tip].label;
        owners[i] = idmap_get(&branch_of_label, label);
        if (owners[i] == NO_ID) {
            owners[i] = (uint32_t)branches->list.count;
            idmap_put(&branch_of_label, label, owners[i]);
            ARRAY_PUSH(branches->list, (struct branch){.label = label, .self_only = self_only});
        }
        branches->list.items[owners[i]].occurrence_count++;
    }
    for (size_t i = first; i < branches->list.count; i++) {
        struct branch *branch = &branches->list.items[i];
        branch->occurrences =
            reallocate(NULL, branch->occurrence_count, sizeof *branch->occurrences);
        branch->occurrence_count = 0;
    }
    for (size_t i = 0; i < found->list.count; i++) {
        struct branch *branch = &branches->list.items[owners[i]];
        branch->occurrences[branch->occurrence_count++] = found->list.items[i];
    }
    for (size_t i = first; i < branches->list.count; i++)
        measure(paths, &branches->list.items[i], direction);
    free(owners);
    idmap_free(&branch_of_label);
    ARRAY_FREE(found->list);
}

static void add_children_of(const struct paths *paths, uint32_t node, struct occurrences *found)
{
    for (uint32_t child = node + 1; child < paths->nodes[node].end; child = paths->nodes[child].end)
        ARRAY_PUSH(found->list, (struct occurrence){child, child});
}

void paths_roots(const struct paths *paths, enum direction direction, struct branches *roots)
{
    struct occurrences found = {0};
    if (direction == TOWARD_CALLEES)
        add_children_of(paths, 0, &found);
    for (uint32_t node = 1; direction == TOWARD_CALLERS && node < paths->count; node++)
        if (paths_self(paths, node).value)
            ARRAY_PUSH(found.list, (struct occurrence){node, node});
    gather(paths, &found, direction, direction == TOWARD_CALLERS, roots);
}

struct branch paths_subject(const struct paths *paths, label_id label, enum direction direction)
{
    struct occurrences found = {0};
    for (uint32_t node = 1; node < paths->count; node++)
        if (paths->nodes[node].label == label)
            ARRAY_PUSH(found.list, (struct occurrence){node, node});
    struct branch subject = {.label = label,
                             .occurrences = found.list.items,
                             .occurrence_count = (uint32_t)found.list.count};
    measure(paths, &subject, direction);
    return subject;
}

void paths_children(const struct paths *paths, const struct branch *branch,
                    enum direction direction, struct branches *children)
{
    struct occurrences found = {0};
    for (uint32_t i = 0; i < branch->occurrence_count; i++) {
        const struct occurrence at = branch->occurrences[i];
        if (direction == TOWARD_CALLEES)
            add_children_of(paths, at.tip, &found);
        else if (paths->nodes[at.tip].parent)
            ARRAY_PUSH(found.list, (struct occurrence){at.inner, paths->nodes[at.tip].parent});
    }
    gather(paths, &found, direction, branch->self_only, children);
}
