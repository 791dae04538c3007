#include "query/labels/housekeeping.h"

static bool *mark_stacks(const struct profile *profile, const bool *functions)
{
    const struct stack *nodes = profile->stacks.nodes.items;
    bool *stacks = allocate_zeroed(profile->stacks.nodes.count, sizeof *stacks);
    for (stack_id id = 1; id < profile->stacks.nodes.count; id++)
        stacks[id] =
            stacks[nodes[id].parent] || functions[profile->frames.items[nodes[id].frame].function];
    return stacks;
}

static void find_stacks(const struct profile *profile, struct housekeeping *found)
{
    bool *functions = allocate_zeroed(profile->functions.count, sizeof *functions);
    EACH_RUNTIME (id) {
        const string_list starts = runtime_table[id]->housekeeping_functions;
        for (size_t i = 0; starts && i < profile->functions.count; i++) {
            if (!starts_with_any(profile->functions.items[i].name, starts))
                continue;
            functions[i] = true;
            found->runtimes |= 1U << id;
        }
    }
    found->stacks = found->runtimes ? mark_stacks(profile, functions) : NULL;
    free(functions);
}

struct housekeeping find_housekeeping(const struct profile *profile)
{
    struct housekeeping found = {.threads = allocate_zeroed(profile->threads.count, sizeof(bool))};
    find_stacks(profile, &found);
    found.is_empty = !found.stacks;
    found.runtimes |= profile_runtimes(profile);
    EACH_RUNTIME (id) {
        for (size_t i = 0; found.runtimes >> id & 1 && i < profile->threads.count; i++) {
            const char *name = profile->threads.items[i].name;
            found.threads[i] |= name && matches_any(name, runtime_table[id]->housekeeping_threads);
            found.is_empty &= !found.threads[i];
        }
    }
    return found;
}

void housekeeping_free(struct housekeeping *housekeeping)
{
    free(housekeeping->threads);
    free(housekeeping->stacks);
}
