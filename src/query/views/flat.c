/* The flat view: one row for each function, module, file, line or allocated type. */
#include <string.h>

#include "query/views/view.h"

/* Sorted in place of the rows, which are large. */
struct rank {
    uint64_t first, second;
    const struct row *row;
};

static int by_rank(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->first != b->first)
        return COMPARE(b->first, a->first);
    if (a->second != b->second)
        return COMPARE(b->second, a->second);
    const int order = strcmp(a->row->name, b->row->name);
    return order ? order : COMPARE(a->row, b->row);
}

static struct rank rank_of(const struct row *row, enum sort_key key)
{
    const uint64_t self = size_of_change(row->base.self, row->cost.self);
    const uint64_t total = size_of_change(row->base.total, row->cost.total);
    switch (key) {
    case SORT_SELF:
        return (struct rank){self, total, row};
    case SORT_TOTAL:
        return (struct rank){total, self, row};
    case SORT_COUNT:
        return (struct rank){known_or_zero(row->cost.count), self, row};
    default:
        return (struct rank){.row = row};
    }
}

static void sort_rows(struct answer *answer)
{
    const size_t count = answer->rows.count;
    struct rank *ranks = reallocate(NULL, count, sizeof *ranks);
    for (size_t i = 0; i < count; i++)
        ranks[i] = rank_of(&answer->rows.items[i], answer->sort);
    qsort(ranks, count, sizeof *ranks, by_rank);
    /* In place, a cycle of the permutation at a time. */
    struct row *rows = answer->rows.items;
    for (size_t start = 0; start < count; start++) {
        const struct row first = rows[start];
        for (size_t to = start; ranks[to].row;) {
            const size_t from = (size_t)(ranks[to].row - rows);
            rows[to] = from == start ? first : rows[from];
            ranks[to].row = NULL;
            to = from;
        }
    }
    free(ranks);
}

static void add_type_costs(struct query *query, int side, struct idmap *row_of_label)
{
    const struct lens *lens = &query->sides[side]->lens;
    const struct profile *profile = lens->catalog->profile;
    uint64_t *by_series = allocate_zeroed(profile->samples.series.count, sizeof *by_series);
    bool *mask = lens_stack_mask(lens);
    ARRAY_EACH (row, profile->samples.rows)
        if (lens_passes(lens, row) && (!mask || mask[row->stack]))
            by_series[row->series] += lens_weigh(lens, row).value;

    for (size_t series = 0; series < profile->samples.series.count; series++) {
        if (!by_series[series])
            continue;
        const type_id type = profile->samples.series.items[series].type;
        const char *name = type == NO_ID ? NULL : profile->types.items[type];
        const label_id label = catalog_named_label(query->catalog, name ? name : UNKNOWN_NAME);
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
}

static void list_labels(struct query *query)
{
    /* A function that was called but never sampled belongs to a list of time, not to one of bytes.
     */
    const struct analysis *calls =
        query->answer->unit == UNIT_SECONDS && !query->scope.rule_count ? calls_of(query) : NULL;
    ARRAY_RESERVE(query->answer->rows, catalog_label_count(query->catalog));
    for (label_id label = 0; label < catalog_label_count(query->catalog); label++)
        if (analysis_has(query->sides[CURRENT], label) || (calls && analysis_has(calls, label)) ||
            (query->sides[BASE] && analysis_has(query->sides[BASE], label)))
            ARRAY_PUSH(query->answer->rows, flat_row(query, label));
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
    if (answer->by == BY_PROCESS)
        answer_refuse(answer, "processes are rows of the Threads view. Use --report threads.");
    else if (answer->by == BY_TYPE && !answer->has_types)
        answer_refuse(answer,
                      "the metric '%s' has no types. They come with Mono's alloc-bytes and "
                      "alloc-count.",
                      answer->metric.name);
    else if (answer->by == BY_TYPE)
        list_types(query);
    else if (answer->by != BY_FUNCTION && !answer->has_stacks &&
             query->sides[CURRENT]->lens.metric.is_calls)
        answer_refuse(answer,
                      "calls are counted for each function, and not by %s. Choose another "
                      "metric, or see a function's lines in the Source view.",
                      grouping_names[answer->by]);
    else
        list_labels(query);
    if ((answer->by == BY_FILE || answer->by == BY_LINE) && !has_known_place(query))
        note_set(&answer->notes, NOTE_NO_SOURCE, "",
                 "There are no source lines. They need a program built with -g, and a profile that "
                 "records addresses or lines.");
    sort_rows(answer);
    limit_rows(query);
}
