#include "load/mlpd/call_sums.h"

/* ---- Stacks ---- */

/* Walks the tree down to a call from its nearest caller whose stack is known. */
static void find_stack_slowly(struct call_sums *call_sums, const struct call_batch *batch,
                              uint32_t call)
{
    struct methods *methods = call_sums->methods;
    const struct traced_call *list = batch->list.items;
    stack_id *stacks = call_sums->stacks.items;
    uint32_t *unknown = call_sums->unknown.items, count = 0, at = batch->first + call;
    for (; at >= batch->first && stacks[at - batch->first] == NO_ID; at = list[at].caller)
        unknown[count++] = at;
    stack_id stack = at < batch->first ? batch->caller_stack : stacks[at - batch->first];
    while (count--) {
        at = unknown[count];
        if (at > DEEPEST_STACK && at % DEEPEST_STACK == 1)
            stack = methods_named_stack(methods, TRUNCATED_NAME);
        stack = stacks[at - batch->first] = methods_extend(methods, stack, list[at].method);
    }
}

static size_t split_into_descents(const struct call_batch *batch, struct descent *descents)
{
    const struct traced_call *list = batch->list.items;
    const uint32_t first = batch->first, last = (uint32_t)batch->list.count - 1;
    size_t count = 0;
    for (uint32_t at = first; at < last; at++) {
        descents[count].last = at - first;
        count += list[at + 1].caller != at;
    }
    descents[count++].last = last - first;
    for (size_t i = 0; i < count; i++)
        descents[i].first = i ? descents[i - 1].last + 1 : 0;
    return count;
}

/* The descents climb side by side, so that their cache misses overlap. */
static void climb(const struct stack *nodes, stack_id *stacks, struct descent *descents,
                  size_t count)
{
    while (count) {
        size_t climbing = 0;
        for (size_t i = 0; i < count; i++) {
            const uint32_t first = descents[i].first, last = descents[i].last - 1;
            stacks[last] = nodes[stacks[last + 1]].parent;
            __builtin_prefetch(&nodes[stacks[last]]);
            descents[climbing] = (struct descent){first, last};
            climbing += last > first;
        }
        count = climbing;
    }
}

/* Finds what stacks there are already for the descents that the cache lacks. */
static void follow_missed(struct call_sums *call_sums, const struct call_batch *batch, size_t size)
{
    ARRAY_RESERVE(call_sums->frames, size);
    const struct traced_call *calls = &batch->list.items[batch->first];
    stack_id *stacks = call_sums->stacks.items;
    frame_id *frames = call_sums->frames.items;
    call_sums->walks.count = 0;
    ARRAY_EACH (descent, call_sums->missed) {
        const uint32_t first = descent->first, caller = calls[first].caller;
        const stack_id start =
            caller < batch->first ? batch->caller_stack : stacks[caller - batch->first];
        if (start == NO_ID)
            continue;
        for (uint32_t at = first; at <= descent->last; at++)
            frames[at] = methods_frame(call_sums->methods, calls[at].method);
        ARRAY_PUSH(call_sums->walks, (struct stack_walk){start, descent->last - first + 1,
                                                         frames + first, stacks + first});
    }
    stacks_follow(&call_sums->methods->profile->stacks, call_sums->walks.items,
                  call_sums->walks.count);
}

/* Only the last call of each descent is looked up. The others' stacks are its ancestors. */
static void find_stacks(struct call_sums *call_sums, const struct call_batch *batch, size_t size)
{
    ARRAY_RESERVE(call_sums->stacks, size);
    ARRAY_RESERVE(call_sums->descents, size);
    ARRAY_RESERVE(call_sums->unknown, size);
    stack_id *stacks = memset(call_sums->stacks.items, 0xff, size * sizeof *stacks);
    struct descent *descents = call_sums->descents.items;
    const size_t count = split_into_descents(batch, descents);
    const struct traced_call *calls = &batch->list.items[batch->first];
    struct path_cache *paths = &call_sums->methods->paths;
    const struct stacks *tree = &call_sums->methods->profile->stacks;
    const bool is_cut = batch->list.count > DEEPEST_STACK;

    for (size_t i = 0; i < count; i++)
        path_cache_prefetch(paths, calls[descents[i].last].path);
    size_t climbing = call_sums->missed.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct descent descent = descents[i];
        const uint64_t path = calls[descent.last].path;
        const struct known_path *known = path_cache_find(paths, path, path);
        if (known && !is_cut) {
            stacks[descent.last] = known->stack;
            __builtin_prefetch(&tree->nodes.items[known->stack]);
            descents[climbing] = descent;
            climbing += descent.last > descent.first;
        } else {
            ARRAY_PUSH(call_sums->missed, descent);
        }
    }
    climb(tree->nodes.items, stacks, descents, climbing);
    if (!is_cut)
        follow_missed(call_sums, batch, size);
    ARRAY_EACH (descent, call_sums->missed) {
        const uint32_t last = descent->last;
        find_stack_slowly(call_sums, batch, last);
        if (!path_cache_find(paths, calls[last].path, calls[last].path))
            path_cache_add(paths, (struct known_path){calls[last].path, stacks[last], NO_ID});
    }
}

