/* Focus, ignore and hide without stacks. Each assumes what the totals already do: that what a
 * function does is the same whoever called it. */
#include "query/arcs/graph.h"

static uint32_t component_index(const struct graph *graph, label_id label)
{
    return graph->vertices[label].component;
}

/* The part of its callee's component that an edge from outside accounts for. */
static double share_of(const struct graph *graph, const struct edge *edge)
{
    const struct component *callee = &graph->components.items[component_index(graph, edge->callee)];
    if (callee->total > 0)
        return MINIMUM(edge->cost / callee->total, 1);
    return callee->calls ? (double)edge->calls / (double)callee->calls : 0;
}

/* For each component, the part of its cost that has a match at or above it, and at or below it. */
struct match_reach {
    double above, below;
};

static struct match_reach *find_reach(const struct graph *graph, uint32_t rule_bit)
{
    const uint32_t count = (uint32_t)graph->components.count - 1;
    struct match_reach *reach = allocate_zeroed(count, sizeof *reach);
    for (label_id label = 0; label < graph->count; label++)
        if (graph->lens->label_bits.items[label] & rule_bit)
            reach[component_index(graph, label)] = (struct match_reach){1, 1};

    for (uint32_t m = 0; m < graph->count; m++) {
        const struct vertex *callee = &graph->vertices[graph->members[graph->count - 1 - m]];
        for (uint32_t i = callee->first_in; i < callee[1].first_in; i++) {
            const struct edge *edge = &graph->edges.items[graph->incoming[i]];
            double *above = &reach[callee->component].above;
            if (!edge_is_inner(graph, edge))
                *above += share_of(graph, edge) * reach[component_index(graph, edge->caller)].above;
            *above = MINIMUM(*above, 1);
        }
        const struct vertex *caller = &graph->vertices[graph->members[m]];
        const double total = graph->components.items[caller->component].total;
        for (uint32_t i = caller->first_out; i < caller[1].first_out; i++) {
            const struct edge *edge = &graph->edges.items[i];
            double *below = &reach[caller->component].below;
            if (!edge_is_inner(graph, edge))
                *below += (total > 0 ? edge->cost / total : 1) *
                          reach[component_index(graph, edge->callee)].below;
            *below = MINIMUM(*below, 1);
        }
    }
    return reach;
}

static void keep_part(struct graph *graph, uint32_t rule_bit, bool with_match)
{
    const double nothing = 1e-9;
    graph_index_callers(graph);
    struct match_reach *reach = find_reach(graph, rule_bit);
    size_t kept = 0;
    ARRAY_EACH (edge, graph->edges) {
        const double without = (1 - reach[component_index(graph, edge->caller)].above) *
                               (1 - reach[component_index(graph, edge->callee)].below);
        const double part = with_match ? 1 - without : without;
        edge->cost *= part;
        if (part > nothing)
            graph->edges.items[kept++] = *edge;
        else if (!graph->vertices[edge->callee].counted)
            graph->vertices[edge->callee].calls -= edge->calls;
    }
    graph->edges.count = kept;
    for (label_id label = 0; label < graph->count; label++) {
        struct vertex *vertex = &graph->vertices[label];
        const double above = reach[vertex->component].above;
        double part = with_match ? above : 1 - above;
        part = part > nothing ? part : 0;
        vertex->self *= part;
        vertex->samples *= part;
        vertex->kept *= part;
        if (vertex->counted && part <= nothing)
            vertex->calls = 0;
    }
    free(reach);
}

static bool is_hidden(const struct graph *graph, label_id label)
{
    return graph->lens->label_bits.items[label] & graph->lens->hide_bits;
}

static void move_self(struct vertex *from, struct vertex *to, double part)
{
    to->self += from->self * part;
    to->samples += from->samples * part;
}

static void clear_vertex(struct vertex *vertex)
{
    vertex->self = vertex->samples = 0;
    vertex->calls = 0;
}

/* A cycle's hidden members pass everything to one member: a visible one if there is any. */
static void hide_within_cycles(struct graph *graph)
{
    label_id *heirs = reallocate(NULL, graph->components.count, sizeof *heirs);
    for (uint32_t c = 0; c + 1 < graph->components.count; c++)
        heirs[c] = graph->members[graph->components.items[c].first_member];
    for (label_id label = 0; label < graph->count; label++)
        if (!is_hidden(graph, label))
            heirs[component_index(graph, label)] = label;
    ARRAY_EACH (edge, graph->edges) {
        if (is_hidden(graph, edge->caller))
            edge->caller = heirs[component_index(graph, edge->caller)];
        if (is_hidden(graph, edge->callee))
            edge->callee = heirs[component_index(graph, edge->callee)];
    }
    for (label_id label = 0; label < graph->count; label++) {
        const label_id heir = heirs[component_index(graph, label)];
        if (is_hidden(graph, label) && heir != label) {
            move_self(&graph->vertices[label], &graph->vertices[heir], 1);
            clear_vertex(&graph->vertices[label]);
        }
    }
    free(heirs);
}

