#include "query/views/view.h"

#include <string.h>

#include "base/sort.h"
#include "query/labels/name_parts.h"
#include "query/labels/ownership.h"
#include "query/views/traced.h"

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

struct row label_row(struct query *query, label_id id)
{
    const struct label *label = catalog_describe(query->catalog, id);
    struct row row = {.name = label->name,
                      .module = *label->module ? label->module : NULL,
                      .costs = {UNKNOWN_COST, UNKNOWN_COST},
                      .flags = (label->flags & LABEL_INLINED ? ROW_INLINED : 0) |
                               (label->flags & LABEL_WAIT ? ROW_WAIT : 0)};
    if (query->label_search && catalog_matches(query->catalog, query->label_search, id))
        row.flags |= ROW_MATCHES |
                     (matches_outside_brackets(query->search, row.name) ? 0 : ROW_MATCHES_WEAKLY);
    if (query->request->identifies)
        row.path = row.identity = catalog_identity(query->catalog, id);
    return row;
}

void sum_matches(struct query *query, struct matcher *matcher)
{
    const struct analysis *analysis = query->sides[CURRENT];
    enum { AHEAD = 16 };
    for (label_id label = 0; label < analysis->label_count && !is_cancelled(); label++) {
        if (label + AHEAD < analysis->label_count)
            matcher_expect(matcher, label + AHEAD, catalog_describe(query->catalog, label + AHEAD));
        if (analysis_has(analysis, label) && catalog_matches(query->catalog, matcher, label)) {
            query->answer->match_count++;
            query->answer->match_cost += known_or_zero(analysis_cost(analysis, label).self);
        }
    }
}

static bool lacks_calls(const struct analysis *calls, label_id label)
{
    const struct graph *graph = calls && calls->scope.by == BY_FUNCTION ? &calls->graph : NULL;
    return graph && label < graph->count && graph->vertices[label].is_callback &&
           graph->vertices[label].calls && !graph->vertices[label].counted;
}

void measure_row(struct query *query, label_id label, struct row *row)
{
    for (int side = 0; side < SIDES; side++)
        row->costs[side] =
            query->sides[side] ? analysis_cost(query->sides[side], label) : UNKNOWN_COST;
    if (calls_of(query))
        row->cost.count = analysis_cost(calls_of(query), label).count;
    if (lacks_calls(calls_of(query) ? calls_of(query) : query->sides[CURRENT], label))
        row->flags |= ROW_LACKS_CALLS;
    if (query->sides[BASE] && analysis_has(query->sides[CURRENT], label) &&
        analysis_has(query->sides[BASE], label))
        row->flags |= ROW_IN_BOTH;
}

void set_bounds(struct query *query, struct row *row, int side, struct total_bounds bounds)
{
    if (!row->bounds) {
        row->bounds = arena_take(&query->answer->strings, SIDES * sizeof *row->bounds);
        row->bounds[CURRENT] = row->bounds[BASE] = UNKNOWN_BOUNDS;
    }
    /* Those of the mean run, rounded outwards. */
    const uint32_t runs = query->answer->runs[side].count;
    if (bounds.high != UNKNOWN)
        row->bounds[side] = (struct total_bounds){
            bounds.low / runs, (bounds.high + runs - 1) / runs, bounds.shown_as_range};
}

struct row flat_row(struct query *query, label_id label)
{
    struct row row = label_row(query, label);
    measure_row(query, label, &row);
    mark_traced_function(query, &row, label);
    for (int side = 0; side < SIDES; side++)
        if (analysis_has_bounds(query->sides[side]))
            set_bounds(query, &row, side,
                       bounds_of_function(analysis_bounds(query->sides[side]), label));
    return row;
}

struct rank rank_of_row(const struct answer *answer, const struct row *row, uint32_t index)
{
    const uint64_t self = weight_of_change(answer, row->base.self, row->cost.self);
    const uint64_t total = weight_of_change(answer, row->base.total, row->cost.total);
    const size_t column = answer->sort - SORT_COLUMN;
    switch (answer->sort) {
    case SORT_SELF:
        return (struct rank){self, total, row->name, index};
    case SORT_TOTAL:
        return (struct rank){total, self, row->name, index};
    case SORT_COUNT:
        return (struct rank){known_or_zero(row->cost.count), self, row->name, index};
    case SORT_NAME:
        return (struct rank){0, 0, row->name, index};
    case SORT_PER_CALL:
        return (struct rank){known_or_zero(cost_per_call(row->cost.total, row->cost.count)), self,
                             row->name, index};
    case SORT_RATIO:
        return (struct rank){rounded(1e6 * row_ratio(answer, row)), self, row->name, index};
    default:
        return (struct rank){
            column < answer->flat.columns.count ? known_or_zero(row->columns[column].self) : 0,
            self, row->name, index};
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->first != b->first)
        return COMPARE(b->first, a->first);
    if (a->second != b->second)
        return COMPARE(b->second, a->second);
    const int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->index, b->index);
}

enum { FIGURE_LEVELS = 2, DEEPEST_LEVEL = 64, FEW_NAMES = 8 };

