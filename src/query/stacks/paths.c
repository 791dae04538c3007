#include "query/stacks/paths.h"

#include <string.h>

#include "base/cancel.h"

/* Looking further up would take quadratic time on very deep stacks. */
enum { LONGEST_FOLDED_CYCLE = 200 };

/* How far ahead a pass starts to fetch what it will need. */
enum { AHEAD = 32 };

enum stack_use { HAS_SAMPLES = 1, ON_A_PATH = 2 };

/* In `node_of_stack`: the stack's last function is hidden, so its calls are not the node's. */
#define NOT_ITS_CALLS (UINT32_C(1) << 31)

/* A node in the order of its making, which is after its parent. */
struct draft {
    label_id label;
    uint32_t parent;
    union {
        struct {
            uint32_t descendants, later; /* `later` nodes follow its own among its parent's */
        };
        struct {
            uint32_t place, end;
        };
    };
};

struct drafts {
    ARRAY(struct draft) list;
};

static uint8_t *find_uses(const struct lens *lens, const bool *mask)
{
    const struct profile *profile = lens->catalog->profile;
    uint8_t *uses = allocate_zeroed(profile->stacks.nodes.count, 1);
    if (is_cancelled())
        return uses;
    EACH_SELECTED_ROW (row, &lens->selection)
        if (!mask || mask[row->stack])
            uses[row->stack] = HAS_SAMPLES;
    for (size_t stack = profile->stacks.nodes.count - 1; stack > 0; stack--)
        if (uses[stack])
            uses[profile->stacks.nodes.items[stack].parent] |= ON_A_PATH;
    return uses;
}

static inline uint32_t extend(struct drafts *drafts, uint32_t parent, label_id label, bool fold)
{
    uint32_t above = fold ? parent : 0;
    for (int left = LONGEST_FOLDED_CYCLE; above && left;
         left--, above = drafts->list.items[above].parent)
        if (drafts->list.items[above].label == label)
            return above;
    ARRAY_PUSH(drafts->list, (struct draft){.label = label, .parent = parent});
    return (uint32_t)drafts->list.count - 1;
}

static void draft_nodes(struct drafts *drafts, const struct lens *lens, const uint8_t *uses,
                        uint32_t *node_of_stack)
{
    const struct stack *stacks = lens->catalog->profile->stacks.nodes.items;
    const size_t count = lens->catalog->profile->stacks.nodes.count;
    ARRAY_RESERVE(drafts->list, count + 1);
    ARRAY_PUSH(drafts->list, (struct draft){.label = NO_ID});
    bool any_hidden = false;
    for (stack_id stack = 1; stack < count; stack++) {
        const struct stack later = stacks[MINIMUM(stack + AHEAD, count - 1)];
        __builtin_prefetch(&node_of_stack[later.parent]);
        __builtin_prefetch(&lens->frames[later.frame]);
        if (!uses[stack])
            continue;
        const struct frame_view *frame = &lens->frames[stacks[stack].frame];
        uint32_t node = node_of_stack[stacks[stack].parent];
        const bool resumes =
            lens->any_ends_in_split && node && frame->labels.count &&
            lens->frames[stacks[stacks[stack].parent].frame].ends_in_split &&
            drafts->list.items[node].label == lens->labels.items[frame->labels.start];
        for (uint32_t i = resumes; i < frame->labels.count; i++)
            node = extend(drafts, node, lens->labels.items[frame->labels.start + i],
                          lens->scope.fold_recursion);
        node_of_stack[stack] = node;
        any_hidden |= frame->hides_function;
    }

    /* A hidden frame's cost goes to its caller, if it has one. Calls are never the caller's. */
    for (stack_id stack = 1; any_hidden && stack < count; stack++) {
        if (!(uses[stack] & HAS_SAMPLES) || !lens->frames[stacks[stack].frame].hides_function)
            continue;
        if (!node_of_stack[stack] || lens->selection.metric.measure == MEASURE_CALLS)
            node_of_stack[stack] = extend(drafts, node_of_stack[stack], lens->rest, false);
        else if (lens->selection.metric.tally == TALLY_CALLS)
            node_of_stack[stack] |= NOT_ITS_CALLS;
    }
}

