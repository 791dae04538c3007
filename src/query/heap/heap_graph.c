#include "query/heap/heap_graph.h"

static uint32_t *allocate_ids(size_t count)
{
    return allocate_zeroed(count, sizeof(uint32_t));
}

/* ---- Holders: breadth first from the roots ---- */

enum { UNREACHED = INT32_MAX };

struct holder_search {
    const struct heap_graph *graph;
    uint32_t *holder, *order;
    size_t reached, visited;
};

static void reach(struct holder_search *search, uint32_t object, uint32_t holder)
{
    if (object != NO_ID && search->holder[object] == UNREACHED) {
        search->holder[object] = holder;
        search->order[search->reached++] = object;
    }
}

static bool spread(struct holder_search *search, struct heap_cancel cancel)
{
    const struct heap_graph *graph = search->graph;
    for (; search->visited < search->reached; search->visited++) {
        if (heap_cancelled(cancel, search->visited))
            return false;
        const uint32_t object = search->order[search->visited];
        for (uint32_t i = graph->first_reference[object]; i < graph->first_reference[object + 1];
             i++)
            reach(search, graph->references[i], object);
    }
    return true;
}

/* What no recorded root reaches: first from objects that nothing refers to, then the cycles. */
static bool spread_from_orphans(struct holder_search *search, struct heap_cancel cancel)
{
    const struct heap_graph *graph = search->graph;
    bool *is_referred_to = allocate_zeroed(graph->count, sizeof *is_referred_to);
    for (uint32_t i = 0; i < graph->first_reference[graph->count]; i++)
        is_referred_to[graph->references[i]] = true;
    for (uint32_t object = 0; object < graph->count; object++)
        if (!is_referred_to[object])
            reach(search, object, NO_ID);
    free(is_referred_to);
    bool goes_on = spread(search, cancel);
    for (uint32_t object = 0; goes_on && search->reached < graph->count; object++) {
        reach(search, object, NO_ID);
        goes_on = spread(search, cancel);
    }
    return goes_on;
}

bool heap_find_holders(const struct heap_shot *shot, struct heap_graph *graph,
                       struct heap_cancel cancel)
{
    if (graph->holder)
        return true;
    struct holder_search search = {graph, allocate_ids(graph->count), allocate_ids(graph->count), 0,
                                   0};
    for (uint32_t object = 0; object < graph->count; object++)
        search.holder[object] = UNREACHED;
    bool goes_on = true;
    for (enum root_strength strength = 0; goes_on && strength < ROOT_STRENGTH_COUNT; strength++) {
        for (uint32_t root = 0; root < shot->roots.count; root++)
            if (shot->roots.items[root].strength == strength)
                reach(&search, graph->root_objects[root], graph->count + root);
        goes_on = spread(&search, cancel);
    }
    if (goes_on && (search.reached == graph->count || spread_from_orphans(&search, cancel))) {
        graph->holder = search.holder;
        graph->order = search.order;
        return true;
    }
    free(search.holder);
    free(search.order);
    return false;
}

/* ---- Dominators: semidominators, then nearest common ancestors ----
 *
 * Vertices are the objects in depth-first order, from 1. Vertex 0 refers to every root. */

struct dominators {
    const struct heap_graph *graph;
    struct heap_cancel cancel;
    uint32_t count;      /* of vertices */
    uint32_t *vertex;    /* by object; 0 until it is met */
    uint32_t *dominator; /* at first the parent in the search */
    uint32_t *semi;
    uint32_t *first_referrer, *referrers;
};

static bool number_from(struct dominators *d, uint32_t start, uint32_t *object_of, uint32_t *next)
{
    const struct heap_graph *graph = d->graph;
    uint32_t at = 0;
    for (uint32_t found = start;;) {
        if (!d->vertex[found]) {
            if (heap_cancelled(d->cancel, d->count))
                return false;
            d->dominator[d->count] = d->semi[d->count] = at;
            at = d->vertex[found] = d->count++;
            object_of[at] = found;
            next[at] = graph->first_reference[found];
        }
        while (at && next[at] == graph->first_reference[object_of[at] + 1])
            at = d->dominator[at];
        if (!at)
            break;
        found = graph->references[next[at]++];
    }
    d->semi[d->vertex[start]] = 0;
    return true;
}

static bool number_vertices(struct dominators *d, const struct heap_shot *shot)
{
    const struct heap_graph *graph = d->graph;
    uint32_t *object_of = allocate_ids(graph->count + 1U), *next = allocate_ids(graph->count + 1U);
    bool goes_on = true;
    for (size_t root = 0; goes_on && root < shot->roots.count; root++)
        if (graph->root_objects[root] != NO_ID && shot->roots.items[root].strength != ROOT_WEAK)
            goes_on = number_from(d, graph->root_objects[root], object_of, next);
    for (uint32_t object = 0; goes_on && object < graph->count; object++)
        if (graph->holder[object] >= graph->count)
            goes_on = number_from(d, object, object_of, next);
    free(object_of);
    free(next);
    return goes_on;
}

