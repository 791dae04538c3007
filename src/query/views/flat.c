/* The flat view: one row for each function, module, file, line, allocated type or awaited object.
 */
#include <ctype.h>

#include "base/system.h"
#include "model/wall.h"
#include "query/labels/name_parts.h"
#include "query/views/view.h"

/* Those among which the cursor looks for a good match. */
enum { FIRST_ROWS = 1000 };
enum { AHEAD = 16 };

static void add_type_costs(struct query *query, int side, struct idmap *row_of_label)
{
    const struct lens *lens = &query->sides[side]->lens;
    const struct profile *profile = lens->catalog->profile;
    uint64_t *by_series = allocate_zeroed(profile->samples.series.count, sizeof *by_series);
    bool *mask = lens_stack_mask(lens);
    EACH_SELECTED_ROW (row, &lens->selection)
        if (!mask || mask[row->stack])
            by_series[row->series] += selection_weigh(&lens->selection, row).value;

    for (size_t series = 0; series < profile->samples.series.count; series++) {
        if (!by_series[series])
            continue;
        const label_id label = catalog_named_label(
            query->catalog, series_type_name(profile, &profile->samples.series.items[series]));
        if (idmap_get(row_of_label, label) == NO_ID) {
            idmap_put(row_of_label, label, (uint32_t)query->answer->rows.count);
            struct row row = label_row(query, label);
            row.cost.self = row.cost.total = 0;
            row.base.self = row.base.total = query->sides[BASE] ? 0 : UNKNOWN;
            ARRAY_PUSH(query->answer->rows, row);
        }
        struct row *row = &query->answer->rows.items[idmap_get(row_of_label, label)];
        row->costs[side].total = row->costs[side].self += by_series[series];
    }
    free(mask);
    free(by_series);
}

static void list_types(struct query *query)
{
    struct idmap row_of_label = {0};
    for (int side = 0; side < SIDES && query->sides[side]; side++)
        add_type_costs(query, side, &row_of_label);
    idmap_free(&row_of_label);
    sort_rows(query->answer);
    limit_rows(query);
}

/* The analyses that a list of labels is made from. */
struct listed_analyses {
    const struct analysis *calls; /* or NULL */
    const struct analysis *columns[MOST_METRIC_COLUMNS];
    struct idmap paths; /* by the hash of a path's end: how many of the listed files end so */
};

static struct listed_analyses analyse_columns(struct query *query)
{
    struct answer *answer = query->answer;
    /* A function that was called but never sampled belongs to a list of time, not to one of bytes.
     */
    const bool lists_calls = answer->unit == UNIT_SECONDS && !query->scope.rule_count;
    struct listed_analyses analyses = {.calls = lists_calls ? calls_of(query) : NULL};
    for (size_t i = 0; i < answer->flat.columns.count; i++) {
        analyses.columns[i] = analyse(query->analyses, query->column_metrics[i], &query->scope);
        answer->flat.columns.items[i].total = analyses.columns[i]->sum.value;
    }
    return analyses;
}

static bool is_listed(const struct query *query, const struct listed_analyses *analyses,
                      label_id label)
{
    bool listed = analysis_has(query->sides[CURRENT], label) ||
                  (analyses->calls && analysis_has(analyses->calls, label)) ||
                  (query->sides[BASE] && analysis_has(query->sides[BASE], label));
    for (size_t i = 0;
         !listed && query->request->flat.columns && i < query->answer->flat.columns.count; i++)
        listed = analysis_has(analyses->columns[i], label);
    return listed;
}

/* The end of the path with one more folder than `end` has. */
static const char *longer_end(const char *path, const char *end)
{
    for (end -= end > path; end > path && end[-1] != '/';)
        end--;
    return end;
}

static void count_path_ends(const struct query *query, struct idmap *paths)
{
    struct idmap seen = {0};
    for (label_id label = 0; label < catalog_label_count(query->catalog); label++) {
        const char *path = catalog_describe(query->catalog, label)->place.file;
        if (!path || !analysis_has(query->sides[CURRENT], label) ||
            idmap_get(&seen, (uintptr_t)path) != NO_ID)
            continue;
        idmap_put(&seen, (uintptr_t)path, 0);
        for (const char *end = base_name(path); end > path; end = longer_end(path, end))
            idmap_put(paths, hash_string(end), idmap_get(paths, hash_string(end)) + 1);
    }
    idmap_free(&seen);
}

