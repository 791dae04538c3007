#include "query/views/thread_costs.h"

void weigh_by_stacks(const struct lens *lens, struct weight *weights)
{
    const struct samples *samples = &lens->catalog->profile->samples;
    bool *mask = lens_stack_mask(lens);
    EACH_SELECTED_ROW (row, &lens->selection)
        if (!mask || mask[row->stack])
            add_weight(&weights[samples->series.items[row->series].thread],
                       selection_weigh(&lens->selection, row));
    free(mask);
}

/* A row of samples or a batch of arcs, as one link of its thread's chain. */
struct thread_part {
    const struct sample_row *row;
    const struct arc_batch *batch;
    bool holds_calls;
    uint32_t previous; /* plus one */
};

struct thread_parts {
    ARRAY(struct thread_part) list;
    uint32_t *latest; /* by thread, plus one */
};

static void add_part(struct thread_parts *parts, thread_id thread, struct thread_part part)
{
    part.previous = parts->latest[thread];
    ARRAY_PUSH(parts->list, part);
    parts->latest[thread] = (uint32_t)parts->list.count;
}

static void add_batches(struct thread_parts *parts, const struct lens *lens, metric_id metric,
                        bool holds_calls)
{
    const struct arc_figures *figures = arcs_figures(&lens->catalog->profile->arcs, metric);
    if (!figures)
        return;
    ARRAY_EACH (batch, figures->batches)
        if (selection_passes_batch(&lens->selection, batch))
            add_part(parts, batch->thread,
                     (struct thread_part){.batch = batch, .holds_calls = holds_calls});
}

static struct weight weight_in_graph(const struct graph *graph, label_id subject)
{
    if (subject != NO_ID)
        return (struct weight){
            graph_has(graph, subject) ? rounded(graph->vertices[subject].total) : 0, UNKNOWN};
    return graph_sum(graph);
}

/* Each thread has arcs of its own, so its inclusive costs are shared out afresh. */
static void weigh_by_arcs(const struct lens *lens, label_id subject, struct weight *weights)
{
    const struct profile *profile = lens->catalog->profile;
    struct graph graph;
    graph_build(&graph, lens, NULL);
    struct thread_parts parts = {.latest =
                                     allocate_zeroed(profile->threads.count, sizeof *parts.latest)};
    ARRAY_RESERVE(parts.list, profile->samples.rows.count);
    EACH_SELECTED_ROW (row, &lens->selection)
        add_part(&parts, profile->samples.series.items[row->series].thread,
                 (struct thread_part){.row = row});
    add_batches(&parts, lens, graph.calls_metric, true);
    if (graph.measured)
        add_batches(&parts, lens, lens->metric_id, false);

    struct graph_input *input = graph_input_new(lens);
    for (thread_id thread = 0; thread < profile->threads.count && !is_cancelled(); thread++) {
        graph_input_clear(input, lens);
        for (uint32_t at = parts.latest[thread]; at; at = parts.list.items[at - 1].previous) {
            const struct thread_part *part = &parts.list.items[at - 1];
            if (part->row)
                graph_input_add_row(input, lens, part->row);
            else
                arc_batch_unpack(part->batch, part->holds_calls ? input->calls : input->costs);
        }
        if (graph.reshaped) {
            graph_free(&graph);
            graph_build(&graph, lens, input);
        } else {
            graph_reweigh(&graph, input);
        }
        weights[thread] = weight_in_graph(&graph, subject);
    }
    graph_input_free(input);
    ARRAY_FREE(parts.list);
    free(parts.latest);
    graph_free(&graph);
}

bool self_needs_arcs(const struct analysis *analysis)
{
    return analysis->lens.selection.metric.measure == MEASURE_CALLS || analysis->graph.reshaped;
}

/* The self costs alone give a thread's whole cost, and that of a function which calls no other. */
static bool needs_arcs(const struct analysis *analysis, label_id subject)
{
    if (analysis->has_stacks)
        return false;
    if (self_needs_arcs(analysis))
        return true;
    const struct cost cost = analysis_cost(analysis, subject);
    return subject != NO_ID && cost.total != UNKNOWN && cost.total != cost.self;
}

struct weight *weigh_threads(struct query *query, int side)
{
    const struct analysis *analysis = query->sides[side];
    struct weight *weights =
        allocate_zeroed(analysis->lens.catalog->profile->threads.count, sizeof *weights);
    if (needs_arcs(analysis, query->subject)) {
        weigh_by_arcs(&analysis->lens, query->subject, weights);
        return weights;
    }
    const struct scope scope = scope_of_subject(query, analysis->scope);
    struct lens lens;
    lens_init(&lens, analysis->lens.catalog, analysis->lens.metric_id, &scope);
    weigh_by_stacks(&lens, weights);
    lens_free(&lens);
    return weights;
}