/* The two figures, and then the name, eight bytes at a time. It must reach to that level. */
static uint64_t key_at(const struct rank *rank, size_t level)
{
    if (level < FIGURE_LEVELS)
        return ~(level ? rank->second : rank->first);
    uint64_t word = 0;
    const char *part = rank->name + (level - FIGURE_LEVELS) * sizeof word;
    for (size_t i = 0; i < sizeof word && part[i]; i++)
        word |= (uint64_t)(uint8_t)part[i] << 8 * (sizeof word - 1 - i);
    return word;
}

static int by_rank_of_index(const void *left, const void *right, void *ranks)
{
    return by_rank((const struct rank *)ranks + ((const struct keyed *)left)->index,
                   (const struct rank *)ranks + ((const struct keyed *)right)->index);
}

/* Sorts ranks that agree above `level`, and then each run of those that agree there too. */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_LEVEL bounds it
static void sort_level(struct rank *ranks, struct keyed *order, size_t count, size_t level)
{
    enum { AHEAD = 16 };
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&ranks[order[MINIMUM(i + 2 * AHEAD, count - 1)].index]);
        if (level >= FIGURE_LEVELS)
            __builtin_prefetch(ranks[order[MINIMUM(i + AHEAD, count - 1)].index].name +
                               (level - FIGURE_LEVELS) * sizeof(uint64_t));
        order[i].key = key_at(&ranks[order[i].index], level);
    }
    sort_by_key(order, count);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && order[end].key == order[start].key;)
            end++;
        if (end - start == 1 || is_cancelled())
            continue;
        if (end - start > FEW_NAMES && level < DEEPEST_LEVEL &&
            (level < FIGURE_LEVELS || order[start].key & 0xff))
            sort_level(ranks, order + start, end - start, level + 1);
        else
            qsort_r(order + start, end - start, sizeof *order, by_rank_of_index, ranks);
    }
}

void sort_ranks(struct rank *ranks, size_t count)
{
    struct keyed *order = reallocate(NULL, count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i].index = i;
    sort_level(ranks, order, count, 0);
    for (size_t i = 0; i < count; i++)
        order[i].index = ranks[order[i].index].index;
    for (size_t i = 0; i < count; i++)
        ranks[i].index = order[i].index;
    free(order);
}

void sort_rows(struct answer *answer)
{
    const size_t count = answer->rows.count;
    struct rank *ranks = reallocate(NULL, count, sizeof *ranks);
    struct row *rows = copy_bytes(answer->rows.items, count * sizeof *rows);
    for (uint32_t i = 0; i < count; i++)
        ranks[i] = rank_of_row(answer, &rows[i], i);
    sort_ranks(ranks, count);
    for (size_t i = 0; i < count; i++)
        answer->rows.items[i] = rows[ranks[i].index];
    free(rows);
    free(ranks);
}

static uint64_t work_of_line(const struct row *row)
{
    const uint64_t total = known_or_zero(row->cost.total);
    return MAXIMUM(known_or_zero(row->cost.self), total - MINIMUM(row->source.recursion, total));
}

static int costliest_first(const void *left, const void *right)
{
    return COMPARE(work_of_line(right), work_of_line(left));
}

void note_no_match(const struct query *query)
{
    note_set(&query->answer->notes, NOTE_NO_MATCH, "rows", "No row matches '%s'.",
             query->request->filter);
}

const char *why_no_lines(const struct query *query, label_id id)
{
    const struct profile *profile = query->catalog->profile;
    const struct label *label =
        id == NO_ID ? &(struct label){0} : catalog_describe(query->catalog, id);
    if (label->flags & LABEL_STAND_IN)
        return "Only the base has it. Open the base itself to see its lines.";
    if (label->flags & LABEL_WAIT)
        return "It stands for a wait. Its callers have the lines that wait.";
    if (label->flags & LABEL_GROUP)
        return "It stands for many functions. Choose one of them.";
    struct binary *binary = id == NO_ID ? NULL : catalog_label_binary(query->catalog, id);
    for (module_id module = 0; id == NO_ID && !binary && module < profile->modules.count; module++)
        binary = profile->modules.items[module].binary;
    if (!binary && id != NO_ID && strstr(label->name, " (") &&
        (ends_with(label->module, ".exe") || ends_with(label->module, ".dll")))
        return "For C#, build with -debug, and let proftui launch and sample Mono. The lines of an "
               "async method or iterator are in the row of its body.";
    if (!binary)
        return "This profile records no lines for that code, and has no native binary to find them "
               "in.";
    if (!binary_layout(binary).has_file)
        return "They need the program's own file, built with -g, and not only its symbols.";
    if (id != NO_ID && runtime_table[profile->modules.items[label->home].runtime]->own_profiler)
        return "It is part of the interpreter. The lines of the script that it runs are not seen.";
    if (id != NO_ID && !may_hold_own_code(query->catalog, id))
        return "Its library has no debug information here. Install its debug package, or use "
               "--debuginfod.";
    if (id != NO_ID && binary_has_debug_info(binary))
        return "The program's debug information does not cover it. Build that part with -g too.";
    return binary_is_stripped(binary) ? "The program is stripped. Install its debug package, use "
                                        "--debuginfod, or build it with -g."
                                      : "Build the program with -g, and run it again.";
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
    answer->rows.count = kept;
    const size_t most = query->request->most_rows;
    if (query->filter && !kept)
        note_no_match(query);
    if (!most || kept <= most)
        return;
    if (answer->view->rows == ROWS_LINES)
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
