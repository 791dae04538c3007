#include "query/arcs/bounds.h"

#include <string.h>

#include "query/arcs/dominators.h"
#include "query/arcs/reach.h"

/* Fewer calls than this say nothing of what part of their callee's cost they are. */
enum { FEW_CALLS = 100 };
/* In judging its callee's other callers, such a call may cost this many times the mean. */
enum { DEAREST_CALL = 1000 };

/* Parts of the whole. A single figure should be within 10 points of the truth, sampling included.
 * One that lies outside its bounds is known to be wrong, so it gets less room. */
static const double tolerated_error = 0.08, tolerated_excess = 0.01;

/* How far an estimate may well be off, by cause. */
struct doubt {
    double sharing, callbacks;
    /* The part of the total that a few calls further down account for, as when a buffer that takes
     * millions of writes is compressed ten times. Any caller may have set those off. */
    double in_few_calls;
};

struct graph_bounds {
    const struct graph *shown;
    struct graph *graph; /* as recorded, before any rule: `shown`, or else `unfiltered` */
    struct graph unfiltered;
    double whole;
    bool lacks_arcs;
    /* By label: whether it seems to have been called with no arc to show for it, which casts doubt
     * on the estimates; and whether it can have been, which the bounds must allow for. */
    bool *is_entry, *may_be_entry;
    struct total_bounds *of_functions; /* by label */
    struct dominance *dominance;       /* by label */
    double *reachable;                 /* by component */
    struct doubt *doubts;              /* by component */
};

static const struct component *component_of(const struct graph *graph, label_id label)
{
    return &graph->components.items[graph->vertices[label].component];
}

static bool is_cycle(const struct component *component)
{
    return component[1].first_member - component->first_member > 1;
}

/* ---- Where the arcs end ---- */

static bool has_racy_counts(const struct graph *graph)
{
    return graph->calls_metric != NO_ID &&
           metric_is_estimate(&graph->lens->catalog->profile->metrics.items[graph->calls_metric]);
}

/* A function that runs in a range of time may have been called before it. */
static bool lacks_arcs(const struct graph *graph)
{
    return has_racy_counts(graph) || profile_flaw(graph->lens->catalog->profile) ||
           (!graph->measured && graph->lens->selection.from);
}

static bool is_main(const struct graph *graph, label_id label)
{
    return strcmp(catalog_describe(graph->lens->catalog, label)->name, "main") == 0;
}

/* Whatever costs more than its measured calls was also entered some other way. */
static void mark_measured_entries(const struct graph *graph, bool *is_entry)
{
    double *called = allocate_zeroed(graph->components.count, sizeof *called);
    ARRAY_EACH (edge, graph->edges)
        called[edge->into] += edge_is_inner(graph, edge) ? 0 : edge->cost;
    for (label_id label = 0; label < graph->count; label++)
        is_entry[label] |=
            component_of(graph, label)->total > called[graph->vertices[label].component];
    free(called);
}

/* By component: whether any function may have called it, by way of a library. The functions that
 * have one of the flags become entries. */
static bool *find_callbacks(const struct graph *graph, bool *is_entry, uint32_t flags)
{
    const struct catalog *catalog = graph->lens->catalog;
    bool *is_callback = allocate_zeroed(graph->components.count, sizeof *is_callback);
    for (function_id id = 0; id < catalog->profile->functions.count; id++)
        if (catalog->profile->functions.items[id].flags & flags)
            is_entry[catalog_label(catalog, id)] = true;
    for (label_id label = 0; label < graph->count; label++)
        is_callback[graph->vertices[label].component] |= is_entry[label];
    /* Nothing calls back into main, or into the start-up code of a static program. */
    for (label_id label = 0; label < graph->count; label++) {
        const struct vertex *vertex = &graph->vertices[label];
        if (!is_entry[label] || !graph_has(graph, label))
            continue;
        bool starts = is_main(graph, label);
        for (uint32_t i = vertex->first_out; !starts && i < vertex[1].first_out; i++)
            starts = is_main(graph, graph->edges.items[i].callee);
        is_callback[vertex->component] &= !starts;
    }
    return is_callback;
}

/* ---- Doubt ---- */

/* `calls` of the callee's calls are one caller's. Calls into a cycle may do any part of its work,
 * however many they are. */
