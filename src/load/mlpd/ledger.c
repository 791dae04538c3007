#include "load/mlpd/ledger.h"

/* ---- Stacks ---- */

/* Walks the tree down to a call from its nearest caller whose stack is known. */
static void find_stack_slowly(struct ledger *ledger, const struct call_batch *batch, uint32_t call)
{
    struct methods *methods = ledger->methods;
    const struct call *list = batch->list.items;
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

static size_t split_into_chains(const struct call_batch *batch, struct chain *chains)
{
    const struct call *list = batch->list.items;
    const uint32_t first = batch->first, last = (uint32_t)batch->list.count - 1;
    size_t count = 0;
    for (uint32_t at = first; at < last; at++) {
        chains[count].last = at - first;
        count += list[at + 1].caller != at;
    }
    chains[count++].last = last - first;
    for (size_t i = 0; i < count; i++)
        chains[i].first = i ? chains[i - 1].last + 1 : 0;
    return count;
}

/* The chains climb side by side, so that their cache misses overlap. */
static void climb(const struct stack *nodes, stack_id *stacks, struct chain *chains, size_t count)
{
    while (count) {
        size_t climbing = 0;
        for (size_t i = 0; i < count; i++) {
            const uint32_t first = chains[i].first, last = chains[i].last - 1;
            stacks[last] = nodes[stacks[last + 1]].parent;
            __builtin_prefetch(&nodes[stacks[last]]);
            chains[climbing] = (struct chain){first, last};
            climbing += last > first;
        }
        count = climbing;
    }
}

/* Only the last call of each chain is looked up. The others' stacks are its ancestors. */
static void find_stacks(struct ledger *ledger, const struct call_batch *batch, size_t size)
{
    ARRAY_RESERVE(ledger->stacks, size);
    ARRAY_RESERVE(ledger->chains, size);
    ARRAY_RESERVE(ledger->unknown, size);
    stack_id *stacks = memset(ledger->stacks.items, 0xff, size * sizeof *stacks);
    struct chain *chains = ledger->chains.items;
    const size_t count = split_into_chains(batch, chains);
    const struct call *calls = &batch->list.items[batch->first];
    struct path_cache *paths = &ledger->methods->paths;
    const struct stacks *tree = &ledger->methods->profile->stacks;
    const bool is_cut = batch->list.count > DEEPEST_STACK;

    for (size_t i = 0; i < count; i++)
        path_cache_prefetch(paths, calls[chains[i].last].path);
    size_t climbing = 0;
    for (size_t i = 0; i < count; i++) {
        const struct chain chain = chains[i];
        const uint64_t path = calls[chain.last].path;
        const struct known_path *known = path_cache_find(paths, path, path);
        if (known && !is_cut) {
            stacks[chain.last] = known->stack;
            __builtin_prefetch(&tree->nodes.items[known->stack]);
            chains[climbing] = chain;
            climbing += chain.last > chain.first;
        } else {
            find_stack_slowly(ledger, batch, chain.last);
            path_cache_add(paths, (struct known_path){path, stacks[chain.last], NO_ID});
        }
    }
    climb(tree->nodes.items, stacks, chains, climbing);
}

/* ---- Sums ---- */

static void flush_sheet(struct ledger *ledger, struct sheet *sheet)
{
    struct sample_row rows[256];
    for (size_t done = 0, count; done < sheet->used.count; done += count) {
        count = MINIMUM(sheet->used.count - done, COUNT_OF(rows));
        for (size_t i = 0; i < count; i++) {
            const stack_id stack = sheet->used.items[done + i];
            struct call_sum *sum = &sheet->sums.items[stack];
            rows[i] = (struct sample_row){sum->self, sum->count, stack, sheet->series, 0};
            *sum = (struct call_sum){0};
        }
        samples_add_batch(&ledger->methods->profile->samples, sheet->window.start, rows, count);
    }
    sheet->used.count = 0;
}

static struct sheet *sheet_for(struct ledger *ledger, const struct call_batch *batch)
{
    struct sheet *sheet = ledger->sheets;
    for (struct sheet *other = sheet + 1; other < ledger->sheets + SHEETS; other++)
        if (sheet->series != batch->series &&
            (other->series == batch->series || other->last_use < sheet->last_use))
            sheet = other;
    if (sheet->series != batch->series || sheet->window.end != batch->window.end ||
        sheet->window.start != batch->window.start)
        flush_sheet(ledger, sheet);
    sheet->series = batch->series;
    sheet->window = batch->window;
    sheet->last_use = ++ledger->batches;
    return sheet;
}

static void add_to_sheet(struct sheet *sheet, const struct call *calls, const stack_id *stacks,
                         size_t count, uint32_t entries)
{
    enum { AHEAD = 64 };
    struct call_sum *sums = sheet->sums.items;
    stack_id *used = &sheet->used.items[sheet->used.count];
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&sums[stacks[MINIMUM(i + AHEAD, count - 1)]]);
        const struct call_sum before = sums[stacks[i]];
        sums[stacks[i]] = (struct call_sum){before.self + calls[i].self, before.count + entries};
        *used = stacks[i];
        used += !(before.self | before.count) & (calls[i].self || entries);
    }
    sheet->used.count = (size_t)(used - sheet->used.items);
}

