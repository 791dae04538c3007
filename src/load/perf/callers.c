#include "load/perf/callers.h"

#include "load/perf/abi.h"

enum {
    WORD = sizeof(uint64_t),
    GROUP = 4,
    MOST_GROUPS = LARGEST_RECORD / WORD / GROUP,
    FEWEST_SLOTS = 1 << 12,
    STACKS_FOR_EACH_SLOT = 2,
};

static struct idmap_slot *slot_of(const struct known_callers *known, uint64_t hash)
{
    return &known->slots[hash >> 32 & known->mask];
}

static void grow(struct known_callers *known)
{
    const struct known_callers old = *known;
    known->mask = old.slots ? old.mask * 4 + 3 : FEWEST_SLOTS - 1;
    known->slots = allocate_zeroed(known->mask + 1, sizeof *known->slots);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].id_plus_one)
            *slot_of(known, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

/* Counting from the outermost. */
static inline uint64_t address_at(const struct cursor *addresses, size_t depth)
{
    uint64_t address;
    memcpy(&address, addresses->data + addresses->size - (depth + 1) * WORD, WORD);
    return addresses->swap ? __builtin_bswap64(address) : address;
}

static inline stack_id extend(struct frames *frames, const struct space *space, stack_id stack,
                              const struct cursor *addresses, size_t from, size_t to)
{
    for (size_t depth = from; depth < to; depth++) {
        const uint64_t address = address_at(addresses, depth);
        if (address)
            stack = stacks_intern(&frames->profile->stacks, stack,
                                  frames_find(frames, space, address, true));
    }
    return stack;
}

stack_id callers_intern(struct known_callers *known, struct frames *frames,
                        const struct space *space, stack_id root, struct cursor addresses)
{
    const size_t count = cursor_left(&addresses) / WORD;
    const size_t groups = frames_depend_on_time(frames) ? 0 : count / GROUP;
    if (frames->profile->stacks.nodes.count > known->mask * STACKS_FOR_EACH_SLOT)
        grow(known);

    uint64_t hashes[MOST_GROUPS], hash = hash_pair(space->version, root);
    for (size_t group = 0; group < groups; group++) {
        for (size_t i = 0; i < GROUP; i++)
            hash = hash_number(hash + address_at(&addresses, group * GROUP + i));
        hashes[group] = hash | 1; /* an empty slot is zero */
        __builtin_prefetch(slot_of(known, hash));
    }
    size_t group = groups;
    while (group && slot_of(known, hashes[group - 1])->key != hashes[group - 1])
        group--;
    stack_id stack = group ? slot_of(known, hashes[group - 1])->id_plus_one - 1 : root;
    for (; group < groups; group++) {
        stack = extend(frames, space, stack, &addresses, group * GROUP, (group + 1) * GROUP);
        *slot_of(known, hashes[group]) = (struct idmap_slot){hashes[group], stack + 1};
    }
    return extend(frames, space, stack, &addresses, groups * GROUP, count);
}

void callers_free(struct known_callers *known)
{
    free(known->slots);
}
