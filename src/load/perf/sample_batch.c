#include "load/perf/sample_batch.h"

#include <linux/perf_event.h>

enum {
    WORD = sizeof(uint64_t),
    GROUP = 4,
    /* Nearly every walk starts from one of this many longest prefixes. */
    LIKELY_PREFIXES = 2,
    FEWEST_KNOWN = 1 << 12,
    STACKS_FOR_EACH_KNOWN = 3,
};

static struct idmap_slot *known_slot(const struct sample_batch *batch, uint64_t prefix)
{
    return &batch->known[prefix >> 32 & batch->known_mask];
}

static void grow_known(struct sample_batch *batch)
{
    struct idmap_slot *old = batch->known;
    const size_t old_count = old ? batch->known_mask + 1 : 0;
    batch->known_mask = MAXIMUM(old_count * 4, FEWEST_KNOWN) - 1;
    batch->known = allocate_zeroed(batch->known_mask + 1, sizeof *batch->known);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].key)
            *known_slot(batch, old[i].key) = old[i];
    free(old);
}

static size_t caller_count(const struct batch_walk *walk)
{
    return cursor_left(&walk->callers) / WORD;
}

/* Counting from the outermost. */
static inline uint64_t caller_at(const struct batch_walk *walk, size_t depth)
{
    uint64_t address;
    memcpy(&address, walk->callers.data + walk->callers.size - (depth + 1) * WORD, WORD);
    return walk->callers.swap ? __builtin_bswap64(address) : address;
}

/* A sum with random odd factors tells groups apart as well as a hash, for a third of the work. */
static inline uint64_t weigh_group(const struct batch_walk *walk, size_t group)
{
    const size_t at = group * GROUP;
    return caller_at(walk, at) * 0xd1a7f3c58b29e46dU +
           caller_at(walk, at + 1) * 0x8f6c2d91b47ae053U +
           caller_at(walk, at + 2) * 0xa3e95b07c6d1842fU +
           caller_at(walk, at + 3) * 0xc74b18ed3f60a9b5U;
}

static void hash_prefixes(struct sample_batch *batch, struct batch_walk *walk)
{
    const size_t count = batch->native->time != NO_TIME ? 0 : caller_count(walk) / GROUP;
    ARRAY_RESERVE(batch->prefixes, batch->prefixes.count + count);
    walk->first_prefix = batch->prefixes.count;
    walk->prefix_count = count;
    batch->prefixes.count += count;
    uint64_t hash = hash_pair(walk->space->version, walk->stack);
    for (size_t i = 0; i < count; i++) {
        hash = hash_number(hash + weigh_group(walk, i)) | 1; /* an empty slot holds 0 */
        batch->prefixes.items[walk->first_prefix + i] = hash;
        if (i + LIKELY_PREFIXES >= count)
            __builtin_prefetch(known_slot(batch, hash));
    }
}

void batch_add_stack(struct sample_batch *batch, struct cursor callers, const struct space *user)
{
    struct stack_builder *inner = &batch->native->stack;
    if (batch->count == BATCH_SIZE)
        batch_flush(batch);
    if (inner->profile->stacks.nodes.count > batch->known_mask * STACKS_FOR_EACH_KNOWN)
        grow_known(batch);
    struct batch_walk *walk = &batch->walks[batch->count++];
    walk->space = user;
    walk->callers = callers;
    walk->stack = stack_base(inner);
    walk->leaf = inner->frames.items[0];
    walk->cut = inner->cut;
    walk->samples = 0;
    walk->first_inner = batch->inner_frames.count;
    walk->inner_count = inner->frames.count;
    ARRAY_RESERVE(batch->inner_frames, walk->first_inner + inner->frames.count);
    for (size_t i = inner->frames.count; i; i--)
        batch->inner_frames.items[batch->inner_frames.count++] = inner->frames.items[i - 1];
    hash_prefixes(batch, walk);
}

void batch_add_sample(struct sample_batch *batch, series_id series, uint64_t time, uint64_t value)
{
    ARRAY_PUSH(batch->tallies, (struct batch_tally){batch->count - 1, series, time, value});
}

/* False, and starts to fetch the others, if none of the likely prefixes is known. */
static bool has_likely_prefix(const struct sample_batch *batch, const struct batch_walk *walk)
{
    const uint64_t *prefixes = batch->prefixes.items + walk->first_prefix;
    for (size_t i = walk->prefix_count; i--;) {
        if (i + LIKELY_PREFIXES < walk->prefix_count)
            __builtin_prefetch(known_slot(batch, prefixes[i]));
        else if (known_slot(batch, prefixes[i])->key == prefixes[i])
            return true;
    }
    return false;
}

static void find_start(struct sample_batch *batch, struct batch_walk *walk)
{
    const uint64_t *prefixes = batch->prefixes.items + walk->first_prefix;
    size_t count = walk->prefix_count;
    while (count && known_slot(batch, prefixes[count - 1])->key != prefixes[count - 1])
        count--;
    if (count)
        walk->stack = known_slot(batch, prefixes[count - 1])->id_plus_one - 1;
    walk->depth = count * GROUP;
    __builtin_prefetch(&batch->native->profile->stacks.nodes.items[walk->stack]);
    for (size_t depth = walk->depth; depth < caller_count(walk); depth++)
        __builtin_prefetch(
            recent_slot(batch->native, recent_key(walk->space, caller_at(walk, depth), true)));
}

