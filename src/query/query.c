#include "query/query.h"

#include <string.h>

#include "base/cancel.h"
#include "query/views.h"

bool query_cancelled(const struct query *query)
{
    return query->cancelled && atomic_load_explicit(query->cancelled, memory_order_relaxed);
}

struct row label_row(struct query *query, function_id label)
{
    const struct profile *profile = query->catalog->profile;
    const struct function *function = &profile->functions.items[label];
    ARRAY_EXTEND(query->names, profile->functions.count);
    ARRAY_EXTEND(query->modules, profile->modules.count);
    const char **name = &query->names.items[label];
    const char **module = &query->modules.items[function->module];
    if (!*name)
        *name = arena_string(&query->answer->strings, function->name);
    if (!*module && *profile->modules.items[function->module].name)
        *module =
            arena_string(&query->answer->strings, profile->modules.items[function->module].name);

    struct row row = row_named(*name);
    row.module = *module;
    if (query->request->identifies)
        row.path = row.identity = catalog_identity(query->catalog, label);
    row.flags = (function->flags & FUNCTION_INLINED ? ROW_INLINED : 0) |
                (query->search && pattern_matches(query->search, *name) ? ROW_MATCHES : 0);
    return row;
}

struct row flat_row(struct query *query, function_id label)
{
    struct row row = label_row(query, label);
    row.cost = analysis_cost(query->analysis, label);
    if (query->calls_metric != NO_ID) {
        const struct analysis *calls = analyse(query->catalog, query->calls_metric, &query->scope);
        row.cost.calls = analysis_cost(calls, label).calls;
    }
    if (query->base_analysis) {
        const struct cost base = analysis_cost(query->base_analysis, label);
        row.base_self = base.self;
        row.base_total = base.total;
        if (analysis_has(query->analysis, label) && analysis_has(query->base_analysis, label))
            row.flags |= ROW_IN_BOTH;
    }
    return row;
}

static int costliest_first(const void *left, const void *right)
{
    const struct cost *a = &((const struct row *)left)->cost,
                      *b = &((const struct row *)right)->cost;
    return COMPARE(MAXIMUM(known_or_zero(b->self), known_or_zero(b->total)),
                   MAXIMUM(known_or_zero(a->self), known_or_zero(a->total)));
}

void limit_rows(struct query *query)
{
    struct answer *answer = query->answer;
    size_t kept = 0;
    ARRAY_EACH (row, answer->rows) {
        const char *text = answer->view == VIEW_SOURCE ? row->source.text : row->name;
        if (!query->filter || (text && pattern_matches(query->filter, text)))
            answer->rows.items[kept++] = *row;
    }
    if (answer->rows.count && !kept)
        note_set(&answer->notes, NOTE_NO_MATCH, "rows", "No row matches '%s'.",
                 query->request->filter);
    answer->rows.count = kept;
    const size_t most = query->request->most_rows;
    if (!most || kept <= most)
        return;
    if (answer->view == VIEW_SOURCE)
        qsort(answer->rows.items, kept, sizeof *answer->rows.items, costliest_first);
    answer->rows.count = most;
    answer->rows_left_out += kept - most;
}

struct scope scope_of_subject(struct query *query, struct scope scope)
{
    if (query->subject != NO_ID)
        scope.rules[scope.rule_count++] =
            (struct rule){.kind = RULE_FOCUS,
                          .identity = catalog_identity(query->catalog, query->subject),
                          .by = scope.by};
    return scope;
}

static bool is_costlier(const struct analysis *analysis, function_id a, function_id b, bool by_self)
{
    if (b == NO_ID)
        return true;
    const struct cost x = analysis_cost(analysis, a), y = analysis_cost(analysis, b);
    if (!by_self && known_or_zero(x.total) != known_or_zero(y.total))
        return known_or_zero(x.total) > known_or_zero(y.total);
    return known_or_zero(x.self) > known_or_zero(y.self);
}

static bool can_be_subject(const struct query *query, function_id label)
{
    return analysis_has(query->analysis, label) ||
           catalog_describe(query->catalog, label)->flags & FUNCTION_COUNTED ||
           (query->base_analysis && analysis_has(query->base_analysis, label));
}

/* "trace" is as good as "trace(Ray const&)", and "Calls:Fib" as "Calls:Fib (int)". */
static bool is_name_without_parameters(const char *name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (name[length] == '(' || (name[length] == ' ' && name[length + 1] == '('));
}

static function_id subject_by_name(const struct query *query, const char *wanted)
{
    enum { EXACT, BARE, PATTERN, KINDS };
    function_id best[KINDS] = {NO_ID, NO_ID, NO_ID};
    struct pattern *pattern = pattern_or_literal(wanted);
    for (function_id label = 0; label < catalog_label_count(query->catalog); label++) {
        if (!can_be_subject(query, label))
            continue;
        const char *name = catalog_describe(query->catalog, label)->name;
        const int kind = strcmp(name, wanted) == 0                  ? EXACT
                         : is_name_without_parameters(name, wanted) ? BARE
                         : pattern_matches(pattern, name)           ? PATTERN
                                                                    : KINDS;
        if (kind != KINDS && is_costlier(query->analysis, label, best[kind], false))
            best[kind] = label;
    }
    pattern_free(pattern);
    return best[EXACT] != NO_ID ? best[EXACT] : best[BARE] != NO_ID ? best[BARE] : best[PATTERN];
}