/* With as many folders as tell it from the other files of its name. */
static const char *name_with_folders(struct query *query, const struct idmap *paths, label_id id)
{
    const struct label *label = catalog_describe(query->catalog, id);
    const char *path = label->place.file, *end = path ? base_name(path) : NULL;
    while (path && end > path && idmap_get(paths, hash_string(end)) + 1 > 1)
        end = longer_end(path, end);
    return path ? arena_format(&query->answer->strings, "%.*s%s", (int)(base_name(path) - end), end,
                               label->name)
                : label->name;
}

static struct row listed_row(struct query *query, const struct listed_analyses *analyses,
                             label_id label)
{
    const size_t count = query->answer->flat.columns.count;
    struct row row = flat_row(query, label);
    if (query->scope.by == BY_FILE || query->scope.by == BY_LINE)
        row.name = name_with_folders(query, &analyses->paths, label);
    row.columns = count ? arena_take(&query->answer->strings, count * sizeof *row.columns) : NULL;
    for (size_t i = 0; i < count; i++)
        row.columns[i] = analysis_cost(analyses->columns[i], label);
    return row;
}

/* The labels in the order of their rows. It is kept with the analysis. */
static void put_in_order(struct query *query, const struct listed_analyses *analyses)
{
    struct analysis *analysis = query->sides[CURRENT];
    struct answer *answer = query->answer;
    uint64_t key = hash_pair(answer->sort, query->sides[BASE] ? query->sides[BASE]->serial : 0) | 1;
    for (size_t i = 0; i < answer->flat.columns.count; i++)
        key = hash_pair(key, query->column_metrics[i]);
    if (analysis->order_key == key)
        return;
    ARRAY(struct rank) ranks = {0};
    ARRAY_RESERVE(ranks, catalog_label_count(query->catalog));
    struct cost columns[MOST_METRIC_COLUMNS];
    for (label_id label = 0; label < catalog_label_count(query->catalog); label++) {
        if (!is_listed(query, analyses, label))
            continue;
        struct row row = {.name = catalog_describe(query->catalog, label)->name,
                          .columns = columns};
        measure_row(query, label, &row);
        for (size_t i = 0; i < answer->flat.columns.count; i++)
            columns[i] = analysis_cost(analyses->columns[i], label);
        ARRAY_PUSH(ranks, rank_of_row(answer, &row, label));
    }
    sort_ranks(ranks.items, ranks.count);
    analysis->order.count = 0;
    ARRAY_RESERVE(analysis->order, ranks.count);
    ARRAY_EACH (rank, ranks)
        ARRAY_PUSH(analysis->order, rank->index);
    analysis->order_key = is_cancelled() ? 0 : key;
    ARRAY_FREE(ranks);
}

static void list_best_matches(struct query *query, const struct listed_analyses *analyses)
{
    enum { MOST_MATCHES = 500 };
    const struct analysis *analysis = query->sides[CURRENT];
    const char *letters = query->request->filter;
    /* Few names have the letters at all, and a pattern finds those far sooner than scoring does. */
    struct text pattern = {0};
    for (const char *letter = letters; *letter; letter++)
        if (isalnum((unsigned char)*letter))
            text_format(&pattern, "%s[^%c]*+%c", pattern.length ? "" : "^", tolower(*letter),
                        tolower(*letter));
    struct matcher *matcher = catalog_matcher(query->catalog, text_string(&pattern));
    text_free(&pattern);
    ARRAY(struct rank) ranks = {0};
    for (size_t i = 0; i < analysis->order.count && !is_cancelled(); i++) {
        const label_id label = analysis->order.items[i];
        const char *name = catalog_describe(query->catalog, label)->name;
        const uint32_t score =
            catalog_matches(query->catalog, matcher, label) ? fuzzy_score(letters, name) : 0;
        if (score)
            ARRAY_PUSH(ranks, (struct rank){score, analysis->order.count - i, name, label});
    }
    sort_ranks(ranks.items, ranks.count);
    for (size_t i = 0; i < MINIMUM(ranks.count, MOST_MATCHES); i++)
        ARRAY_PUSH(query->answer->rows, listed_row(query, analyses, ranks.items[i].index));
    ARRAY_FREE(ranks);
}

