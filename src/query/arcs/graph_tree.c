/* Tree rows from arcs. A row holds a part of its function's cost, and hands on the same part of
 * each of its arcs. Inside a cycle, rows follow the shortest paths from where the cycle was
 * entered, so that the tree is finite and still adds up; the cycle's other arcs are dead ends. */
#include "query/arcs/graph.h"

struct neighbours {
    const struct graph *graph;
    enum direction direction;
    uint32_t at, end;
};

static struct neighbours neighbours_of(const struct graph *graph, label_id label,
                                       enum direction direction)
{
    const struct vertex *vertex = &graph->vertices[label];
    if (direction == TOWARD_CALLEES)
        return (struct neighbours){graph, direction, vertex->first_out, vertex[1].first_out};
    return (struct neighbours){graph, direction, vertex->first_in, vertex[1].first_in};
}

static const struct edge *next_edge(struct neighbours *walk, label_id *neighbour)
{
    if (walk->at == walk->end)
        return NULL;
    const bool down = walk->direction == TOWARD_CALLEES;
    const uint32_t at = walk->at++;
    const struct edge *edge = &walk->graph->edges.items[down ? at : walk->graph->incoming[at]];
    *neighbour = down ? edge->callee : edge->caller;
    return edge;
}

static struct component *component_of(const struct graph *graph, label_id label)
{
    return &graph->components.items[graph->vertices[label].component];
}

/* What leaves the cycle at this member: its own cost and its callees', or what its callers bear. */
static double cost_at_member(const struct graph *graph, label_id label, enum direction direction)
{
    double cost = direction == TOWARD_CALLEES ? graph->vertices[label].self : 0;
    label_id neighbour;
    struct neighbours walk = neighbours_of(graph, label, direction);
    for (const struct edge *edge; (edge = next_edge(&walk, &neighbour));)
        cost += edge_is_inner(graph, edge) ? 0 : edge->cost;
    return cost;
}

