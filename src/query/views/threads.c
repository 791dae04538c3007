/* The threads view: what each thread or process costs, overall or in one function. */
#include <string.h>

#include "query/labels/thread_choice.h"
#include "query/views/view.h"

static void weigh_by_stacks(struct query *query, struct scope scope, struct weight *weights)
{
    const struct samples *samples = &query->catalog->profile->samples;
    struct lens lens;
    lens_init(&lens, query->catalog, query->metric, &scope);
    bool *mask = lens_stack_mask(&lens);
    ARRAY_EACH (row, samples->rows)
        if (lens_passes(&lens, row) && (!mask || mask[row->stack]))
            add_weight(&weights[samples->series.items[row->series].thread], lens_weigh(&lens, row));
    free(mask);
    lens_free(&lens);
}

/* A row of samples or a batch of arcs, as one link of its thread's chain. */
struct part {
    const struct sample_row *row;
    const struct arc_batch *batch;
    bool holds_calls;
    uint32_t previous; /* plus one */
};

struct parts {
    ARRAY(struct part) list;
    uint32_t *latest; /* by thread, plus one */
};

static void add_part(struct parts *parts, thread_id thread, struct part part)
{
    part.previous = parts->latest[thread];
    ARRAY_PUSH(parts->list, part);
    parts->latest[thread] = (uint32_t)parts->list.count;
}

static void add_batches(struct parts *parts, const struct lens *lens, metric_id metric,
                        bool holds_calls)
{
    const struct arc_figures *figures = arcs_figures(&lens->catalog->profile->arcs, metric);
    if (!figures)
        return;
    ARRAY_EACH (batch, figures->batches)
        if (lens_passes_batch(lens, batch))
            add_part(parts, batch->thread,
                     (struct part){.batch = batch, .holds_calls = holds_calls});
}

static struct weight weight_in_graph(const struct graph *graph, label_id subject)
{
    if (subject != NO_ID)
        return (struct weight){
            graph_has(graph, subject) ? rounded(graph->vertices[subject].total) : 0, UNKNOWN};
    return graph_sum(graph);
}

/* Each thread has arcs of its own, so its inclusive costs are shared out afresh. */
static void weigh_by_arcs(struct query *query, struct weight *weights)
{
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const struct profile *profile = query->catalog->profile;
    struct graph graph;
    graph_build(&graph, lens, NULL);
    struct parts parts = {.latest = allocate_zeroed(profile->threads.count, sizeof *parts.latest)};
    ARRAY_RESERVE(parts.list, profile->samples.rows.count);
    ARRAY_EACH (row, profile->samples.rows)
        if (lens_passes(lens, row))
            add_part(&parts, profile->samples.series.items[row->series].thread,
                     (struct part){.row = row});
    add_batches(&parts, lens, graph.calls_metric, true);
    if (graph.measured)
        add_batches(&parts, lens, lens->metric_id, false);

    struct graph_input *input = graph_input_new(lens);
    for (thread_id thread = 0; thread < profile->threads.count && !is_cancelled(); thread++) {
        graph_input_clear(input, lens);
        for (uint32_t at = parts.latest[thread]; at; at = parts.list.items[at - 1].previous) {
            const struct part *part = &parts.list.items[at - 1];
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
        weights[thread] = weight_in_graph(&graph, query->subject);
    }
    graph_input_free(input);
    ARRAY_FREE(parts.list);
    free(parts.latest);
    graph_free(&graph);
}

static bool self_needs_arcs(const struct analysis *analysis)
{
    return analysis->lens.metric.is_calls || analysis->graph.reshaped;
}

/* The self costs alone give a thread's whole cost, and that of a function which calls no other. */
static bool needs_arcs(const struct query *query)
{
    const struct analysis *analysis = query->sides[CURRENT];
    if (analysis->has_stacks)
        return false;
    if (self_needs_arcs(analysis))
        return true;
    const struct cost cost = query->answer->subject.cost;
    return query->subject != NO_ID && cost.total != UNKNOWN && cost.total != cost.self;
}

/* A thread that the metric never saw would only drag the mean down. */
static bool *threads_with_metric(const struct query *query)
{
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const struct profile *profile = query->catalog->profile;
    bool *listed = allocate_zeroed(profile->threads.count, sizeof *listed);
    for (size_t i = 0; i < profile->samples.series.count; i++) {
        const struct weight total = profile->samples.series_totals.items[i];
        if (lens->series_passes[i] && (total.value || total.count))
            listed[profile->samples.series.items[i].thread] = true;
    }
    const struct arc_figures *calls = arcs_figures(&profile->arcs, arc_calls_metric(profile));
    for (size_t i = 0; calls && !query->sides[CURRENT]->has_stacks && i < calls->batches.count; i++)
        listed[calls->batches.items[i].thread] |=
            lens->thread_passes[calls->batches.items[i].thread];
    return listed;
}

static struct row thread_row(struct query *query, thread_id id, struct thread_mark mark)
{
    const struct thread *thread = &query->catalog->profile->threads.items[id];
    struct answer *answer = query->answer;
    struct row row = named_row(query, thread_title(thread, &answer->strings));
    row.path = mark.exact;
    row.identity = mark.role;
    row.thread.file = arena_string(&answer->strings, thread->file);
    row.thread.pid = thread->pid;
    row.thread.tid = answer->by == BY_PROCESS ? UNKNOWN_NUMBER : thread->tid;
    row.thread.rank = thread->rank;
    row.cost.total = 0;
    row.cost.total_samples = answer->metric.samples == UNKNOWN ? UNKNOWN : 0;
    row.cost.estimated = query->subject != NO_ID ? answer->subject.cost.estimated
                                                 : query->sides[CURRENT]->graph.reshaped;
    return row;
}

static void add_rows(struct query *query, const struct weight *weights,
                     const struct weight *overall)
{
    const struct profile *profile = query->catalog->profile;
    struct answer *answer = query->answer;
    bool *listed = threads_with_metric(query);
    struct thread_mark *marks = mark_threads(profile);
    struct idmap row_of = {0};
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (!listed[id])
            continue;
        const struct thread *thread = &profile->threads.items[id];
        const uint64_t key = answer->by == BY_PROCESS ? process_key(thread) : id;
        if (idmap_get(&row_of, key) == NO_ID) {
            idmap_put(&row_of, key, (uint32_t)answer->rows.count);
            ARRAY_PUSH(answer->rows, thread_row(query, id, marks[id]));
        }
        struct row *row = &answer->rows.items[idmap_get(&row_of, key)];
        row->thread.overall = overall ? row->thread.overall + overall[id].value : UNKNOWN;
        struct cost *cost = &row->cost;
        cost->total += weights[id].value;
        cost->total_samples = cost->total_samples == UNKNOWN || weights[id].count == UNKNOWN
                                  ? UNKNOWN
                                  : cost->total_samples + weights[id].count;
    }
    idmap_free(&row_of);
    free(marks);
    free(listed);
}

