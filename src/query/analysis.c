#include "query/analysis.h"

#include <string.h>

#include "base/cancel.h"
#include "model/wall.h"

static void measure_paths(struct analysis *analysis)
{
    paths_build(&analysis->paths, &analysis->lens);
    paths_flat(&analysis->paths, analysis->costs, analysis->present, analysis->label_count);
    analysis->sum = paths_total(&analysis->paths, 0);
    const struct lens *lens = &analysis->lens;
    analysis->has_callers =
        analysis->paths.has_callers ||
        !lens->catalog->profile->metrics.items[lens->selection.metric.source].lacks_callers;
    for (size_t label = 0; !analysis->has_callers && label < analysis->label_count; label++)
        analysis->costs[label].total = analysis->costs[label].total_samples = UNKNOWN;
}

static void measure_sum(struct analysis *analysis)
{
    bool *mask = lens_stack_mask(&analysis->lens);
    EACH_SELECTED_ROW (row, &analysis->lens.selection)
        if (!mask || mask[row->stack])
            add_weight(&analysis->sum, selection_weigh(&analysis->lens.selection, row));
    free(mask);
    analysis->has_callers = true;
}

static void add_to_group(struct analysis *analysis, frame_id frame, struct weight weight)
{
    const struct lens *lens = &analysis->lens;
    const struct slice run = lens->frames[frame].labels;
    const label_id group = run.count ? lens->labels.items[run.start] : lens->rest;
    struct cost *cost = &analysis->costs[group];
    if (!analysis->present[group]) {
        *cost = UNKNOWN_COST;
        cost->self = 0;
        cost->self_samples = lens->selection.metric.tally == TALLY_SAMPLES ? 0 : UNKNOWN;
    }
    analysis->present[group] = true;
    cost->self += weight.value;
    cost->self_samples += cost->self_samples == UNKNOWN ? 0 : weight.count;
}

/* Arcs join functions, so modules, files and lines have only their own cost. */
static void measure_groups(struct analysis *analysis)
{
    const struct lens *lens = &analysis->lens;
    const struct profile *profile = lens->catalog->profile;
    EACH_SELECTED_ROW (row, &lens->selection) {
        const frame_id frame = profile->stacks.nodes.items[row->stack].frame;
        const double part = graph_kept_part(&analysis->graph, frame);
        const struct weight weight = selection_weigh(&lens->selection, row);
        if (part > 0)
            add_to_group(analysis, frame,
                         (struct weight){rounded((double)weight.value * part),
                                         rounded((double)weight.count * part)});
    }
}

static void measure_graph(struct analysis *analysis)
{
    const struct graph *graph = &analysis->graph;
    graph_build(&analysis->graph, &analysis->lens, NULL);
    analysis->has_callers = analysis->lens.catalog->profile->arcs.arcs.count;
    for (label_id label = 0; label < graph->count; label++) {
        if (analysis->scope.by == BY_FUNCTION && graph_has(graph, label)) {
            analysis->present[label] = true;
            analysis->costs[label] = graph_cost(graph, label);
        }
    }
    analysis->sum = graph_sum(graph);
    if (analysis->scope.by != BY_FUNCTION)
        measure_groups(analysis);
}

static struct analysis *build(struct catalog *catalog, metric_id metric, const struct scope *scope,
                              bool sum_suffices)
{
    struct analysis *analysis = allocate_zeroed(1, sizeof *analysis);
    static _Thread_local uint64_t built;
    analysis->serial = ++built;
    analysis->scope = *scope;
    /* The request's name of the metric does not last as long. */
    analysis->scope.metric = asks_for_latency(scope) ? LATENCY_METRIC : NULL;
    lens_init(&analysis->lens, catalog, metric, scope);
    analysis->has_stacks = analysis->lens.selection.metric.shape == SHAPE_STACKS;
    analysis->label_count = catalog_label_count(catalog);
    analysis->costs = allocate_zeroed(analysis->label_count, sizeof *analysis->costs);
    analysis->present = allocate_zeroed(analysis->label_count, sizeof *analysis->present);
    /* Only the paths tell whether there are callers after all, and whose calls are hidden. */
    const struct metric *measured = &analysis->lens.selection.metric;
    analysis->is_only_sum = sum_suffices && analysis->has_stacks &&
                            !catalog->profile->metrics.items[measured->source].lacks_callers &&
                            (measured->tally != TALLY_CALLS || !scope->rule_count);
    (analysis->is_only_sum  ? measure_sum
     : analysis->has_stacks ? measure_paths
                            : measure_graph)(analysis);
    analysis->was_cancelled = is_cancelled();
    return analysis;
}

