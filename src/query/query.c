#include "query/query.h"

#include "query/gate.h"
#include "query/mean_run.h"
#include "query/subject.h"
#include "query/summary.h"

struct query_cache {
    struct catalog catalog;
    struct analyses analyses;
    struct heap_cache heap;
    struct moment_cache moments;
    bool is_valid;
    bool has_valid_base; /* which uses its labels */
};

#define ALL_SORT_KEYS (TOTAL_SORT_KEYS | 1U << SORT_SELF | 1U << SORT_COUNT)
#define TREE_SORT_KEYS (TOTAL_SORT_KEYS | 1U << SORT_COUNT)
#define TOTAL_SORT_KEYS (1U << SORT_TOTAL | 1U << SORT_NAME)

// clang-format off
const struct view_traits view_traits[VIEW_COUNT] = {
    [VIEW_FLAT] = {"flat", "Flat", NULL, fill_flat, ROWS_LABELS, NO_SUBJECT, ~(1U << SORT_START), SORT_SELF, .groups_arcs = true},
    [VIEW_CALLERS] = {"callers", "Callers", "Who calls it", fill_tree, ROWS_BRANCHES, NEEDS_SUBJECT, TREE_SORT_KEYS, SORT_TOTAL, .toward_callers = true},
    [VIEW_CALLEES] = {"callees", "Callees", "What it calls", fill_tree, ROWS_BRANCHES, NEEDS_SUBJECT, TREE_SORT_KEYS, .sort = SORT_TOTAL},
    [VIEW_TREE] = {"tree", "Tree", NULL, fill_tree, ROWS_BRANCHES, NO_SUBJECT, TREE_SORT_KEYS, .sort = SORT_TOTAL},
    [VIEW_FLAME] = {"flame", "Flame", NULL, fill_tree, ROWS_BRANCHES, NO_SUBJECT, TOTAL_SORT_KEYS, SORT_TOTAL, .is_proportional = true},
    [VIEW_SOURCE] = {"source", "Source", " Line", fill_source, ROWS_LINES, .subject = NEEDS_SUBJECT},
    [VIEW_THREADS] = {"threads", "Threads", NULL, fill_threads, ROWS_THREADS, MAY_HAVE_SUBJECT, TOTAL_SORT_KEYS | 1U << SORT_START, .sort = SORT_TOTAL},
    [VIEW_TIMELINE] = {"timeline", "Timeline", NULL, fill_timeline, ROWS_BOXES, .subject = NO_SUBJECT},
    [VIEW_SLOWEST] = {"slowest", "Slowest", "Mostly in", fill_slowest, ROWS_MOMENTS, .subject = MAY_HAVE_SUBJECT},
    [VIEW_HEAP] = {"heap", "Heap", "Type", fill_heap, ROWS_OBJECTS, NO_SUBJECT, ALL_SORT_KEYS, SORT_SELF, .needs_no_metric = true, .needs_shots = true},
    [VIEW_INFO] = {"info", "Info", NULL, fill_info, ROWS_NONE, .needs_no_metric = true},
    [VIEW_DETAIL] = {"detail", NULL, NULL, fill_detail, ROWS_LABELS, MAY_HAVE_SUBJECT, .groups_arcs = true},
};
// clang-format on

struct query_cache *query_cache_new(const struct profile *profile)
{
    struct query_cache *cache = allocate_zeroed(1, sizeof *cache);
    cache->catalog.profile = cache->heap.profile = profile;
    cache->analyses.catalog = cache->moments.catalog = &cache->catalog;
    return cache;
}

void query_cache_invalidate(struct query_cache *cache)
{
    analyses_trim(&cache->analyses, 0);
    moment_cache_clear(&cache->moments);
    cache->is_valid = cache->has_valid_base = false;
}

void query_cache_free(struct query_cache *cache)
{
    if (!cache)
        return;
    analyses_trim(&cache->analyses, 0);
    ARRAY_FREE(cache->analyses.list);
    catalog_free(&cache->catalog);
    heap_cache_free(&cache->heap);
    moment_cache_clear(&cache->moments);
    free(cache);
}

static void update(struct query_cache *current, struct query_cache *base)
{
    if (!current->is_valid)
        catalog_update(&current->catalog, &current->catalog);
    current->is_valid = true;
    if (!base || (base->is_valid && current->has_valid_base))
        return;
    query_cache_invalidate(base);
    catalog_update(&base->catalog, &current->catalog);
    base->is_valid = current->has_valid_base = true;
}

const struct function *query_function(struct query_cache *cache, uint64_t identity)
{
    update(cache, NULL);
    const label_id label = catalog_find(&cache->catalog, identity);
    const function_id id =
        label == NO_ID ? NO_ID : catalog_describe(&cache->catalog, label)->function;
    return id == NO_ID ? NULL : &cache->catalog.profile->functions.items[id];
}

