/* A graph's structure: its edges by caller and callee, its cycles, and the flow of cost. */
#include "query/arcs/graph.h"

static void sort_edges(struct graph *graph)
{
    struct vertex *vertices = graph->vertices;
    const size_t count = graph->edges.count;
    for (uint32_t label = 0; label <= graph->count; label++)
        vertices[label].first_out = 0;
    bool is_sorted = true;
    ARRAY_EACH (edge, graph->edges) {
        is_sorted &= edge == graph->edges.items || edge[-1].caller <= edge->caller;
        vertices[edge->caller].first_out++;
    }
    /* Each vertex gets the end of its range, and counts down to the start. */
    for (uint32_t label = 0, end = 0; label <= graph->count; label++) {
        const uint32_t start = end;
        end += vertices[label].first_out;
        vertices[label].first_out = is_sorted ? start : end;
    }
    if (is_sorted)
        return;
    struct edge *sorted = reallocate(NULL, count, sizeof *sorted);
    for (size_t i = count; i--;)
        sorted[--vertices[graph->edges.items[i].caller].first_out] = graph->edges.items[i];
    free(graph->edges.items);
    graph->edges.items = sorted;
    graph->edges.capacity = count;
}

void graph_index_callers(struct graph *graph)
{
    if (graph->incoming)
        return;
    struct vertex *vertices = graph->vertices;
    for (uint32_t label = 0; label <= graph->count; label++)
        vertices[label].first_in = 0;
    ARRAY_EACH (edge, graph->edges)
        vertices[edge->callee].first_in++;
    for (uint32_t label = 1; label <= graph->count; label++)
        vertices[label].first_in += vertices[label - 1].first_in;
    graph->incoming = reallocate(NULL, graph->edges.count, sizeof *graph->incoming);
    for (size_t i = graph->edges.count; i--;)
        graph->incoming[--vertices[graph->edges.items[i].callee].first_in] = (uint32_t)i;
}

/* Tarjan's algorithm, with its own stack. It closes a component only after all that it calls. */
struct cycle_search {
    struct vertex_visit {
        uint32_t order, lowest; /* once it is placed, UINT32_MAX and its component */
        uint32_t next_edge, last_edge;
    } * visits;
    ARRAY(label_id) path;
    ARRAY(label_id) unplaced;
    uint32_t visited, placed;
};

static void enter(const struct graph *graph, struct cycle_search *search, label_id label)
{
    search->visited++;
    search->visits[label] =
        (struct vertex_visit){search->visited, search->visited, graph->vertices[label].first_out,
                              graph->vertices[label + 1].first_out};
    ARRAY_PUSH(search->path, label);
    ARRAY_PUSH(search->unplaced, label);
}

static void leave(struct graph *graph, struct cycle_search *search)
{
    const label_id label = search->path.items[--search->path.count];
    const struct vertex_visit *visit = &search->visits[label];
    if (visit->lowest < visit->order) {
        struct vertex_visit *caller = &search->visits[ARRAY_LAST(search->path)];
        caller->lowest = MINIMUM(caller->lowest, visit->lowest);
        return;
    }
    ARRAY_PUSH(graph->components, (struct component){.first_member = search->placed});
    for (label_id member = NO_ID; member != label;) {
        member = search->unplaced.items[--search->unplaced.count];
        graph->vertices[member].component = (uint32_t)graph->components.count - 1;
        graph->members[search->placed++] = member;
        search->visits[member] =
            (struct vertex_visit){.order = UINT32_MAX, .lowest = graph->vertices[member].component};
    }
}