static struct analysis *find_or_build(struct analyses *analyses, metric_id metric,
                                      const struct scope *scope, bool sum_suffices)
{
    ARRAY_EACH (entry, analyses->list) {
        struct analysis *found = *entry;
        if (found->lens.metric_id == metric && scope_equal(&found->scope, scope) &&
            (sum_suffices || !found->is_only_sum)) {
            memmove(entry, entry + 1,
                    (size_t)(&ARRAY_LAST(analyses->list) - entry) * sizeof *entry);
            return ARRAY_LAST(analyses->list) = found;
        }
    }
    ARRAY_PUSH(analyses->list, build(analyses->catalog, metric, scope, sum_suffices));
    return ARRAY_LAST(analyses->list);
}

struct analysis *analyse(struct analyses *analyses, metric_id metric, const struct scope *scope)
{
    return find_or_build(analyses, metric, scope, false);
}

struct analysis *analyse_sum(struct analyses *analyses, metric_id metric, const struct scope *scope)
{
    return find_or_build(analyses, metric, scope, true);
}

void analyses_trim(struct analyses *analyses, size_t kept)
{
    const size_t count = analyses->list.count;
    analyses->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct analysis *analysis = analyses->list.items[i];
        if (i + kept >= count && !analysis->was_cancelled) {
            ARRAY_PUSH(analyses->list, analysis);
            continue;
        }
        paths_free(&analysis->paths);
        graph_bounds_free(analysis->bounds);
        graph_free(&analysis->graph);
        lens_free(&analysis->lens);
        free(analysis->costs);
        free(analysis->present);
        ARRAY_FREE(analysis->order);
        free(analysis);
    }
}

bool analysis_has(const struct analysis *analysis, label_id label)
{
    return label < analysis->label_count && analysis->present[label];
}

struct cost analysis_cost(const struct analysis *analysis, label_id label)
{
    if (analysis_has(analysis, label))
        return analysis->costs[label];
    const bool sampled = tally_is_samples(analysis->lens.selection.metric.tally);
    return (struct cost){.self_samples = sampled ? 0 : UNKNOWN,
                         .total_samples = sampled && analysis->has_stacks ? 0 : UNKNOWN,
                         .count = UNKNOWN};
}

bool analysis_has_bounds(const struct analysis *analysis)
{
    return analysis && !analysis->has_stacks && analysis->has_callers &&
           analysis->scope.by == BY_FUNCTION;
}

const struct graph_bounds *analysis_bounds(struct analysis *analysis)
{
    if (!analysis->bounds)
        analysis->bounds = graph_bounds_new(&analysis->graph);
    return analysis->bounds;
}

void analysis_roots(struct analysis *analysis, enum direction direction, struct branches *roots)
{
    if (analysis->has_stacks)
        paths_roots(&analysis->paths, direction, roots);
    else
        graph_roots(&analysis->graph, direction, roots);
}

void analysis_subject(struct analysis *analysis, label_id label, enum direction direction,
                      struct branches *roots)
{
    ARRAY_PUSH(roots->list, analysis->has_stacks
                                ? paths_subject(&analysis->paths, label, direction)
                                : graph_subject(&analysis->graph, label, direction));
    ARRAY_LAST(roots->list).cost = analysis_cost(analysis, label);
}

void analysis_children(struct analysis *analysis, const struct branch *branch,
                       enum direction direction, struct branches *children)
{
    if (analysis->has_stacks)
        paths_children(&analysis->paths, branch, direction, children);
    else
        graph_children(&analysis->graph, branch, direction, children);
}