/* The Timeline, and the chart above it. */
static bool needs_only_sum(const struct request *request)
{
    const bool is_bare_chart = request->view == VIEW_DETAIL && request->detail.is_zoomed &&
                               !request->subject && !request->subject_name &&
                               !request->detail.with_neighbours;
    return (request->view == VIEW_TIMELINE || is_bare_chart) && !request->scope.own &&
           !request->gate.is_on;
}

static void measure(struct query *query)
{
    const struct view_traits *view = query->answer->view;
    struct scope *scope = &query->scope;
    if (query->answer->metric.sum == LEVEL_BY_SHOT && !view->needs_no_metric && !check_shots(query))
        return;
    const bool has_stacks =
        query->catalog->profile->metrics.items[query->metric].shape == SHAPE_STACKS;
    if (view->rows == ROWS_LINES || rows_have_times(view) || !(has_stacks || view->groups_arcs) ||
        !groups_frames(scope->by))
        scope->by = BY_FUNCTION;
    if (groups_frames(query->answer->by))
        query->answer->by = scope->by;
    /* Folding a;b;a;c leaves a;c, which is a simpler tree but would take b's total from it. */
    scope->fold_recursion &= view->rows == ROWS_BRANCHES;
    query->sides[CURRENT] = (needs_only_sum(query->request) ? analyse_sum : analyse)(
        query->analyses, query->metric, scope);
    if (query->base_metric != NO_ID) {
        query->sides[BASE] = analyse(query->base_analyses, query->base_metric, scope);
    } else if (query->request->compare && scope->moments.least) {
        struct scope ordinary = *scope;
        ordinary.moments.are_ordinary = true;
        resolve_moment_choice(query->moments, &ordinary);
        query->sides[BASE] = analyse(query->analyses, query->metric, &ordinary);
    } else if (query->request->compare && !rows_have_times(view) &&
               can_show_growth(&query->answer->metric)) {
        struct scope earlier = *scope;
        const uint64_t start = query->sides[CURRENT]->lens.selection.from,
                       first = query->catalog->profile->samples.first_time;
        earlier.to = MAXIMUM(start - MINIMUM(start, first), 1);
        earlier.from = earlier.window = 0;
        earlier.shot = query->request->heap.base_shot;
        query->sides[BASE] = analyse(query->analyses, query->metric, &earlier);
        query->answer->is_growth = true;
    }
    summarise_scope(query);
    if (!query->answer->refusal && (view->subject != NO_SUBJECT || query->request->gate.is_on))
        choose_subject(query);
    weigh_runs(query);
    if (query->request->gate.is_on && query->base && !query->answer->refusal)
        judge(query);
}

struct answer *run_query(struct query_cache *current, struct query_cache *base,
                         const struct request *request)
{
    base = request->compare && !needs_trace(request) ? base : NULL;
    update(current, base);
    const struct view_traits *view = &view_traits[request->view];
    struct answer *answer = allocate(sizeof *answer);
    *answer = (struct answer){.view = view,
                              .by = request->scope.by,
                              .sort = request->sort,
                              .runs = {{.count = 1}, {.count = 1}},
                              .run_noise = -1};
    struct query query = {
        .request = request,
        .answer = answer,
        .catalog = &current->catalog,
        .analyses = &current->analyses,
        .base_analyses = base ? &base->analyses : NULL,
        .heap = &current->heap,
        .moments = &current->moments,
        .base = base ? base->catalog.profile : NULL,
        .scope = request->scope,
        .subject = NO_ID,
        .filter = request->filter ? pattern_or_literal(request->filter) : NULL,
        .search = request->search ? pattern_or_literal(request->search) : NULL,
        .label_search =
            request->search ? catalog_matcher(&current->catalog, request->search) : NULL,
    };
    query.scope.shot = request->heap.shot ? request->heap.shot : request->scope.shot;
    resolve_moment_choice(query.moments, &query.scope);
    if (summarise_profile(&query) && !view->needs_shots)
        measure(&query);
    if (view->needs_no_metric)
        answer->refusal = NULL;
    if (!answer->refusal && !is_cancelled())
        view->fill(&query);
    take_means(&query);
    notes_rank(&answer->notes);

    pattern_free(query.filter);
    pattern_free(query.search);
    answer->shared_names[0] = arena_share(&current->catalog.profile->strings.arena);
    answer->shared_names[1] = arena_share(&current->catalog.labels.strings.arena);
    answer->shared_names[2] = arena_share(&current->catalog.profile->thread_strings.arena);
    matchers_trim(&current->catalog.matchers);
    analyses_trim(&current->analyses, KEPT_ANALYSES);
    if (base)
        analyses_trim(&base->analyses, KEPT_ANALYSES);
    if (!is_cancelled())
        return answer;
    answer_free(answer);
    return NULL;
}