/* ---- Sums ---- */

enum { AHEAD = 64 };

static void flush_window(struct call_sums *call_sums, struct window_sums *open)
{
    struct sample_row rows[256];
    for (size_t done = 0, count; done < open->used.count; done += count) {
        count = MINIMUM(open->used.count - done, COUNT_OF(rows));
        for (size_t i = 0; i < count; i++) {
            const size_t later = MINIMUM(done + i + AHEAD, open->used.count - 1);
            __builtin_prefetch(&open->sums.items[open->used.items[later]]);
            const stack_id stack = open->used.items[done + i];
            struct call_sum *sum = &open->sums.items[stack];
            rows[i] = (struct sample_row){sum->self, sum->count, stack, open->series, 0};
            *sum = (struct call_sum){0};
        }
        samples_add_batch(&call_sums->methods->profile->samples, open->window.start, rows, count);
    }
    open->used.count = 0;
}

static struct window_sums *window_for(struct call_sums *call_sums, const struct call_batch *batch)
{
    struct window_sums *open = call_sums->windows;
    for (struct window_sums *other = open + 1; other < call_sums->windows + OPEN_WINDOWS; other++)
        if (open->series != batch->series &&
            (other->series == batch->series || other->last_use < open->last_use))
            open = other;
    if (open->series != batch->series || open->window.end != batch->window.end ||
        open->window.start != batch->window.start)
        flush_window(call_sums, open);
    open->series = batch->series;
    open->window = batch->window;
    open->last_use = ++call_sums->batches;
    return open;
}

static void add_to_window(struct window_sums *open, const struct traced_call *calls,
                          const stack_id *stacks, size_t count, uint32_t entries)
{
    struct call_sum *sums = open->sums.items;
    stack_id *used = &open->used.items[open->used.count];
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&sums[stacks[MINIMUM(i + AHEAD, count - 1)]]);
        const struct call_sum before = sums[stacks[i]];
        sums[stacks[i]] = (struct call_sum){before.self + calls[i].self, before.count + entries};
        *used = stacks[i];
        used += !(before.self | before.count) & (calls[i].self || entries);
    }
    open->used.count = (size_t)(used - open->used.items);
}

const stack_id *call_sums_add(struct call_sums *call_sums, const struct call_batch *batch)
{
    const size_t size = batch->list.count - batch->first, old = batch->first_new - batch->first;
    find_stacks(call_sums, batch, size);
    struct window_sums *open = window_for(call_sums, batch);
    ARRAY_EXTEND(open->sums, call_sums->methods->profile->stacks.nodes.count);
    ARRAY_RESERVE(open->used, open->used.count + size);
    const struct traced_call *calls = &batch->list.items[batch->first];
    add_to_window(open, calls, call_sums->stacks.items, old, 0);
    add_to_window(open, calls + old, call_sums->stacks.items + old, size - old, 1);
    return call_sums->stacks.items;
}

void call_sums_flush(struct call_sums *call_sums)
{
    for (size_t i = 0; i < OPEN_WINDOWS; i++)
        flush_window(call_sums, &call_sums->windows[i]);
}

void call_sums_free(struct call_sums *call_sums)
{
    for (size_t i = 0; i < OPEN_WINDOWS; i++) {
        ARRAY_FREE(call_sums->windows[i].sums);
        ARRAY_FREE(call_sums->windows[i].used);
    }
    ARRAY_FREE(call_sums->stacks);
    ARRAY_FREE(call_sums->descents);
    ARRAY_FREE(call_sums->missed);
    ARRAY_FREE(call_sums->walks);
    ARRAY_FREE(call_sums->frames);
    ARRAY_FREE(call_sums->unknown);
}