static double doubt_of_share(const struct graph_bounds *bounds, uint32_t callee, uint64_t calls)
{
    const struct component *component = &bounds->graph->components.items[callee];
    if (bounds->is_entry[bounds->graph->members[component->first_member]])
        return component->total;
    if (calls >= component->calls)
        return 0;
    const uint64_t others = component->calls - calls;
    const double share = (double)calls / (double)component->calls;
    double uneven = bounds->doubts[callee].in_few_calls;
    if (calls < FEW_CALLS || is_cycle(component))
        uneven = component->total;
    else if (others < FEW_CALLS)
        uneven = MAXIMUM(uneven, component->total * MINIMUM((1 - share) * DEAREST_CALL, 1));
    return MAXIMUM(share, 1 - share) * uneven;
}

static void add_doubt_of_callee(struct graph_bounds *bounds, struct doubt *doubt, uint32_t callee,
                                uint64_t calls)
{
    const struct component *component = &bounds->graph->components.items[callee];
    const struct doubt *below = &bounds->doubts[callee];
    const double share = (double)calls / (double)component->calls;
    doubt->sharing +=
        doubt_of_share(bounds, callee, calls) + (calls < FEW_CALLS ? 1 : share) * below->sharing;
    doubt->in_few_calls += share * (calls < FEW_CALLS ? component->total : below->in_few_calls);
}

static void doubt_sharing(struct graph_bounds *bounds)
{
    const struct graph *graph = bounds->graph;
    uint64_t *calls = allocate_zeroed(graph->components.count, sizeof *calls);
    ARRAY(uint32_t) callees = {0};
    ARRAY_RESERVE(callees, graph->components.count);
    for (uint32_t c = 0; c + 1 < graph->components.count; c++) {
        const struct component *component = &graph->components.items[c];
        for (uint32_t m = component->first_member; m < component[1].first_member; m++) {
            const struct vertex *vertex = &graph->vertices[graph->members[m]];
            for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++) {
                const struct edge *edge = &graph->edges.items[i];
                if (edge->into == c || !edge->calls)
                    continue;
                __builtin_prefetch(&graph->components.items[edge->into]);
                __builtin_prefetch(&bounds->doubts[edge->into]);
                callees.items[callees.count] = edge->into;
                callees.count += !calls[edge->into];
                calls[edge->into] += edge->calls;
            }
        }
        ARRAY_EACH (callee, callees) {
            add_doubt_of_callee(bounds, &bounds->doubts[c], *callee, calls[*callee]);
            calls[*callee] = 0;
        }
        callees.count = 0;
    }
    ARRAY_FREE(callees);
    free(calls);
}

/* By component: whether it, or anything that it reaches, may call a library. */
static bool *find_library_users(const struct graph *graph)
{
    const struct catalog *catalog = graph->lens->catalog;
    bool *uses = allocate_zeroed(graph->components.count, sizeof *uses);
    for (function_id id = 0; id < catalog->profile->functions.count; id++)
        uses[graph->vertices[catalog_label(catalog, id)].component] |=
            !(catalog->profile->functions.items[id].flags & FUNCTION_CALLS_COUNTED);
    for (uint32_t m = 0; m < graph->count; m++) {
        const struct vertex *vertex = &graph->vertices[graph->members[m]];
        for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++)
            uses[vertex->component] |= uses[graph->edges.items[i].into];
    }
    return uses;
}

/* The estimates give what a library calls to nobody, or all of it to the program's own calls. It is
 * unlikely to run under its own callees, or under code that calls no library. In a program with
 * threads it is most likely where one starts. */
static void doubt_callbacks(struct graph_bounds *bounds, const bool *is_callback,
                            const bool *uses_libraries)
{
    const struct graph *graph = bounds->graph;
    const uint32_t count = (uint32_t)graph->components.count - 1;
    double all = 0;
    for (uint32_t c = 0; c < count; c++) {
        bounds->doubts[c].callbacks = is_callback[c] ? graph->components.items[c].total : 0;
        all += bounds->doubts[c].callbacks;
    }
    if (all <= 0)
        return;
    /* For now each has the costliest of those above it. */
    for (uint32_t m = graph->count; m--;) {
        const struct vertex *vertex = &graph->vertices[graph->members[m]];
        const double above = bounds->doubts[vertex->component].callbacks;
        for (uint32_t i = vertex->first_out; above > 0 && i < vertex[1].first_out; i++) {
            struct doubt *callee = &bounds->doubts[graph->edges.items[i].into];
            callee->callbacks = MAXIMUM(callee->callbacks, above);
        }
    }
    for (uint32_t c = 0; c < count; c++)
        bounds->doubts[c].callbacks = uses_libraries[c] ? all - bounds->doubts[c].callbacks : 0;
}