static void find_components(struct graph *graph)
{
    struct cycle_search search = {.visits = allocate_zeroed(graph->count, sizeof *search.visits)};
    graph->members = reallocate(graph->members, graph->count, sizeof *graph->members);
    graph->components.count = 0;
    ARRAY_RESERVE(graph->components, (size_t)graph->count + 1);
    for (label_id start = 0; start < graph->count; start++) {
        if (!search.visits[start].order)
            enter(graph, &search, start);
        while (search.path.count) {
            const label_id label = ARRAY_LAST(search.path);
            struct vertex_visit *visit = &search.visits[label];
            if (visit->next_edge == visit->last_edge) {
                leave(graph, &search);
                continue;
            }
            const label_id callee = graph->edges.items[visit->next_edge++].callee;
            if (!search.visits[callee].order)
                enter(graph, &search, callee);
            else
                visit->lowest = MINIMUM(visit->lowest, search.visits[callee].order);
        }
    }
    ARRAY_PUSH(graph->components, (struct component){.first_member = search.placed});
    ARRAY_EACH (edge, graph->edges)
        edge->into = search.visits[edge->callee].lowest;
    free(search.visits);
    ARRAY_FREE(search.path);
    ARRAY_FREE(search.unplaced);
}

void graph_link(struct graph *graph)
{
    free(graph->incoming);
    graph->incoming = NULL;
    sort_edges(graph);
    find_components(graph);
}

static void count_outside_calls(struct graph *graph)
{
    ARRAY_EACH (component, graph->components)
        *component = (struct component){.first_member = component->first_member};
    ARRAY_EACH (edge, graph->edges) {
        if (edge_is_inner(graph, edge))
            continue;
        struct component *callee = &graph->components.items[edge->into];
        callee->calls += edge->calls;
        callee->has_callers = true;
    }
}

/* Measured calls within a cycle are part of the caller's cost, but they hold each other's. What a
 * function's calls count twice is exactly what the calls that re-enter it cost. */
static void add_measured_cycle(struct graph *graph, const struct component *cycle)
{
    graph_index_callers(graph);
    for (uint32_t m = cycle->first_member; m < cycle[1].first_member; m++) {
        struct vertex *vertex = &graph->vertices[graph->members[m]];
        double within = 0;
        for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++) {
            const struct edge *edge = &graph->edges.items[i];
            within += edge->callee != edge->caller && edge_is_inner(graph, edge) ? edge->cost : 0;
        }
        for (uint32_t i = vertex->first_in; i < vertex[1].first_in; i++) {
            const struct edge *edge = &graph->edges.items[graph->incoming[i]];
            if (edge->callee != edge->caller && edge_is_reentry(graph, edge))
                within -= edge->cost;
        }
        const double total = vertex->total + MAXIMUM(within, 0);
        vertex->bounded = !graph_knows_reentries(graph) || total > cycle->total;
        vertex->total = MINIMUM(total, cycle->total);
    }
}

/* A file that was cut, or rounded by its writer, can give calls more cost than there is. */
static void bound_by_the_whole(struct graph *graph)
{
    double whole = 0;
    for (uint32_t label = 0; label < graph->count; label++)
        whole += graph->vertices[label].self;
    for (uint32_t label = 0; label < graph->count; label++) {
        struct vertex *vertex = &graph->vertices[label];
        vertex->bounded |= vertex->total > whole;
        vertex->total = MINIMUM(vertex->total, whole);
    }
}

void graph_propagate(struct graph *graph, bool share_by_calls)
{
    count_outside_calls(graph);
    for (uint32_t c = 0; c + 1 < graph->components.count; c++) {
        struct component *component = &graph->components.items[c];
        for (uint32_t m = component->first_member; m < component[1].first_member; m++) {
            struct vertex *vertex = &graph->vertices[graph->members[m]];
            vertex->total = vertex->self;
            vertex->bounded = false;
            for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++) {
                struct edge *edge = &graph->edges.items[i];
                const struct component *callee = &graph->components.items[edge->into];
                if (callee == component)
                    continue;
                if (share_by_calls && edge->calls)
                    edge->cost = callee->total * (double)edge->calls / (double)callee->calls;
                vertex->total += edge->cost;
            }
            component->total += vertex->total;
        }
        if (graph->measured && component[1].first_member - component->first_member > 1)
            add_measured_cycle(graph, component);
    }
    if (graph->measured)
        bound_by_the_whole(graph);
}