static void choose_subject(struct query *query, bool needed)
{
    const struct request *request = query->request;
    if (request->subject)
        query->subject = catalog_find(query->catalog, request->subject);
    if (query->subject == NO_ID && request->subject_name) {
        query->subject = subject_by_name(query, request->subject_name);
        struct error error;
        struct pattern *pattern = pattern_compile(request->subject_name, &error);
        if (query->subject == NO_ID && (pattern || request->subject))
            answer_refuse(query->answer,
                          "no function with any cost or calls matches '%s'. The flat view lists "
                          "them all.",
                          request->subject_name);
        else if (query->subject == NO_ID)
            answer_refuse(query->answer, "no function has that name, and it is a %s", error.text);
        pattern_free(pattern);
    } else if (query->subject == NO_ID && needed) {
        for (function_id label = 0; label < query->analysis->label_count; label++)
            if (analysis_has(query->analysis, label) &&
                is_costlier(query->analysis, label, query->subject, true))
                query->subject = label;
        if (query->subject == NO_ID)
            answer_refuse(query->answer, "no function has any cost here. Loosen the filters, or "
                                         "choose another metric.");
    }
    if (query->subject != NO_ID)
        query->answer->subject = flat_row(query, query->subject);
}

static void query_detail(struct query *query)
{
    query_timeline(query);
    if (query->subject == NO_ID)
        return;
    if (query->request->with_neighbours)
        query_neighbours(query);
    /* Debug information can be slow to open, so only the viewer's footer asks for it here. */
    const struct source_place place = catalog_function_place(query->catalog, query->subject);
    query->answer->subject.source.file = arena_string(&query->answer->strings, place.file);
    query->answer->subject.source.line = place.line;
}

enum subject_use { NO_SUBJECT, MAY_HAVE_SUBJECT, NEEDS_SUBJECT };

static const struct {
    void (*run)(struct query *query);
    enum subject_use subject;
} views[VIEW_COUNT] = {
    [VIEW_FLAT] = {query_flat, NO_SUBJECT},
    [VIEW_CALLERS] = {query_tree, NEEDS_SUBJECT},
    [VIEW_CALLEES] = {query_tree, NEEDS_SUBJECT},
    [VIEW_TREE] = {query_tree, NO_SUBJECT},
    [VIEW_FLAME] = {query_tree, NO_SUBJECT},
    [VIEW_SOURCE] = {query_source, NEEDS_SUBJECT},
    [VIEW_THREADS] = {query_threads, MAY_HAVE_SUBJECT},
    [VIEW_DETAIL] = {query_detail, MAY_HAVE_SUBJECT},
};

static void answer_from_costs(struct query *query)
{
    const enum view view = query->request->view;
    /* Types and processes are not frames, and only a flat list of stacks can be of other frames. */
    const bool arcs = query->catalog->profile->metrics.items[query->metric].shape == SHAPE_ARCS;
    if (query->scope.by >= BY_TYPE || view == VIEW_SOURCE ||
        (arcs && view != VIEW_FLAT && view != VIEW_DETAIL))
        query->scope.by = BY_FUNCTION;

    query->answer->by = query->answer->by < BY_TYPE ? query->scope.by : query->answer->by;
    /* Folding a;b;a;c leaves a;c, which is a simpler tree but would take b's total from it. */
    query->scope.fold_recursion &= view >= VIEW_CALLERS && view <= VIEW_FLAME;
    query->analysis = analyse(query->catalog, query->metric, &query->scope);
    if (query->base_metric != NO_ID)
        query->base_analysis = analyse(query->base, query->base_metric, &query->scope);
    summarise_scope(query);
    if (!query->answer->refusal && views[view].subject != NO_SUBJECT)
        choose_subject(query, views[view].subject == NEEDS_SUBJECT);
    if (!query->answer->refusal && views[view].run && !query_cancelled(query))
        views[view].run(query);
}

struct answer *run_query(struct catalog *catalog, struct catalog *base,
                         const struct request *request, const atomic_bool *cancelled)
{
    struct query query = {
        .catalog = catalog,
        .base = request->compare ? base : NULL,
        .request = request,
        .cancelled = cancelled,
        .answer = allocate_zeroed(1, sizeof *query.answer),
        .scope = request->scope,
        .subject = NO_ID,
        .filter = request->filter ? pattern_or_literal(request->filter) : NULL,
        .search = request->search ? pattern_or_literal(request->search) : NULL,
    };
    const atomic_bool *before = cancel_on(cancelled);
    struct answer *answer = query.answer;
    answer->view = request->view;
    answer->by = request->scope.by;
    answer->sort = request->sort;
    const bool measurable = summarise_profile(&query);
    if (request->view == VIEW_HEAP) {
        answer->refusal = NULL;
        query_heap(&query);
    } else if (measurable) {
        answer_from_costs(&query);
    }
    if (request->view == VIEW_INFO) {
        answer->refusal = NULL;
        facts_copy(&answer->facts, &catalog->profile->facts);
    }
    cancel_on(before);
    notes_rank(&answer->notes);
    pattern_free(query.filter);
    pattern_free(query.search);
    ARRAY_FREE(query.names);
    ARRAY_FREE(query.modules);
    if (!query_cancelled(&query))
        return answer;
    answer_free(answer);
    return NULL;
}