/* A library's signal handler may run under any function. One that seems to have called the program
 * may also have done so from a thread, which costs the other threads some of their arcs. */
static void allow_for_interruptions(struct graph_bounds *bounds, bool *runs_anywhere)
{
    const struct graph *graph = bounds->graph;
    const struct catalog *catalog = graph->lens->catalog;
    for (function_id id = 0; id < catalog->profile->functions.count; id++) {
        const label_id label = catalog_label(catalog, id);
        if (!(catalog->profile->functions.items[id].flags & FUNCTION_MAY_INTERRUPT))
            continue;
        runs_anywhere[graph->vertices[label].component] = true;
        bounds->lacks_arcs |= bounds->is_entry[label];
    }
}

/* What a library seems to call may run under any function, as a signal handler does. What it only
 * can call needs one that reaches a library. */
static void allow_for_callbacks(struct graph_bounds *bounds)
{
    const struct graph *graph = bounds->graph;
    const size_t count = graph->components.count - 1;
    bool *is_callback = find_callbacks(graph, bounds->is_entry, FUNCTION_CALLBACK);
    bool *may_be_callback =
        find_callbacks(graph, bounds->may_be_entry, FUNCTION_CALLBACK | FUNCTION_POSSIBLE_CALLBACK);
    bool *uses_libraries = find_library_users(graph);
    doubt_sharing(bounds);
    if (!has_racy_counts(graph))
        doubt_callbacks(bounds, is_callback, uses_libraries);
    allow_for_interruptions(bounds, is_callback);
    bounds->reachable = find_reachable_costs(graph, is_callback);
    if (memcmp(is_callback, may_be_callback, count * sizeof *is_callback) != 0) {
        double *through_libraries = find_reachable_costs(graph, may_be_callback);
        for (size_t c = 0; c < count; c++)
            bounds->reachable[c] = uses_libraries[c] ? through_libraries[c] : bounds->reachable[c];
        free(through_libraries);
    }
    free(uses_libraries);
    free(may_be_callback);
    free(is_callback);
}

/* ---- Functions ---- */

/* Calls into or out of a cycle never hold each other, so their measured costs add up. */
static double least_measured(const struct graph *graph, label_id label)
{
    const struct vertex *vertex = &graph->vertices[label];
    double leaving = vertex->self, entering = 0;
    for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++)
        leaving += edge_is_inner(graph, &graph->edges.items[i]) ? 0 : graph->edges.items[i].cost;
    for (uint32_t i = vertex->first_in; i < vertex[1].first_in; i++) {
        const struct edge *edge = &graph->edges.items[graph->incoming[i]];
        entering += edge_is_inner(graph, edge) ? 0 : edge->cost;
    }
    return MAXIMUM(leaving, entering);
}

/* Whether the rules keep every sample that has the function on its stack. */
static bool is_kept_whole(const struct lens *lens, label_id label)
{
    return !lens->ignore_bits && !(lens->focus_bits & ~lens->label_bits.items[label]);
}

/* As if no arc were missing. */
static struct total_bounds bounds_by_arcs(const struct graph_bounds *bounds, label_id label)
{
    const struct graph *graph = bounds->graph;
    const struct vertex *vertex = &graph->vertices[label];
    double low = bounds->dominance[label].cost, high = vertex->total;
    if (label == graph->lens->rest && bounds->shown->reshaped)
        return (struct total_bounds){.high = rounded(bounds->whole)};
    if (!graph->measured)
        high = bounds->reachable[vertex->component];
    else if (vertex->bounded)
        low = MAXIMUM(low, least_measured(graph, label));
    else
        low = high;
    return (struct total_bounds){
        .low = is_kept_whole(graph->lens, label) ? rounded(MINIMUM(low, high)) : 0,
        .high = rounded(high)};
}