static void plan_steps(struct sample_batch *batch, struct batch_walk *walk)
{
    const size_t count = caller_count(walk);
    ARRAY_RESERVE(batch->steps, batch->steps.count + count + walk->inner_count);
    struct batch_step *step = batch->steps.items + batch->steps.count;
    for (size_t depth = walk->depth; depth < count; depth++) {
        const uint64_t address = caller_at(walk, depth);
        const bool ends_prefix = depth % GROUP == GROUP - 1 && walk->prefix_count;
        if (address && address < PERF_CONTEXT_MAX)
            *step++ = (struct batch_step){
                native_frame(batch->native, walk->space, address, true),
                ends_prefix ? batch->prefixes.items[walk->first_prefix + depth / GROUP] : 0};
    }
    for (size_t i = 0; i < walk->inner_count; i++)
        *step++ = (struct batch_step){.frame = batch->inner_frames.items[walk->first_inner + i]};
    walk->next_step = batch->steps.count;
    walk->end_step = batch->steps.count = (size_t)(step - batch->steps.items);
    stacks_prefetch(&batch->native->profile->stacks, walk->stack,
                    batch->steps.items[walk->next_step].frame);
}

/* Goes on for as long as the next stack is close at hand. Returns whether any steps are left. */
static bool advance(struct sample_batch *batch, struct batch_walk *walk)
{
    struct stacks *stacks = &batch->native->profile->stacks;
    const struct batch_step *steps = batch->steps.items;
    for (bool is_close = true; is_close;) {
        const struct batch_step *step = &steps[walk->next_step++];
        const stack_id parent = walk->stack;
        walk->stack = stacks_intern(stacks, parent, step->frame);
        if (step->prefix)
            *known_slot(batch, step->prefix) = (struct idmap_slot){step->prefix, walk->stack + 1};
        if (walk->next_step == walk->end_step)
            return false;
        is_close = (walk->stack == parent + 1 || walk->stack + 1 == stacks->nodes.count) &&
                   stacks_is_first_child(stacks, walk->stack, step[1].frame);
    }
    stacks_prefetch(stacks, walk->stack, steps[walk->next_step].frame);
    return true;
}

static void add_samples(struct sample_batch *batch)
{
    struct samples *samples = &batch->native->profile->samples;
    struct stack_builder *builder = &batch->native->stack;
    ARRAY_EACH (tally, batch->tallies) {
        const struct batch_walk *walk = &batch->walks[tally->walk];
        __builtin_prefetch(samples_recent_row(samples, tally->series, walk->stack));
        if (walk->leaf < builder->self_samples.count)
            __builtin_prefetch(&builder->self_samples.items[walk->leaf]);
    }
    ARRAY_EACH (tally, batch->tallies) {
        const struct batch_walk *walk = &batch->walks[tally->walk];
        const uint32_t row = *samples_recent_row(samples, tally->series, walk->stack);
        if (row < samples->rows.count)
            __builtin_prefetch(&samples->rows.items[row]);
    }
    ARRAY_EACH (tally, batch->tallies)
        samples_add(samples, tally->series, batch->walks[tally->walk].stack, tally->time,
                    tally->value, 1);
    for (size_t i = 0; samples->trace.budget && i < batch->tallies.count; i++) {
        const struct batch_tally *tally = &batch->tallies.items[i];
        trace_add(
            batch->native->profile,
            sample_span(tally->series, batch->walks[tally->walk].stack, tally->time, tally->value));
    }
    for (const struct batch_walk *walk = batch->walks; walk < batch->walks + batch->count; walk++)
        stack_count(builder, walk->leaf, walk->cut, walk->samples);
}

static void add_to_history(const struct sample_batch *batch)
{
    const struct profile *profile = batch->native->profile;
    ARRAY_EACH (tally, batch->tallies) {
        const struct series *series = &profile->samples.series.items[tally->series];
        history_add(batch->history, series->thread, tally->time, batch->walks[tally->walk].stack);
    }
}

void batch_flush(struct sample_batch *batch)
{
    struct batch_walk *unfinished[BATCH_SIZE];
    size_t count = batch->count;
    size_t unlikely = 0;
    for (size_t i = 0; i < count; i++)
        if (has_likely_prefix(batch, &batch->walks[i]))
            find_start(batch, &batch->walks[i]);
        else
            unfinished[unlikely++] = &batch->walks[i];
    for (size_t i = 0; i < unlikely; i++)
        find_start(batch, unfinished[i]);
    for (size_t i = 0; i < count; i++)
        plan_steps(batch, unfinished[i] = &batch->walks[i]);
    for (size_t left = 0; count; count = left, left = 0)
        for (size_t i = 0; i < count; i++)
            if (advance(batch, unfinished[i]))
                unfinished[left++] = unfinished[i];
    add_samples(batch);
    if (batch->history)
        add_to_history(batch);
    batch->count = batch->prefixes.count = batch->inner_frames.count = 0;
    batch->steps.count = batch->tallies.count = 0;
}

void batch_free(struct sample_batch *batch)
{
    ARRAY_FREE(batch->prefixes);
    ARRAY_FREE(batch->inner_frames);
    ARRAY_FREE(batch->steps);
    ARRAY_FREE(batch->tallies);
    free(batch->known);
}