static int by_cost(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->cost.total != b->cost.total)
        return COMPARE(b->cost.total, a->cost.total);
    return a->thread.pid != b->thread.pid ? COMPARE(a->thread.pid, b->thread.pid)
                                          : COMPARE(a->thread.tid, b->thread.tid);
}

static int by_name(const void *left, const void *right)
{
    const int order =
        strverscmp(((const struct row *)left)->name, ((const struct row *)right)->name);
    return order ? order : by_cost(left, right);
}

/* Among ranks, their launcher would look like one that did no work. */
static struct spread spread_of(const struct answer *answer)
{
    bool has_ranks = false;
    ARRAY_EACH (row, answer->rows)
        has_ranks |= row->thread.rank >= 0;
    struct spread spread = {.least = UINT64_MAX};
    double sum = 0, count = 0;
    ARRAY_EACH (row, answer->rows) {
        if (has_ranks && row->thread.rank < 0)
            continue;
        spread.least = MINIMUM(spread.least, row->cost.total);
        spread.most = MAXIMUM(spread.most, row->cost.total);
        sum += (double)row->cost.total;
        count++;
    }
    spread.mean = rounded(sum / MAXIMUM(count, 1));
    return spread;
}

void fill_threads(struct query *query)
{
    struct answer *answer = query->answer;
    const struct cost subject = answer->subject.cost;
    if (query->subject != NO_ID)
        answer->whole = known_or_zero(subject.total != UNKNOWN ? subject.total : subject.self);
    answer->shows_change = false;
    struct weight *weights = allocate_zeroed(answer->thread_count, sizeof *weights);
    if (needs_arcs(query))
        weigh_by_arcs(query, weights);
    else
        weigh_by_stacks(query, scope_of_subject(query, query->scope), weights);
    struct weight *overall = NULL;
    if (query->subject != NO_ID &&
        (answer->has_stacks || !self_needs_arcs(query->sides[CURRENT]))) {
        overall = allocate_zeroed(answer->thread_count, sizeof *overall);
        weigh_by_stacks(query, query->scope, overall);
    }
    add_rows(query, weights, overall);
    free(overall);
    free(weights);
    if (!answer->rows.count) {
        answer_refuse(answer, "the metric '%s' is not kept by thread or process here.",
                      answer->metric.name);
        return;
    }
    ARRAY_SORT(answer->rows, by_cost);
    answer->spread = spread_of(answer);
    if (answer->sort == SORT_NAME)
        ARRAY_SORT(answer->rows, by_name);
    limit_rows(query);
}