/* Why a function's own estimate is not to be trusted, if it is not. */
static enum range_cause doubt_of_function(const struct graph_bounds *bounds, label_id label)
{
    const struct graph *graph = bounds->graph;
    const struct vertex *vertex = &graph->vertices[label];
    const struct doubt doubt = bounds->doubts[vertex->component];
    /* The estimate of a cycle's member leaves out the others. */
    const struct component *component = component_of(graph, label);
    if (graph->measured
            ? vertex->bounded
            : is_cycle(component) && component->total > tolerated_excess * bounds->whole)
        return RANGE_OF_CYCLE;
    if (doubt.sharing + doubt.callbacks <= tolerated_error * bounds->whole)
        return NO_RANGE;
    return doubt.sharing >= doubt.callbacks ? RANGE_OF_FEW_CALLS : RANGE_OF_UNCOUNTED_CALLS;
}

static enum range_cause range_cause(const struct graph_bounds *bounds, struct total_bounds proved,
                                    uint64_t estimate, enum range_cause doubt)
{
    const double over = (double)estimate - (double)proved.low,
                 under = (double)proved.high - (double)estimate;
    const bool is_loose = MAXIMUM(over, under) > tolerated_error * bounds->whole,
               is_wrong = -MINIMUM(over, under) > tolerated_excess * bounds->whole;
    return is_loose || is_wrong ? doubt : NO_RANGE;
}

/* With arcs missing, a function has proof of no more than its own cost. */
static struct total_bounds widened(const struct graph_bounds *bounds, struct total_bounds by_arcs,
                                   double own)
{
    if (!bounds->lacks_arcs)
        return by_arcs;
    return (struct total_bounds){MINIMUM(by_arcs.low, rounded(own)), rounded(bounds->whole),
                                 by_arcs.shown_as_range};
}

/* All at once, since rows come in an order that would miss the cache in each table. */
static void bound_functions(struct graph_bounds *bounds)
{
    const struct graph *graph = bounds->graph;
    bounds->of_functions = reallocate(NULL, graph->count, sizeof *bounds->of_functions);
    for (label_id label = 0; label < graph->count; label++) {
        struct total_bounds result = bounds_by_arcs(bounds, label);
        result.shown_as_range =
            range_cause(bounds, result, rounded(bounds->shown->vertices[label].total),
                        doubt_of_function(bounds, label));
        bounds->of_functions[label] = widened(bounds, result, graph->vertices[label].self);
    }
}

struct graph_bounds *graph_bounds_new(struct graph *shown)
{
    struct graph_bounds *bounds = allocate_zeroed(1, sizeof *bounds);
    if (shown->reshaped)
        graph_build_unfiltered(&bounds->unfiltered, shown->lens);
    struct graph *graph = bounds->graph = shown->reshaped ? &bounds->unfiltered : shown;
    bounds->shown = shown;
    bounds->whole = (double)graph_sum(graph).value;
    bounds->lacks_arcs = lacks_arcs(graph);

    const size_t count = graph->components.count;
    bounds->is_entry = reallocate(NULL, graph->count, sizeof *bounds->is_entry);
    bounds->may_be_entry = reallocate(NULL, graph->count, sizeof *bounds->may_be_entry);
    for (label_id label = 0; label < graph->count; label++)
        bounds->is_entry[label] = bounds->may_be_entry[label] =
            !component_of(graph, label)->has_callers;
    bounds->doubts = allocate_zeroed(count, sizeof *bounds->doubts);
    if (graph->measured) {
        graph_index_callers(graph);
        mark_measured_entries(graph, bounds->is_entry);
        memcpy(bounds->may_be_entry, bounds->is_entry, graph->count * sizeof *bounds->is_entry);
    } else {
        allow_for_callbacks(bounds);
    }
    bounds->dominance = find_dominators(graph, bounds->may_be_entry);
    bound_functions(bounds);
    return bounds;
}

void graph_bounds_free(struct graph_bounds *bounds)
{
    if (!bounds)
        return;
    graph_free(&bounds->unfiltered);
    free(bounds->is_entry);
    free(bounds->may_be_entry);
    free(bounds->of_functions);
    free(bounds->dominance);
    free(bounds->reachable);
    free(bounds->doubts);
    free(bounds);
}