static void list_in_order(struct query *query, const struct listed_analyses *analyses)
{
    const struct request *request = query->request;
    struct answer *answer = query->answer;
    const struct analysis *analysis = query->sides[CURRENT];
    struct matcher *filter =
        request->filter ? catalog_matcher(query->catalog, request->filter) : NULL;
    if (filter)
        sum_matches(query, filter);
    size_t most = request->most_rows ? request->most_rows : SIZE_MAX;
    ARRAY_RESERVE(answer->rows,
                  MINIMUM(most, filter ? answer->match_count : analysis->order.count));
    label_id wanted =
        request->flat.down_to ? catalog_find(query->catalog, request->flat.down_to) : NO_ID;
    wanted = wanted != NO_ID && is_listed(query, analyses, wanted) &&
                     (!filter || catalog_matches(query->catalog, filter, wanted))
                 ? wanted
                 : NO_ID;
    for (size_t i = 0; i < analysis->order.count && !is_cancelled(); i++) {
        const label_id label = analysis->order.items[i];
        /* Sorted rows visit each table by label in no order that the processor could foresee. */
        const label_id coming =
            analysis->order.items[MINIMUM(i + AHEAD, analysis->order.count - 1)];
        __builtin_prefetch(catalog_describe(query->catalog, coming));
        __builtin_prefetch(&catalog_describe(query->catalog, coming)->flags);
        __builtin_prefetch(&analysis->costs[coming < analysis->label_count ? coming : 0]);
        if (analyses->calls && coming < analyses->calls->label_count)
            __builtin_prefetch(&analyses->calls->costs[coming].count);
        if (filter && !catalog_matches(query->catalog, filter, label))
            continue;
        if (label == wanted) {
            most = most == SIZE_MAX ? most : most + answer->rows.count;
            wanted = NO_ID;
        }
        if (answer->rows.count >= most && wanted == NO_ID) {
            if (request->flat.omits_unchanged)
                break;
            answer->rows_left_out += filter ? 1 : analysis->order.count - i;
            if (!filter)
                break;
            continue;
        }
        struct row row = listed_row(query, analyses, label);
        if (request->flat.omits_unchanged &&
            !weight_of_change(answer, row.base.self, row.cost.self))
            break;
        if (filter && request->identifies && answer->rows.count < FIRST_ROWS &&
            !matches_outside_brackets(query->filter, row.name))
            row.flags |= ROW_MATCHES_WEAKLY;
        ARRAY_PUSH(answer->rows, row);
    }
    if (filter && !answer->rows.count)
        note_no_match(query);
}

static void list_labels(struct query *query)
{
    struct listed_analyses analyses = analyse_columns(query);
    put_in_order(query, &analyses);
    if (query->scope.by == BY_FILE || query->scope.by == BY_LINE)
        count_path_ends(query, &analyses.paths);
    (query->request->filter && query->request->flat.is_fuzzy ? list_best_matches
                                                             : list_in_order)(query, &analyses);
    idmap_free(&analyses.paths);
}

static bool has_known_place(const struct query *query)
{
    for (label_id label = 0; label < catalog_label_count(query->catalog); label++)
        if (analysis_has(query->sides[CURRENT], label) &&
            catalog_describe(query->catalog, label)->place.file)
            return true;
    return false;
}

void fill_flat(struct query *query)
{
    struct answer *answer = query->answer;
    answer->is_about_totals = answer->sort == SORT_TOTAL;
    if (groups_threads(answer->by))
        answer_refuse(answer, "--by %s groups the rows of the Threads view. Use --report threads.",
                      grouping_names[answer->by]);
    else if (answer->by == BY_OBJECT && !has_objects(&answer->metric))
        answer_refuse(answer, "--by object is for the metrics wall and blocking, which `proftui -- "
                              "COMMAND` and -p record.");
    else if (answer->by == BY_TYPE && !answer->has_types)
        answer_refuse(answer,
                      "the metric '%s' has no types. They come with Mono's alloc-bytes and "
                      "alloc-count.",
                      answer->metric.name);
    else if (groups_types(answer->by))
        list_types(query);
    else if (answer->by != BY_FUNCTION && !answer->has_stacks &&
             query->sides[CURRENT]->lens.selection.metric.measure == MEASURE_CALLS)
        answer_refuse(answer,
                      "calls are counted for each function, and not by %s. Choose another "
                      "metric, or see a function's lines in the Source view.",
                      grouping_names[answer->by]);
    else
        list_labels(query);
    if ((answer->by == BY_FILE || answer->by == BY_LINE) && !has_known_place(query))
        note_set(&answer->notes, NOTE_NO_SOURCE, "", "There are no source lines. %s",
                 why_no_lines(query, NO_ID));
}