/* A referrer that comes earlier is a candidate as it stands. Only later ones need listing. */
static void list_referrers(struct dominators *d)
{
    const struct heap_graph *graph = d->graph;
    uint32_t *first = d->first_referrer = allocate_ids(d->count + 2U);
    for (int is_filling = 0; is_filling < 2; is_filling++) {
        for (uint32_t object = 0; object < graph->count; object++) {
            const uint32_t from = d->vertex[object];
            for (uint32_t i = graph->first_reference[object];
                 i < graph->first_reference[object + 1]; i++) {
                const uint32_t to = d->vertex[graph->references[i]];
                if (from <= to)
                    d->semi[to] = MINIMUM(d->semi[to], from);
                else if (is_filling)
                    d->referrers[first[to + 1]++] = from;
                else
                    first[to + 2]++;
            }
        }
        if (is_filling)
            break;
        for (uint32_t vertex = 0; vertex < d->count; vertex++)
            first[vertex + 2] += first[vertex + 1];
        d->referrers = allocate_ids(first[d->count + 1]);
    }
}

/* The least semidominator on the way up from `vertex` through the vertices after `done_above`.
 * Halves the path as it goes. */
static uint32_t least_above(uint32_t *ancestor, uint32_t *least, uint32_t vertex,
                            uint32_t done_above)
{
    uint32_t found = NO_ID;
    for (; vertex > done_above; vertex = ancestor[vertex]) {
        const uint32_t above = ancestor[vertex];
        if (above > done_above) {
            least[vertex] = MINIMUM(least[vertex], least[above]);
            ancestor[vertex] = ancestor[above];
        }
        found = MINIMUM(found, least[vertex]);
    }
    return found;
}

static bool find_semidominators(struct dominators *d)
{
    list_referrers(d);
    uint32_t *ancestor = copy_bytes(d->dominator, d->count * sizeof *ancestor);
    uint32_t *least = allocate_ids(d->count);
    uint32_t vertex = d->count - 1;
    for (; vertex && !heap_cancelled(d->cancel, vertex); vertex--) {
        for (uint32_t i = d->first_referrer[vertex]; i < d->first_referrer[vertex + 1]; i++) {
            const uint32_t candidate = least_above(ancestor, least, d->referrers[i], vertex);
            d->semi[vertex] = MINIMUM(d->semi[vertex], candidate);
        }
        least[vertex] = d->semi[vertex];
    }
    free(ancestor);
    free(least);
    free(d->first_referrer);
    free(d->referrers);
    return !vertex;
}

/* Among the parent and its dominators, it is the nearest that is not past the semidominator. `jump`
 * crosses them in logarithmic steps: a long list beside an array would take quadratic time. */
static bool find_dominators(struct dominators *d)
{
    uint32_t *jump = allocate_ids(d->count), *depth = allocate_ids(d->count);
    uint32_t vertex = 1;
    for (; vertex < d->count && !heap_cancelled(d->cancel, vertex); vertex++) {
        uint32_t above = d->dominator[vertex];
        while (above > d->semi[vertex])
            above = jump[above] > d->semi[vertex] ? jump[above] : d->dominator[above];
        d->dominator[vertex] = above;
        depth[vertex] = depth[above] + 1;
        const uint32_t far = jump[above];
        jump[vertex] =
            depth[above] - depth[far] == depth[far] - depth[jump[far]] ? jump[far] : above;
    }
    free(jump);
    free(depth);
    return vertex == d->count;
}

/* In an order in which all that a vertex dominates follows it, an instance is nested if it comes
 * before the end of the last one of its group that was counted. */
static uint64_t *sum_by_group(const struct dominators *d, const struct heap_shot *shot,
                              const uint32_t *group_of_tally)
{
    const struct heap_graph *graph = d->graph;
    uint32_t *place = allocate_ids(d->count), *end = d->semi;
    for (uint32_t vertex = d->count - 1; vertex; vertex--)
        place[d->dominator[vertex]] += ++place[vertex];
    end[0] = 0;
    for (uint32_t vertex = 1; vertex < d->count; vertex++) {
        const uint32_t size = place[vertex];
        place[vertex] = end[d->dominator[vertex]];
        end[d->dominator[vertex]] += size;
        end[vertex] = place[vertex] + 1;
    }
    uint32_t *object_at = d->dominator;
    for (uint32_t object = 0; object < graph->count; object++)
        object_at[place[d->vertex[object]]] = object;
    free(place);

    uint64_t *words_before = allocate_zeroed(d->count, sizeof *words_before);
    for (uint32_t at = 0; at < graph->count; at++)
        words_before[at + 1] = words_before[at] + graph->words[object_at[at]];
    uint32_t *counted_until = allocate_ids(shot->tallies.count);
    uint64_t *retained = allocate_zeroed(shot->tallies.count, sizeof *retained);
    for (uint32_t at = 0; at < graph->count; at++) {
        const uint32_t object = object_at[at], tally = graph->tally[object];
        uint32_t *until = &counted_until[group_of_tally[tally]];
        if (at >= *until) {
            *until = end[d->vertex[object]];
            retained[tally] += (words_before[*until] - words_before[at]) * HEAP_WORD;
        }
    }
    free(counted_until);
    free(words_before);
    return retained;
}

uint64_t *heap_sum_retained(const struct heap_shot *shot, const struct heap_graph *graph,
                            const uint32_t *group_of_tally, struct heap_cancel cancel)
{
    struct dominators d = {.graph = graph,
                           .cancel = cancel,
                           .count = 1,
                           .vertex = allocate_ids(graph->count),
                           .dominator = allocate_ids(graph->count + 1U),
                           .semi = allocate_ids(graph->count + 1U)};
    const bool is_done =
        number_vertices(&d, shot) && find_semidominators(&d) && find_dominators(&d);
    uint64_t *retained = is_done ? sum_by_group(&d, shot, group_of_tally) : NULL;
    free(d.vertex);
    free(d.dominator);
    free(d.semi);
    return retained;
}