struct total_bounds bounds_of_function(const struct graph_bounds *bounds, label_id label)
{
    return label < bounds->graph->count ? bounds->of_functions[label] : (struct total_bounds){0};
}

/* ---- Rows of trees ---- */

/* The one function that can make this one's outermost call, or NO_ID. */
static label_id only_caller(const struct graph_bounds *bounds, label_id label)
{
    const struct graph *graph = bounds->graph;
    const struct vertex *vertex = &graph->vertices[label];
    label_id only = NO_ID;
    for (uint32_t i = vertex->first_in; !bounds->may_be_entry[label] && i < vertex[1].first_in;
         i++) {
        const label_id caller = graph->edges.items[graph->incoming[i]].caller;
        if (dominates(&bounds->dominance[label], &bounds->dominance[caller]))
            continue;
        if (only != NO_ID && only != caller)
            return NO_ID;
        only = caller;
    }
    return only;
}

/* What each of the children needs to know of their parent. */
struct parent_arcs {
    const struct siblings *siblings;
    label_id parents_caller; /* its only one, or NO_ID */
    struct idmap place_of;   /* by label, among the siblings */
    double *arc_costs;       /* by place: of the measured calls between it and the parent */
};

static void measure_arcs(const struct graph *graph, struct parent_arcs *arcs)
{
    const struct siblings *siblings = arcs->siblings;
    const uint32_t count = (uint32_t)siblings->branches->list.count;
    const bool down = siblings->direction == TOWARD_CALLEES;
    const struct vertex *vertex = &graph->vertices[siblings->parent];
    arcs->arc_costs = allocate_zeroed(count, sizeof *arcs->arc_costs);
    for (uint32_t i = 0; i < count; i++)
        idmap_put(&arcs->place_of, siblings->branches->list.items[i].label, i);
    for (uint32_t i = down ? vertex->first_out : vertex->first_in;
         i < (down ? vertex[1].first_out : vertex[1].first_in); i++) {
        const struct edge *edge = &graph->edges.items[down ? i : graph->incoming[i]];
        const uint32_t place = idmap_get(&arcs->place_of, down ? edge->callee : edge->caller);
        if (place != NO_ID)
            arcs->arc_costs[place] += edge->cost;
    }
}

/* The measured cost of the calls between a row's function and its parent's is the row's, but for
 * what the parent's function cost on other paths. */
static void apply_measured_arc(const struct graph_bounds *bounds, const struct parent_arcs *arcs,
                               label_id label, struct branch_bounds *child)
{
    const struct siblings *siblings = arcs->siblings;
    const uint64_t arc = rounded(arcs->arc_costs[idmap_get(&arcs->place_of, label)]);
    const uint64_t all = bounds_by_arcs(bounds, siblings->parent).high;
    const uint64_t elsewhere = all - MINIMUM(all, siblings->parent_bounds->low_by_arcs);
    child->high_by_arcs = MINIMUM(child->high_by_arcs, arc);
    if (component_of(bounds->graph, label) != component_of(bounds->graph, siblings->parent))
        child->low_by_arcs = MAXIMUM(child->low_by_arcs, arc - MINIMUM(arc, elsewhere));
}

/* Why the way from a row to its child adds doubt, if it does. */
static enum range_cause doubt_of_step(const struct graph_bounds *bounds, label_id caller,
                                      label_id callee, uint64_t calls)
{
    const struct graph *graph = bounds->graph;
    const struct component *called = component_of(graph, callee);
    if (called == component_of(graph, caller))
        return RANGE_OF_CYCLE;
    if (graph->measured)
        return calls < FEW_CALLS ? RANGE_OF_FEW_CALLS : NO_RANGE;
    if (bounds->is_entry[callee])
        return RANGE_OF_UNCOUNTED_CALLS;
    if (calls >= called->calls)
        return NO_RANGE;
    if (is_cycle(called))
        return RANGE_OF_CYCLE;
    const double doubt = doubt_of_share(bounds, graph->vertices[callee].component, calls);
    return doubt > tolerated_error * bounds->whole ? RANGE_OF_FEW_CALLS : NO_RANGE;
}

