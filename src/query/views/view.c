#include "query/views/view.h"

#include <string.h>

const struct analysis *calls_of(struct query *query)
{
    if (!query->calls && query->calls_metric != NO_ID)
        query->calls = analyse(query->analyses, query->calls_metric, &query->scope);
    return query->calls;
}

struct row named_row(const struct query *query, const char *name)
{
    const bool matches = query->search && pattern_matches(query->search, name);
    return (struct row){
        .name = name, .costs = {UNKNOWN_COST, UNKNOWN_COST}, .flags = matches ? ROW_MATCHES : 0};
}

static const char *module_name(struct query *query, const struct label *label)
{
    if (label->home == NO_MODULE)
        return *label->module ? arena_string(&query->answer->strings, label->module) : NULL;
    ARRAY_EXTEND(query->modules, (size_t)label->home + 1);
    const char **name = &query->modules.items[label->home];
    if (!*name && *label->module)
        *name = arena_string(&query->answer->strings, label->module);
    return *name;
}

struct row label_row(struct query *query, label_id id)
{
    const struct label *label = catalog_describe(query->catalog, id);
    ARRAY_EXTEND(query->names, catalog_label_count(query->catalog));
    const char **name = &query->names.items[id];
    if (!*name)
        *name = arena_string(&query->answer->strings, label->name);
    struct row row = named_row(query, *name);
    row.module = module_name(query, label);
    row.flags |= label->flags & LABEL_INLINED ? ROW_INLINED : 0;
    if (query->request->identifies)
        row.path = row.identity = catalog_identity(query->catalog, id);
    return row;
}

struct row flat_row(struct query *query, label_id label)
{
    struct row row = label_row(query, label);
    for (int side = 0; side < SIDES && query->sides[side]; side++)
        row.costs[side] = analysis_cost(query->sides[side], label);
    if (calls_of(query))
        row.cost.count = analysis_cost(calls_of(query), label).count;
    if (query->sides[BASE] && analysis_has(query->sides[CURRENT], label) &&
        analysis_has(query->sides[BASE], label))
        row.flags |= ROW_IN_BOTH;
    return row;
}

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

void sort_rows(struct answer *answer)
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
    const bool are_lines = answer->view->rows == ROWS_LINES;
    size_t kept = query->filter ? 0 : answer->rows.count;
    for (size_t i = kept; i < answer->rows.count; i++) {
        const struct row *row = &answer->rows.items[i];
        const char *text = are_lines ? row->source.text : row->name;
        if (text && pattern_matches(query->filter, text))
            answer->rows.items[kept++] = *row;
    }
    if (answer->rows.count && !kept)
        note_set(&answer->notes, NOTE_NO_MATCH, "rows", "No row matches '%s'.",
                 query->request->filter);
    answer->rows.count = kept;
    const size_t most = query->request->most_rows;
    if (!most || kept <= most)
        return;
    if (are_lines)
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
