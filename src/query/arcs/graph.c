#include "query/arcs/graph.h"

#include <string.h>

metric_id arc_calls_metric(const struct profile *profile)
{
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (profile->metrics.items[id].measure == MEASURE_CALLS &&
            profile->metrics.items[id].shape == SHAPE_ARCS)
            return id;
    return NO_ID;
}

struct graph_input *graph_input_new(const struct lens *lens)
{
    const size_t arc_count = lens->catalog->profile->arcs.arcs.count;
    struct graph_input *input = allocate_zeroed(1, sizeof *input);
    input->self = allocate_zeroed(lens->label_bits.count, sizeof *input->self);
    input->calls = allocate_zeroed(arc_count, sizeof *input->calls);
    input->costs = allocate_zeroed(arc_count, sizeof *input->costs);
    return input;
}

void graph_input_clear(struct graph_input *input, const struct lens *lens)
{
    const size_t arc_count = lens->catalog->profile->arcs.arcs.count;
    memset(input->self, 0, lens->label_bits.count * sizeof *input->self);
    memset(input->calls, 0, arc_count * sizeof *input->calls);
    memset(input->costs, 0, arc_count * sizeof *input->costs);
}

void graph_input_free(struct graph_input *input)
{
    free(input->self);
    free(input->calls);
    free(input->costs);
    free(input);
}

static label_id label_of_frame(const struct lens *lens, frame_id frame)
{
    return catalog_label(lens->catalog, lens->catalog->profile->frames.items[frame].function);
}

void graph_input_add_row(struct graph_input *input, const struct lens *lens,
                         const struct sample_row *row)
{
    const frame_id frame = lens->catalog->profile->stacks.nodes.items[row->stack].frame;
    add_weight(&input->self[label_of_frame(lens, frame)], selection_weigh(&lens->selection, row));
}

static void add_arc_figures(const struct lens *lens, metric_id metric, uint64_t *amounts)
{
    const struct arc_figures *figures = arcs_figures(&lens->catalog->profile->arcs, metric);
    if (!figures)
        return;
    bool all_pass = true;
    ARRAY_EACH (batch, figures->batches)
        all_pass &= selection_passes_batch(&lens->selection, batch);
    if (all_pass) {
        memcpy(amounts, figures->totals.items, figures->totals.count * sizeof *amounts);
        return;
    }
    ARRAY_EACH (batch, figures->batches)
        if (selection_passes_batch(&lens->selection, batch))
            arc_batch_unpack(batch, amounts);
}

static struct graph_input *whole_input(const struct graph *graph)
{
    const struct lens *lens = graph->lens;
    struct graph_input *input = graph_input_new(lens);
    input->whole = true;
    EACH_SELECTED_ROW (row, &lens->selection)
        graph_input_add_row(input, lens, row);
    add_arc_figures(lens, graph->calls_metric, input->calls);
    if (graph->measured)
        add_arc_figures(lens, lens->metric_id, input->costs);
    return input;
}

/* Counters of a function's own know nothing of threads or times. */
static bool selects_every_call(const struct lens *lens)
{
    return !lens->scope.only_thread.exact && !lens->scope.thread_pattern && !lens->selection.from;
}

static void weigh_counted_functions(struct graph *graph)
{
    const struct catalog *catalog = graph->lens->catalog;
    for (function_id id = 0; id < catalog->profile->functions.count; id++) {
        const struct function *function = &catalog->profile->functions.items[id];
        if (function->flags & FUNCTION_COUNTED) {
            struct vertex *vertex = &graph->vertices[catalog_label(catalog, id)];
            vertex->calls = function->counted_calls;
            vertex->counted = true;
        }
    }
}

/* In a cycle, the arcs only bound these. */
static void take_measured_totals(struct graph *graph)
{
    const struct catalog *catalog = graph->lens->catalog;
    const double whole = (double)graph_sum(graph).value;
    for (function_id id = 0; id < catalog->profile->functions.count; id++) {
        const double time = (double)catalog->profile->functions.items[id].measured_time;
        struct vertex *vertex = &graph->vertices[catalog_label(catalog, id)];
        if (time > 0) {
            vertex->total = MINIMUM(MAXIMUM(time, vertex->self), whole);
            vertex->bounded = false;
        }
    }
}

void graph_reweigh(struct graph *graph, const struct graph_input *input)
{
    for (uint32_t label = 0; label < graph->count; label++) {
        struct vertex *vertex = &graph->vertices[label];
        vertex->self = (double)input->self[label].value;
        vertex->samples = (double)input->self[label].count;
        vertex->calls = 0;
        vertex->kept = 1;
    }
    ARRAY_EACH (edge, graph->edges) {
        edge->calls = input->calls[edge->arc];
        edge->cost = (double)input->costs[edge->arc];
        graph->vertices[edge->callee].calls += edge->calls;
    }
    const struct catalog *catalog = graph->lens->catalog;
    for (function_id id = 0; id < catalog->profile->functions.count; id++)
        if (catalog->profile->functions.items[id].flags & FUNCTION_CALLBACK)
            graph->vertices[catalog_label(catalog, id)].is_callback = true;
    const bool has_every_call = input->whole && selects_every_call(graph->lens);
    if (has_every_call)
        weigh_counted_functions(graph);
    for (uint32_t label = 0;
         graph->lens->selection.metric.measure == MEASURE_CALLS && label < graph->count; label++)
        graph->vertices[label].self = (double)graph->vertices[label].calls;
    graph_propagate(graph, !graph->measured);
    if (has_every_call && graph->measured && graph->lens->selection.metric.unit == UNIT_SECONDS)
        take_measured_totals(graph);
}