static void span_cycle(struct graph *graph, label_id entry, enum direction direction)
{
    struct component *cycle = component_of(graph, entry);
    const uint64_t purpose = ((uint64_t)entry + 1) << 1 | direction;
    if (cycle->spanned_for == purpose)
        return;
    cycle->spanned_for = purpose;
    for (uint32_t m = cycle->first_member; m < cycle[1].first_member; m++)
        graph->vertices[graph->members[m]].reached_from = NO_ID;

    ARRAY(label_id) queue = {0};
    ARRAY_PUSH(queue, entry);
    for (size_t next = 0; next < queue.count; next++) {
        const label_id label = queue.items[next];
        graph->vertices[label].reached_cost = cost_at_member(graph, label, direction);
        label_id neighbour;
        struct neighbours walk = neighbours_of(graph, label, direction);
        for (const struct edge *edge; (edge = next_edge(&walk, &neighbour));) {
            struct vertex *reached = &graph->vertices[neighbour];
            if (edge_is_inner(graph, edge) && neighbour != entry &&
                reached->reached_from == NO_ID) {
                reached->reached_from = label;
                ARRAY_PUSH(queue, neighbour);
            }
        }
    }
    while (--queue.count) {
        const struct vertex *member = &graph->vertices[queue.items[queue.count]];
        graph->vertices[member->reached_from].reached_cost += member->reached_cost;
    }
    ARRAY_FREE(queue);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* A row that holds `cost` of the label's component. */
static struct branch branch_of(const struct graph *graph, label_id label, double cost,
                               enum direction direction)
{
    const struct neighbours walk = neighbours_of(graph, label, direction);
    struct branch branch = {.label = label,
                            .cost = graph_cost(graph, label),
                            .has_children = walk.at < walk.end,
                            .scale = ratio(cost, component_of(graph, label)->total),
                            .entry = label};
    branch.cost.total = rounded(cost);
    return branch;
}

void graph_roots(struct graph *graph, enum direction direction, struct branches *roots)
{
    if (direction == TOWARD_CALLERS) {
        graph_index_callers(graph);
        for (label_id label = 0; label < graph->count; label++) {
            if (graph->vertices[label].self <= 0)
                continue;
            ARRAY_PUSH(roots->list,
                       branch_of(graph, label, graph->vertices[label].self, direction));
            ARRAY_LAST(roots->list).self_share = 1;
            ARRAY_LAST(roots->list).cost.estimated = graph->reshaped;
        }
        return;
    }
    for (uint32_t c = 0; c + 1 < graph->components.count; c++) {
        const struct component *component = &graph->components.items[c];
        /* The member that the search met first, which is the likeliest way in. */
        const label_id label = graph->members[component[1].first_member - 1];
        if (!component->has_callers && graph_has(graph, label))
            ARRAY_PUSH(roots->list, branch_of(graph, label, component->total, direction));
    }
}

struct branch graph_subject(struct graph *graph, label_id label, enum direction direction)
{
    if (!graph_has(graph, label))
        return (struct branch){.label = label, .cost = {0, 0, UNKNOWN, UNKNOWN, UNKNOWN, false}};
    graph_index_callers(graph);
    const struct vertex *vertex = &graph->vertices[label];
    struct branch subject = branch_of(graph, label, vertex->total, direction);
    subject.cost = graph_cost(graph, label);
    subject.self_share = ratio(vertex->self, vertex->total);
    subject.is_whole = true;
    /* Its total leaves out the rest of its cycle, or is what its own callers were measured to bear,
     * so its rows must keep out of the cycle too. */
    if (direction == TOWARD_CALLEES || (graph_knows_reentries(graph) && !vertex->bounded)) {
        subject.scale = 1;
        subject.entry = NO_ID;
    }
    return subject;
}

/* One edge for each neighbour, with the neighbour as its callee. */
struct merged_edges {
    ARRAY(struct edge) list;
};

static void merge_edges(const struct graph *graph, label_id label, enum direction direction,
                        struct merged_edges *merged)
{
    struct idmap place_of = {0};
    label_id neighbour;
    struct neighbours walk = neighbours_of(graph, label, direction);
    for (const struct edge *edge; (edge = next_edge(&walk, &neighbour));) {
        uint32_t place = idmap_get(&place_of, neighbour);
        if (place == NO_ID) {
            place = (uint32_t)merged->list.count;
            idmap_put(&place_of, neighbour, place);
            ARRAY_PUSH(merged->list, (struct edge){.caller = label,
                                                   .callee = neighbour,
                                                   .into = graph->vertices[neighbour].component});
        }
        merged->list.items[place].calls += edge->calls;
        merged->list.items[place].cost += edge_is_reentry(graph, edge) ? 0 : edge->cost;
    }
    idmap_free(&place_of);
}

static struct branch child_along(struct graph *graph, const struct branch *parent,
                                 const struct edge *edge, enum direction direction)
{
    const struct vertex *vertex = &graph->vertices[edge->callee];
    /* The subject's own arcs were measured, in a cycle or not. */
    const bool is_measured = parent->is_whole && graph_knows_reentries(graph) &&
                             !graph->vertices[parent->label].bounded &&
                             edge->callee != parent->label && edge->cost > 0;
    const bool inner = edge_is_inner(graph, edge) && !is_measured;
    if (inner && parent->entry != NO_ID)
        span_cycle(graph, parent->entry, direction);
    if (inner && (parent->entry == NO_ID || vertex->reached_from != parent->label))
        return (struct branch){.label = edge->callee, .cost = UNKNOWN_COST, .recursive = true};

    const double cost = parent->scale * (inner ? vertex->reached_cost : edge->cost);
    struct branch child = branch_of(graph, edge->callee, cost, direction);
    if (inner) {
        child.scale = parent->scale;
        child.entry = parent->entry;
        child.recursive = true;
    }
    child.self_share = parent->self_share;
    child.cost.self =
        rounded(direction == TOWARD_CALLEES ? MINIMUM(child.scale * vertex->self, cost)
                                            : child.self_share * cost);
    child.cost.self_samples = UNKNOWN;
    child.cost.estimated = !graph->measured || graph->reshaped || !parent->is_whole || inner;
    return child;
}

void graph_children(struct graph *graph, const struct branch *branch, enum direction direction,
                    struct branches *children)
{
    if (!branch->has_children)
        return;
    struct merged_edges merged = {0};
    merge_edges(graph, branch->label, direction, &merged);
    ARRAY_EACH (edge, merged.list) {
        if (edge->callee == branch->label && graph->lens->scope.fold_recursion)
            continue;
        ARRAY_PUSH(children->list, child_along(graph, branch, edge, direction));
        ARRAY_LAST(children->list).cost.count = edge->calls ? edge->calls : UNKNOWN;
    }
    ARRAY_FREE(merged.list);
}
