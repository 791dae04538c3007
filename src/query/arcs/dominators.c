/* Lengauer and Tarjan's algorithm, with path compression and no recursion. Functions are numbered
 * from 1 in the order of a depth-first search; 0 is a root that calls every entry. */
#include "query/arcs/dominators.h"

struct node {
    label_id label;
    uint32_t parent, semidominator, dominator;
    uint32_t ancestor, best; /* in the forest of those done so far; NO_ID at a tree's top */
    uint32_t first_waiting, next_waiting; /* lists by semidominator, which end in 0 */
    uint32_t next_edge;
    uint32_t latest_call; /* into `calls`, plus one */
};

struct incoming_call {
    uint32_t caller, earlier;
};

struct search {
    const struct graph *graph;
    struct node *nodes;
    ARRAY(struct incoming_call) calls; /* but those that the search went down */
    uint32_t *number_of;               /* by label */
    uint32_t *path;
    uint32_t count;
};

static uint32_t add_node(struct search *search, label_id label, uint32_t parent)
{
    const uint32_t number = search->number_of[label] = ++search->count;
    search->nodes[number] = (struct node){.label = label,
                                          .parent = parent,
                                          .semidominator = number,
                                          .ancestor = NO_ID,
                                          .best = number,
                                          .next_edge = search->graph->vertices[label].first_out};
    return number;
}

static void number_from(struct search *search, label_id entry)
{
    const struct graph *graph = search->graph;
    for (uint32_t at = add_node(search, entry, 0); at;) {
        struct node *node = &search->nodes[at];
        const uint32_t end = graph->vertices[node->label + 1].first_out;
        uint32_t edge = node->next_edge;
        for (; edge < end; edge++) {
            const uint32_t callee = search->number_of[graph->edges.items[edge].callee];
            if (!callee)
                break;
            ARRAY_PUSH(search->calls,
                       (struct incoming_call){at, search->nodes[callee].latest_call});
            search->nodes[callee].latest_call = (uint32_t)search->calls.count;
        }
        node->next_edge = edge + 1;
        at = edge < end ? add_node(search, graph->edges.items[edge].callee, at) : node->parent;
    }
}

/* Of the nodes from this one up to its tree's top, that with the least semidominator. */
static inline uint32_t best_above(const struct search *search, uint32_t number)
{
    struct node *nodes = search->nodes;
    size_t length = 0;
    for (uint32_t at = number;
         nodes[at].ancestor != NO_ID && nodes[nodes[at].ancestor].ancestor != NO_ID;
         at = nodes[at].ancestor)
        search->path[length++] = at;
    while (length--) {
        struct node *node = &nodes[search->path[length]];
        const struct node *above = &nodes[node->ancestor];
        if (nodes[above->best].semidominator < nodes[node->best].semidominator)
            node->best = above->best;
        node->ancestor = above->ancestor;
    }
    return nodes[number].best;
}

static uint32_t semidominator_of(const struct search *search, const struct node *node)
{
    uint32_t least = node->parent;
    for (uint32_t i = node->latest_call; i; i = search->calls.items[i - 1].earlier) {
        const uint32_t caller = search->calls.items[i - 1].caller;
        const uint32_t offered = search->nodes[best_above(search, caller)].semidominator;
        least = MINIMUM(least, offered);
    }
    return least;
}

static void find_immediate_dominators(const struct search *search, const bool *is_entry)
{
    struct node *nodes = search->nodes;
    for (uint32_t number = search->count; number; number--) {
        struct node *node = &nodes[number], *parent = &nodes[node->parent];
        node->semidominator = is_entry[node->label] ? 0 : semidominator_of(search, node);
        node->next_waiting = nodes[node->semidominator].first_waiting;
        nodes[node->semidominator].first_waiting = number;
        node->ancestor = node->parent;
        for (uint32_t at = parent->first_waiting; at; at = nodes[at].next_waiting) {
            const uint32_t best = best_above(search, at);
            nodes[at].dominator =
                nodes[best].semidominator < nodes[at].semidominator ? best : node->parent;
        }
        parent->first_waiting = 0;
    }
    for (struct node *node = nodes + 1; node <= nodes + search->count; node++)
        if (node->dominator != node->semidominator)
            node->dominator = nodes[node->dominator].dominator;
}

/* A dominator has a lower number than all that it dominates, so two passes lay the tree out. */
static struct dominance *lay_out(const struct search *search)
{
    const struct graph *graph = search->graph;
    struct dominance *places = allocate_zeroed((size_t)graph->count + 1, sizeof *places);
    uint32_t *sizes = allocate_zeroed((size_t)search->count + 1, sizeof *sizes);
    for (uint32_t number = search->count; number; number--) {
        const struct node *node = &search->nodes[number];
        places[node->label].cost += graph->vertices[node->label].self;
        places[search->nodes[node->dominator].label].cost += places[node->label].cost;
        sizes[node->dominator] += ++sizes[number];
    }
    for (uint32_t number = 1; number <= search->count; number++) {
        const struct node *node = &search->nodes[number];
        struct dominance *above = &places[search->nodes[node->dominator].label];
        places[node->label].first = above->end;
        places[node->label].end = above->end + 1;
        above->end += sizes[number];
    }
    free(sizes);
    return places;
}

struct dominance *find_dominators(const struct graph *graph, const bool *is_entry)
{
    const size_t size = (size_t)graph->count + 1;
    struct search search = {.graph = graph,
                            .nodes = reallocate(NULL, size, sizeof *search.nodes),
                            .number_of = allocate_zeroed(size, sizeof *search.number_of),
                            .path = reallocate(NULL, size, sizeof *search.path)};
    ARRAY_RESERVE(search.calls, graph->edges.count);
    search.nodes[0] = (struct node){.label = graph->count, .ancestor = NO_ID};
    for (label_id label = 0; label < graph->count; label++)
        if (is_entry[label] && !search.number_of[label])
            number_from(&search, label);
    find_immediate_dominators(&search, is_entry);
    struct dominance *places = lay_out(&search);
    free(search.nodes);
    free(search.number_of);
    free(search.path);
    ARRAY_FREE(search.calls);
    return places;
}