static void put_in_preorder(struct paths *paths, struct drafts *drafts, size_t stack_count)
{
    struct draft *list = drafts->list.items;
    const uint32_t count = paths->count = (uint32_t)drafts->list.count;
    for (uint32_t i = count - 1; i > 0; i--) {
        __builtin_prefetch(&list[list[i - MINIMUM(i, AHEAD)].parent]);
        struct draft *parent = &list[list[i].parent];
        list[i].later = parent->descendants;
        parent->descendants += list[i].descendants + 1;
    }
    struct path_node *nodes = paths->nodes = reallocate(NULL, count, sizeof *nodes);
    list[0].place = 0;
    list[0].end = count;
    nodes[0] = (struct path_node){NO_ID, 0, count};
    bool has_callers = false;
    for (uint32_t i = 1; i < count; i++) {
        __builtin_prefetch(&list[list[MINIMUM(i + AHEAD, count - 1)].parent]);
        const struct draft draft = list[i], parent = list[draft.parent];
        const uint32_t end = parent.end - draft.later, place = end - draft.descendants - 1;
        nodes[place] = (struct path_node){draft.label, parent.place, end};
        list[i].place = place;
        list[i].end = end;
        has_callers |= draft.parent != 0;
    }
    paths->has_callers = has_callers;
    for (size_t stack = 1; stack < stack_count; stack++) {
        const uint32_t node = paths->node_of_stack[stack];
        paths->node_of_stack[stack] = list[node & ~NOT_ITS_CALLS].place | (node & NOT_ITS_CALLS);
    }
}

/* The sums take over the drafts' memory, since fresh pages would cost as much as the adding. */
static void sum_weights(struct paths *paths, const bool *mask, struct drafts *spent)
{
    const struct lens *lens = paths->lens;
    struct weight *before = reallocate(spent->list.items, (size_t)paths->count + 1, sizeof *before);
    paths->before = memset(before, 0, ((size_t)paths->count + 1) * sizeof *before);
    if (is_cancelled())
        return;
    EACH_SELECTED_ROW (row, &lens->selection) {
        if (span->items + span->count - row > 2 * AHEAD) {
            __builtin_prefetch(&paths->node_of_stack[row[2 * AHEAD].stack]);
            __builtin_prefetch(&before[paths_node_of(paths, row[AHEAD].stack) + 1]);
        }
        if (mask && !mask[row->stack])
            continue;
        const uint32_t node = paths->node_of_stack[row->stack];
        const struct weight weight = selection_weigh(&lens->selection, row);
        before[(node & ~NOT_ITS_CALLS) + 1].value += weight.value;
        before[(node & ~NOT_ITS_CALLS) + 1].count += node & NOT_ITS_CALLS ? 0 : weight.count;
    }
    for (uint32_t node = 1; node <= paths->count; node++) {
        before[node].value += before[node - 1].value;
        before[node].count += before[node - 1].count;
    }
}

void paths_build(struct paths *paths, const struct lens *lens)
{
    const size_t stack_count = lens->catalog->profile->stacks.nodes.count;
    *paths = (struct paths){
        .lens = lens, .node_of_stack = allocate_zeroed(stack_count, sizeof *paths->node_of_stack)};
    bool *mask = lens_stack_mask(lens);
    uint8_t *uses = find_uses(lens, mask);
    struct drafts drafts = {0};
    draft_nodes(&drafts, lens, uses, paths->node_of_stack);
    free(uses);
    put_in_preorder(paths, &drafts, stack_count);
    sum_weights(paths, mask, &drafts);
    free(mask);
}

void paths_free(struct paths *paths)
{
    free(paths->nodes);
    free(paths->before);
    free(paths->node_of_stack);
}

uint32_t paths_node_of(const struct paths *paths, stack_id stack)
{
    return paths->node_of_stack[stack] & ~NOT_ITS_CALLS;
}

static struct weight between(const struct paths *paths, uint32_t first, uint32_t end)
{
    return (struct weight){paths->before[end].value - paths->before[first].value,
                           paths->before[end].count - paths->before[first].count};
}

struct weight paths_self(const struct paths *paths, uint32_t node)
{
    return between(paths, node, node + 1);
}

struct weight paths_total(const struct paths *paths, uint32_t node)
{
    return between(paths, node, paths->nodes[node].end);
}

struct cost paths_cost(const struct paths *paths, struct weight self, struct weight total)
{
    const enum metric_tally tally = paths->lens->selection.metric.tally;
    const bool sampled = tally_is_samples(tally);
    return (struct cost){.self = self.value,
                         .total = total.value,
                         .self_samples = sampled ? self.count : UNKNOWN,
                         .total_samples = sampled ? total.count : UNKNOWN,
                         .count = tally == TALLY_CALLS ? self.count : UNKNOWN,
                         .estimated = metric_is_estimate(&paths->lens->selection.metric)};
}

void paths_flat(const struct paths *paths, struct cost *costs, bool *present, size_t label_count)
{
    struct sums {
        struct weight self, total;
        uint32_t counted_until;
    } *sums = allocate_zeroed(label_count, sizeof *sums);
    for (uint32_t node = 1; node < paths->count; node++) {
        struct sums *sum = &sums[paths->nodes[node].label];
        add_weight(&sum->self, paths_self(paths, node));
        if (node >= sum->counted_until) {
            add_weight(&sum->total, paths_total(paths, node));
            sum->counted_until = paths->nodes[node].end;
        }
    }
    for (size_t label = 0; label < label_count; label++) {
        present[label] = sums[label].counted_until;
        costs[label] = paths_cost(paths, sums[label].self, sums[label].total);
    }
    free(sums);
}