static struct branch_bounds bound_child(const struct graph_bounds *bounds,
                                        const struct parent_arcs *arcs, const struct branch *branch)
{
    const struct siblings *siblings = arcs->siblings;
    const struct branch_bounds *parent = siblings->parent_bounds;
    const bool down = siblings->direction == TOWARD_CALLEES;
    const struct total_bounds own = bounds_by_arcs(bounds, branch->label);
    struct branch_bounds child = {.high_by_arcs = MINIMUM(parent->high_by_arcs, own.high),
                                  .doubt = parent->doubt};
    if (!bounds->shown->reshaped) {
        child.is_only_path =
            parent->is_only_path && (down ? only_caller(bounds, branch->label) == siblings->parent
                                          : arcs->parents_caller == branch->label);
        child.low_by_arcs = !child.is_only_path ? 0 : down ? own.low : parent->low_by_arcs;
        if (bounds->graph->measured)
            apply_measured_arc(bounds, arcs, branch->label, &child);
    }
    if (bounds->graph->measured && !branch->cost.estimated)
        child.low_by_arcs = child.high_by_arcs = branch->cost.total;
    child.low_by_arcs = MINIMUM(child.low_by_arcs, child.high_by_arcs);

    const uint64_t calls = known_or_zero(branch->cost.count);
    if (!child.doubt)
        child.doubt = down ? doubt_of_step(bounds, siblings->parent, branch->label, calls)
                           : doubt_of_step(bounds, branch->label, siblings->parent, calls);
    return child;
}

static struct branch_bounds bound_root(const struct graph_bounds *bounds, enum direction direction,
                                       const struct branch *branch)
{
    const struct total_bounds own = bounds_by_arcs(bounds, branch->label);
    struct branch_bounds root = {
        .low_by_arcs = own.low, .high_by_arcs = own.high, .is_only_path = true};
    if (direction == TOWARD_CALLEES)
        return root;
    /* An inverted tree starts from self costs, and the callers of a subject from its total. */
    if (branch->is_whole)
        root.doubt = bounds_of_function(bounds, branch->label).shown_as_range;
    else if (bounds->shown->reshaped)
        root.low_by_arcs = 0;
    else
        root.low_by_arcs = root.high_by_arcs = branch->cost.total;
    return root;
}

static struct branch_bounds bound_branch(const struct graph_bounds *bounds,
                                         const struct parent_arcs *arcs,
                                         const struct branch *branch)
{
    const struct siblings *siblings = arcs->siblings;
    if (branch->cost.total == UNKNOWN)
        return (struct branch_bounds){.total = UNKNOWN_BOUNDS};
    if (branch->label >= bounds->graph->count)
        return (struct branch_bounds){0};
    struct branch_bounds result = siblings->parent_bounds
                                      ? bound_child(bounds, arcs, branch)
                                      : bound_root(bounds, siblings->direction, branch);
    enum range_cause doubt = result.doubt;
    if (!doubt && siblings->direction == TOWARD_CALLEES)
        doubt = doubt_of_function(bounds, branch->label);
    struct total_bounds total = {result.low_by_arcs, result.high_by_arcs, NO_RANGE};
    total.shown_as_range = range_cause(bounds, total, branch->cost.total, doubt);
    result.total = widened(
        bounds, total, siblings->parent_bounds ? 0 : bounds->graph->vertices[branch->label].self);
    return result;
}

struct branch_bounds *bounds_of_branches(const struct graph_bounds *bounds,
                                         const struct siblings *siblings)
{
    const size_t count = siblings->branches->list.count;
    graph_index_callers(bounds->graph);
    struct parent_arcs arcs = {.siblings = siblings, .parents_caller = NO_ID};
    if (count && siblings->parent_bounds && siblings->direction == TOWARD_CALLERS)
        arcs.parents_caller = only_caller(bounds, siblings->parent);
    if (count && siblings->parent_bounds && bounds->graph->measured)
        measure_arcs(bounds->graph, &arcs);
    struct branch_bounds *results = reallocate(NULL, count, sizeof *results);
    for (size_t i = 0; i < count; i++)
        results[i] = bound_branch(bounds, &arcs, &siblings->branches->list.items[i]);
    idmap_free(&arcs.place_of);
    free(arcs.arc_costs);
    return results;
}
