/* The flat view: one row for each function, module, file, line or allocated type. */
#include "query/views/view.h"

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