static void enter_batch(struct ledger *ledger, const struct call_batch *batch)
{
    const size_t size = batch->list.count - batch->first, old = batch->first_new - batch->first;
    find_stacks(ledger, batch, size);
    struct sheet *sheet = sheet_for(ledger, batch);
    ARRAY_EXTEND(sheet->sums, ledger->methods->profile->stacks.nodes.count);
    ARRAY_RESERVE(sheet->used, sheet->used.count + size);
    const struct call *calls = &batch->list.items[batch->first];
    add_to_sheet(sheet, calls, ledger->stacks.items, old, 0);
    add_to_sheet(sheet, calls + old, ledger->stacks.items + old, size - old, 1);
}

/* ---- The queue ---- */

static void enter_queued(void *state, size_t slot)
{
    struct ledger *ledger = state;
    enter_batch(ledger, &ledger->queue[slot]);
}

void ledger_init(struct ledger *ledger, struct methods *methods, struct pipeline *pipeline)
{
    ledger->methods = methods;
    ledger->pipeline = pipeline;
    for (size_t i = 0; i < SHEETS; i++)
        ledger->sheets[i].series = NO_ID;
}

const stack_id *ledger_enter(struct ledger *ledger, const struct call_batch *batch)
{
    pipeline_drain(ledger->pipeline);
    enter_batch(ledger, batch);
    return ledger->stacks.items;
}

call_list ledger_spare_list(struct ledger *ledger)
{
    call_list *kept = &ledger->queue[pipeline_slot(ledger->pipeline)].list;
    const call_list list = *kept;
    *kept = (call_list){0};
    return list;
}

void ledger_queue(struct ledger *ledger, const struct call_batch *batch)
{
    struct call_batch *slot = &ledger->queue[pipeline_slot(ledger->pipeline)];
    ARRAY_FREE(slot->list);
    *slot = *batch;
    pipeline_submit(ledger->pipeline, enter_queued, ledger);
}

void ledger_flush(struct ledger *ledger)
{
    pipeline_drain(ledger->pipeline);
    for (size_t i = 0; i < SHEETS; i++)
        flush_sheet(ledger, &ledger->sheets[i]);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < PIPELINE_SLOTS; i++)
        ARRAY_FREE(ledger->queue[i].list);
    for (size_t i = 0; i < SHEETS; i++) {
        ARRAY_FREE(ledger->sheets[i].sums);
        ARRAY_FREE(ledger->sheets[i].used);
    }
    ARRAY_FREE(ledger->stacks);
    ARRAY_FREE(ledger->chains);
    ARRAY_FREE(ledger->unknown);
}