/* Each caller of a hidden function gains an edge to each of its callees. */
enum { MOST_NEW_EDGES = 2000000 };

struct bypass {
    ARRAY(struct edge) edges;
    struct slice *runs;  /* by caller */
    uint32_t *latest_to; /* by callee: its newest edge, plus one */
};

static void add_edge(struct bypass *bypass, struct edge edge)
{
    uint32_t *latest = &bypass->latest_to[edge.callee];
    if (*latest > bypass->runs[edge.caller].start) {
        bypass->edges.items[*latest - 1].cost += edge.cost;
        bypass->edges.items[*latest - 1].calls += edge.calls;
        return;
    }
    ARRAY_PUSH(bypass->edges, edge);
    bypass->runs[edge.caller].count++;
    *latest = (uint32_t)bypass->edges.count;
}

/* Callees come first, so a hidden one's own edges already lead only to visible functions. */
static void bypass_hidden_callees(struct graph *graph, struct bypass *bypass, label_id label,
                                  double *handed_up)
{
    struct vertex *vertex = &graph->vertices[label];
    bypass->runs[label].start = (uint32_t)bypass->edges.count;
    for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++) {
        const struct edge *edge = &graph->edges.items[i];
        if (!is_hidden(graph, edge->callee)) {
            add_edge(bypass, *edge);
        } else if (edge->callee != label) {
            const double share = share_of(graph, edge);
            move_self(&graph->vertices[edge->callee], vertex, share);
            handed_up[edge->callee] += share;
            const struct slice run = bypass->runs[edge->callee];
            graph->too_dense |= bypass->edges.count > graph->edges.count + MOST_NEW_EDGES;
            for (uint32_t k = run.start; !graph->too_dense && k < run.start + run.count; k++) {
                const struct edge onward = bypass->edges.items[k];
                add_edge(bypass, (struct edge){.caller = label,
                                               .callee = onward.callee,
                                               .arc = edge->arc,
                                               .calls = rounded((double)onward.calls * share),
                                               .cost = onward.cost * share});
            }
        }
    }
}

static void hide(struct graph *graph)
{
    struct bypass bypass = {.runs = allocate_zeroed(graph->count, sizeof *bypass.runs),
                            .latest_to = allocate_zeroed(graph->count, sizeof *bypass.latest_to)};
    ARRAY_RESERVE(bypass.edges, graph->edges.count);
    double *handed_up = allocate_zeroed(graph->count, sizeof *handed_up);
    for (uint32_t m = 0; m < graph->count; m++)
        bypass_hidden_callees(graph, &bypass, graph->members[m], handed_up);

    struct vertex *rest = &graph->vertices[graph->lens->rest];
    for (label_id label = 0; label < graph->count; label++) {
        if (!is_hidden(graph, label) || &graph->vertices[label] == rest)
            continue;
        if (handed_up[label] < 1 - 1e-9)
            move_self(&graph->vertices[label], rest, 1 - handed_up[label]);
        clear_vertex(&graph->vertices[label]);
    }
    graph->edges.count = 0;
    ARRAY_EACH (edge, bypass.edges)
        if (!is_hidden(graph, edge->caller))
            ARRAY_PUSH(graph->edges, *edge);
    ARRAY_FREE(bypass.edges);
    free(bypass.runs);
    free(bypass.latest_to);
    free(handed_up);
}

static void settle(struct graph *graph)
{
    graph->reshaped = true;
    graph_link(graph);
    graph_propagate(graph, false);
}

void graph_apply_rules(struct graph *graph)
{
    const struct lens *lens = graph->lens;
    for (size_t i = 0; i < lens->scope.rule_count; i++) {
        if (lens->scope.rules[i].kind == RULE_HIDE)
            continue;
        keep_part(graph, 1U << i, lens->scope.rules[i].kind == RULE_FOCUS);
        settle(graph);
    }
    if (lens->hide_bits) {
        hide_within_cycles(graph);
        settle(graph);
        hide(graph);
        settle(graph);
    }
}
