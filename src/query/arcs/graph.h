/* graph.h - self costs and arcs that pass a lens, with inclusive costs worked out.
 *
 * Where the profile did not measure what an arc costs, a callee's cost is shared among its callers
 * by their calls, as gprof does. Functions that call each other in a cycle form one component,
 * which is shared out as a whole, and arcs inside it carry nothing. */
#ifndef PROFTUI_GRAPH_H
#define PROFTUI_GRAPH_H

#include "query/labels/branch.h"
#include "query/labels/lens.h"

struct edge {
    label_id caller, callee;
    arc_id arc;
    uint32_t into; /* the callee's component */
    uint64_t calls;
    double cost;
};

struct vertex {
    double self, samples, total;
    double kept; /* the part of its own cost that focus and ignore have left */
    uint64_t calls;
    bool bounded;     /* the total is only an upper bound: that of its cycle, or the whole */
    bool counted;     /* the calls come from a counter of its own, not from arcs */
    bool is_callback; /* so the arcs lack some of its calls */
    uint32_t component;
    uint32_t first_out, first_in; /* into `edges` and `incoming`; they end at the next vertex's */
    /* Within a cycle, the tree of shortest paths from where a row entered it. */
    label_id reached_from;
    double reached_cost;
};

struct component {
    uint32_t first_member; /* into `members`, likewise */
    double total;
    uint64_t calls; /* from outside */
    bool has_callers;
    uint64_t spanned_for; /* the entry and direction that `reached_from` was filled in for */
};

struct graph {
    const struct lens *lens;
    metric_id calls_metric; /* or NO_ID */
    bool measured;          /* the arcs' costs are */
    bool reshaped;          /* by rules, which makes every figure an estimate */
    bool too_dense;         /* hiding gave up, so the figures are wrong */
    uint32_t count;
    struct vertex *vertices;            /* by label, and one more */
    ARRAY(struct edge) edges;           /* by caller */
    uint32_t *incoming;                 /* edges by callee; NULL until asked for */
    ARRAY(struct component) components; /* callees first, and one more */
    label_id *members;
};

/* What passed the lens, or a part of that. */
struct graph_input {
    struct weight *self;     /* by label */
    uint64_t *calls, *costs; /* by arc */
    bool whole;
};

RETURNS_MEMORY struct graph_input *graph_input_new(const struct lens *lens);
void graph_input_clear(struct graph_input *input, const struct lens *lens);
void graph_input_add_row(struct graph_input *input, const struct lens *lens,
                         const struct sample_row *row);
void graph_input_free(struct graph_input *input);

/* The metric that the arcs' calls are kept under, or NO_ID. */
metric_id arc_calls_metric(const struct profile *profile);

/* The lens must outlive the graph. A NULL input is everything that passes the lens. */
void graph_build(struct graph *graph, const struct lens *lens, const struct graph_input *input);
/* The same for the whole input, but with no focus, ignore or hide. */
void graph_build_unfiltered(struct graph *graph, const struct lens *lens);
/* Puts the costs of a part of the input on the same edges. Not for a reshaped graph. */
void graph_reweigh(struct graph *graph, const struct graph_input *input);
void graph_free(struct graph *graph);

struct weight graph_sum(const struct graph *graph);
bool graph_has(const struct graph *graph, label_id label);
struct cost graph_cost(const struct graph *graph, label_id label);
/* UNKNOWN where there is no such arc. */
uint64_t graph_calls_between(const struct graph *graph, label_id caller, label_id callee);
/* The part of a frame's own cost that focus and ignore have left. */
double graph_kept_part(const struct graph *graph, frame_id frame);
uint64_t rounded(double cost);

static inline bool edge_is_inner(const struct graph *graph, const struct edge *edge)
{
    return graph->vertices[edge->caller].component == edge->into;
}

/* Whether the arcs tell which calls re-enter a running function, so that cycles have exact costs.
 */
static inline bool graph_knows_reentries(const struct graph *graph)
{
    return graph->measured && !graph->reshaped &&
           graph->lens->catalog->profile->arcs.marks_reentries;
}

static inline bool edge_is_reentry(const struct graph *graph, const struct edge *edge)
{
    return graph_knows_reentries(graph) && edge_is_inner(graph, edge) &&
           graph->lens->catalog->profile->arcs.arcs.items[edge->arc].is_reentry;
}

/* ---- graph_link.c ---- */

/* Sorts and indexes the edges, and finds the components. */
void graph_link(struct graph *graph);
/* Fills in `incoming` and `first_in`, which a flat list has no need of. */
void graph_index_callers(struct graph *graph);
/* Works out totals from the self costs, and from the edges' calls or else their costs. */
void graph_propagate(struct graph *graph, bool share_by_calls);

/* ---- graph_rules.c ---- */

void graph_apply_rules(struct graph *graph);

/* ---- graph_tree.c ---- */

void graph_roots(struct graph *graph, enum direction direction, struct branches *roots);
struct branch graph_subject(struct graph *graph, label_id label, enum direction direction);
void graph_children(struct graph *graph, const struct branch *branch, enum direction direction,
                    struct branches *children);

#endif