/* In the order of their callers, which saves graph_link a second copy of them all. */
static void add_edges(struct graph *graph, const struct graph_input *input)
{
    const struct lens *lens = graph->lens;
    const struct arcs *arcs = &lens->catalog->profile->arcs;
    uint32_t *next = allocate_zeroed((size_t)graph->count + 1, sizeof *next);
    for (arc_id id = 0; id < arcs->arcs.count; id++)
        next[label_of_frame(lens, arcs->arcs.items[id].site) + 1] +=
            input->calls[id] || input->costs[id];
    for (uint32_t label = 0; label < graph->count; label++)
        next[label + 1] += next[label];
    ARRAY_RESERVE(graph->edges, next[graph->count]);
    graph->edges.count = next[graph->count];
    for (arc_id id = 0; id < arcs->arcs.count; id++) {
        const label_id caller = label_of_frame(lens, arcs->arcs.items[id].site);
        if (input->calls[id] || input->costs[id])
            graph->edges.items[next[caller]++] =
                (struct edge){.caller = caller,
                              .callee = catalog_label(lens->catalog, arcs->arcs.items[id].callee),
                              .arc = id};
    }
    free(next);
}

static void build(struct graph *graph, const struct lens *lens, const struct graph_input *input)
{
    const struct profile *profile = lens->catalog->profile;
    *graph = (struct graph){
        .lens = lens,
        .calls_metric = arc_calls_metric(profile),
        .measured = lens->selection.metric.measure != MEASURE_CALLS &&
                    arcs_figures(&profile->arcs, lens->metric_id),
        .count = (uint32_t)lens->label_bits.count,
        .vertices = allocate_zeroed(lens->label_bits.count + 1, sizeof *graph->vertices),
    };
    struct graph_input *whole = input ? NULL : whole_input(graph);
    input = input ? input : whole;
    add_edges(graph, input);
    graph_link(graph);
    graph_reweigh(graph, input);
    if (whole)
        graph_input_free(whole);
}

void graph_build(struct graph *graph, const struct lens *lens, const struct graph_input *input)
{
    build(graph, lens, input);
    graph_apply_rules(graph);
}

void graph_build_unfiltered(struct graph *graph, const struct lens *lens)
{
    build(graph, lens, NULL);
}

void graph_free(struct graph *graph)
{
    free(graph->vertices);
    ARRAY_FREE(graph->edges);
    free(graph->incoming);
    ARRAY_FREE(graph->components);
    free(graph->members);
}

struct weight graph_sum(const struct graph *graph)
{
    double value = 0, count = 0;
    for (label_id label = 0; label < graph->count; label++) {
        value += graph->vertices[label].self;
        count += graph->vertices[label].samples;
    }
    return (struct weight){rounded(value), rounded(count)};
}

bool graph_has(const struct graph *graph, label_id label)
{
    if (label >= graph->count)
        return false;
    const struct vertex *vertex = &graph->vertices[label];
    return vertex->self > 0 || vertex->calls || vertex[1].first_out > vertex->first_out;
}

uint64_t graph_calls_between(const struct graph *graph, label_id caller, label_id callee)
{
    if (caller >= graph->count)
        return UNKNOWN;
    uint64_t calls = 0;
    for (uint32_t i = graph->vertices[caller].first_out; i < graph->vertices[caller + 1].first_out;
         i++)
        calls += graph->edges.items[i].callee == callee ? graph->edges.items[i].calls : 0;
    return calls ? calls : UNKNOWN;
}

double graph_kept_part(const struct graph *graph, frame_id frame)
{
    return graph->vertices[label_of_frame(graph->lens, frame)].kept;
}

uint64_t rounded(double cost)
{
    return cost < 0x1p63 ? (uint64_t)(MAXIMUM(cost, 0) + 0.5) : UINT64_C(1) << 63;
}

static bool total_is_estimated(const struct graph *graph, label_id label)
{
    const struct vertex *vertex = &graph->vertices[label];
    for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++) {
        const struct edge *edge = &graph->edges.items[i];
        if (edge->callee != label && (!graph->measured || vertex->bounded))
            return true;
    }
    return graph->reshaped;
}

struct cost graph_cost(const struct graph *graph, label_id label)
{
    const struct vertex *vertex = &graph->vertices[label];
    const struct metric *metric = &graph->lens->selection.metric;
    struct cost cost = UNKNOWN_COST;
    /* A function with no arc into it was called from outside, an unknown number of times. */
    if (vertex->calls || vertex->counted)
        cost.count = vertex->calls;
    if (metric->measure != MEASURE_CALLS || cost.count != UNKNOWN || vertex->self > 0)
        cost.self = rounded(vertex->self);
    if (metric->tally == TALLY_SAMPLES)
        cost.self_samples = rounded(vertex->samples);
    if (graph->lens->catalog->profile->arcs.arcs.count) {
        cost.total = rounded(vertex->total);
        cost.estimated = total_is_estimated(graph, label);
    }
    cost.estimated |= metric_is_estimate(metric);
    return cost;
}
