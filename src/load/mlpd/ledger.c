#include "load/mlpd/ledger.h"

/* ---- Stacks ---- */

/* Walks the tree down to a call from its nearest caller whose stack is known. */
static void find_stack_slowly(struct ledger *ledger, const struct call_batch *batch, uint32_t call)
{
    struct methods *methods = ledger->methods;
    const struct traced_call *list = batch->list.items;
    stack_id *stacks = ledger->stacks.items;
    uint32_t *unknown = ledger->unknown.items, count = 0, at = batch->first + call;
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
static void follow_missed(struct ledger *ledger, const struct call_batch *batch, size_t size)
{
    ARRAY_RESERVE(ledger->frames, size);
    const struct traced_call *calls = &batch->list.items[batch->first];
    stack_id *stacks = ledger->stacks.items;
    frame_id *frames = ledger->frames.items;
    ledger->walks.count = 0;
    ARRAY_EACH (descent, ledger->missed) {
        const uint32_t first = descent->first, caller = calls[first].caller;
        const stack_id start =
            caller < batch->first ? batch->caller_stack : stacks[caller - batch->first];
        if (start == NO_ID)
            continue;
        for (uint32_t at = first; at <= descent->last; at++)
            frames[at] = methods_frame(ledger->methods, calls[at].method);
        ARRAY_PUSH(ledger->walks, (struct stack_walk){start, descent->last - first + 1,
                                                      frames + first, stacks + first});
    }
    stacks_follow(&ledger->methods->profile->stacks, ledger->walks.items, ledger->walks.count);
}

/* Only the last call of each descent is looked up. The others' stacks are its ancestors. */
static void find_stacks(struct ledger *ledger, const struct call_batch *batch, size_t size)
{
    ARRAY_RESERVE(ledger->stacks, size);
    ARRAY_RESERVE(ledger->descents, size);
    ARRAY_RESERVE(ledger->unknown, size);
    stack_id *stacks = memset(ledger->stacks.items, 0xff, size * sizeof *stacks);
    struct descent *descents = ledger->descents.items;
    const size_t count = split_into_descents(batch, descents);
    const struct traced_call *calls = &batch->list.items[batch->first];
    struct path_cache *paths = &ledger->methods->paths;
    const struct stacks *tree = &ledger->methods->profile->stacks;
    const bool is_cut = batch->list.count > DEEPEST_STACK;

    for (size_t i = 0; i < count; i++)
        path_cache_prefetch(paths, calls[descents[i].last].path);
    size_t climbing = ledger->missed.count = 0;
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
            ARRAY_PUSH(ledger->missed, descent);
        }
    }
    climb(tree->nodes.items, stacks, descents, climbing);
    if (!is_cut)
        follow_missed(ledger, batch, size);
    ARRAY_EACH (descent, ledger->missed) {
        const uint32_t last = descent->last;
        find_stack_slowly(ledger, batch, last);
        if (!path_cache_find(paths, calls[last].path, calls[last].path))
            path_cache_add(paths, (struct known_path){calls[last].path, stacks[last], NO_ID});
    }
}

/* ---- Sums ---- */

enum { AHEAD = 64 };

static void flush_window(struct ledger *ledger, struct window_sums *open)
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
        samples_add_batch(&ledger->methods->profile->samples, open->window.start, rows, count);
    }
    open->used.count = 0;
}

static struct window_sums *window_for(struct ledger *ledger, const struct call_batch *batch)
{
    struct window_sums *open = ledger->windows;
    for (struct window_sums *other = open + 1; other < ledger->windows + OPEN_WINDOWS; other++)
        if (open->series != batch->series &&
            (other->series == batch->series || other->last_use < open->last_use))
            open = other;
    if (open->series != batch->series || open->window.end != batch->window.end ||
        open->window.start != batch->window.start)
        flush_window(ledger, open);
    open->series = batch->series;
    open->window = batch->window;
    open->last_use = ++ledger->batches;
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

const stack_id *ledger_enter(struct ledger *ledger, const struct call_batch *batch)
{
    const size_t size = batch->list.count - batch->first, old = batch->first_new - batch->first;
    find_stacks(ledger, batch, size);
    struct window_sums *open = window_for(ledger, batch);
    ARRAY_EXTEND(open->sums, ledger->methods->profile->stacks.nodes.count);
    ARRAY_RESERVE(open->used, open->used.count + size);
    const struct traced_call *calls = &batch->list.items[batch->first];
    add_to_window(open, calls, ledger->stacks.items, old, 0);
    add_to_window(open, calls + old, ledger->stacks.items + old, size - old, 1);
    return ledger->stacks.items;
}

void ledger_flush(struct ledger *ledger)
{
    for (size_t i = 0; i < OPEN_WINDOWS; i++)
        flush_window(ledger, &ledger->windows[i]);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < OPEN_WINDOWS; i++) {
        ARRAY_FREE(ledger->windows[i].sums);
        ARRAY_FREE(ledger->windows[i].used);
    }
    ARRAY_FREE(ledger->stacks);
    ARRAY_FREE(ledger->descents);
    ARRAY_FREE(ledger->missed);
    ARRAY_FREE(ledger->walks);
    ARRAY_FREE(ledger->frames);
    ARRAY_FREE(ledger->unknown);
}
