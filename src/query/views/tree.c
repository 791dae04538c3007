/* The callers, callees, tree and flame views: the rows of a call tree that are on show. */
#include <string.h>

#include "base/sort.h"
#include "query/labels/name_parts.h"
#include "query/views/traced.h"

/* Arcs can make a tree of exponential size. */
enum { MOST_TREE_ROWS = 2000000, MOST_ARC_ROWS = 200000, MOST_REVEALED = 32 };
enum { SHALLOW = 8, SMALLEST_REVEALED_PART = 100 };
/* In deep recursion a row stands for thousands of places, and so does each row below it. */
enum { FREE_OCCURRENCES = 10000000, OCCURRENCES_PER_NODE = 64 };

/* A row that waits for its turn, as each side of a diff has it. */
struct pending {
    struct branch sides[SIDES];
    struct branch_bounds bounds[SIDES]; /* where has_bounds */
    bool present[SIDES];
    label_id label;
    const char *name;
    uint64_t rank, path;
    uint32_t depth;
    bool on_hottest; /* on the way that is followed however small it gets */
};

struct walk {
    struct query *query;
    struct tree_options options;
    enum sort_key sort;
    bool is_proportional;
    struct analysis *sides[SIDES];
    enum direction direction;
    uint64_t least_cost;
    const struct idmap *revealed; /* more paths to open; or NULL */
    bool follows_hottest;

    ARRAY(struct pending) stack;
    ARRAY(label_id) ancestors;
    ARRAY(uint32_t) times_above; /* by label */
    ARRAY(struct row) rows;
    uint64_t small_rows, deep_rows, rows_left_out;
};

static void release(struct pending *pending)
{
    for (int side = 0; side < SIDES; side++)
        free(pending->sides[side].occurrences);
}

static uint64_t total_of(const struct pending *pending, int side)
{
    return pending->present[side] ? pending->sides[side].cost.total : 0;
}

/* A picture in proportion needs one figure for each row. */
static bool has_bounds(const struct walk *walk, int side)
{
    return !walk->is_proportional && analysis_has_bounds(walk->sides[side]);
}

static bool is_range(const struct pending *pending)
{
    return pending->bounds[CURRENT].total.shown_as_range;
}

/* The stack is taken from its end, so the first row goes last. */
static void sort_pending(struct pending *siblings, size_t count)
{
    struct keyed *by_label = reallocate(NULL, count, sizeof *by_label);
    for (uint32_t i = 0; i < count; i++)
        by_label[i] = (struct keyed){siblings[i].label, i};
    sort_by_key(by_label, count);
    struct rank *ranks = reallocate(NULL, count, sizeof *ranks);
    for (uint32_t i = 0; i < count; i++) {
        const struct pending *sibling = &siblings[by_label[i].index];
        ranks[i] = (struct rank){sibling->rank, 0, sibling->name, i};
    }
    sort_ranks(ranks, count);
    /* In place, by following each cycle of moves: an inverted tree has a root for each function. */
    for (size_t start = 0; start < count; start++) {
        const struct pending displaced = siblings[start];
        for (size_t at = start; ranks[count - 1 - at].index != NO_ID;) {
            const size_t from = by_label[ranks[count - 1 - at].index].index;
            ranks[count - 1 - at].index = NO_ID;
            siblings[at] = from == start ? displaced : siblings[from];
            at = from;
        }
    }
    free(ranks);
    free(by_label);
}

static uint64_t rank_of(const struct walk *walk, const struct pending *pending)
{
    if (walk->sort == SORT_NAME)
        return 0;
    if (walk->sort == SORT_COUNT && pending->present[CURRENT])
        return known_or_zero(pending->sides[CURRENT].cost.count);
    const uint64_t base = walk->is_proportional ? 0 : total_of(pending, BASE);
    return weight_of_change(walk->query->answer, base, total_of(pending, CURRENT));
}

/* NULL where there are none. */
static struct branch_bounds *bounds_of_found(struct walk *walk, int side,
                                             const struct branches *found,
                                             const struct pending *parent)
{
    if (!has_bounds(walk, side))
        return NULL;
    return bounds_of_branches(analysis_bounds(walk->sides[side]),
                              &(struct siblings){found, walk->direction,
                                                 parent ? parent->label : NO_ID,
                                                 parent ? &parent->bounds[side] : NULL});
}

static void pair_up(struct walk *walk, struct branches found[SIDES], const struct pending *parent)
{
    struct idmap place_of = {0};
    ARRAY_RESERVE(walk->stack, walk->stack.count + found[CURRENT].list.count);
    for (int side = 0; side < SIDES; side++) {
        struct branch_bounds *bounds = bounds_of_found(walk, side, &found[side], parent);
        ARRAY_EACH (branch, found[side].list) {
            uint32_t place = idmap_get(&place_of, branch->label);
            if (place == NO_ID) {
                place = (uint32_t)walk->stack.count;
                ARRAY_PUSH(walk->stack, (struct pending){.label = branch->label});
            }
            if (side == CURRENT && found[BASE].list.count)
                idmap_put(&place_of, branch->label, place);
            walk->stack.items[place].sides[side] = *branch;
            walk->stack.items[place].present[side] = true;
            if (bounds)
                walk->stack.items[place].bounds[side] = bounds[branch - found[side].list.items];
        }
        free(bounds);
        ARRAY_FREE(found[side].list);
    }
    idmap_free(&place_of);
}

static bool is_wanted(struct walk *walk, const struct pending *pending, bool is_under_range)
{
    const struct tree_options *options = &walk->options;
    if (pending->depth < options->zoom_depth)
        return catalog_identity(walk->query->catalog, pending->label) ==
               options->zoom[pending->depth];
    if (walk->is_proportional && !known_or_zero(total_of(pending, CURRENT)))
        return false;
    const bool is_subject = !pending->depth && walk->query->subject != NO_ID;
    const struct run_costs *runs = walk->query->answer->runs;
    const uint64_t base = total_of(pending, BASE) * runs[CURRENT].count / runs[BASE].count;
    /* A small estimate does not hide what may be large, except where all rows may be. */
    const bool may_be_large = is_range(pending) && !is_under_range &&
                              pending->bounds[CURRENT].total.high >= walk->least_cost;
    const bool wanted = is_subject || pending->on_hottest || may_be_large ||
                        MAXIMUM(total_of(pending, CURRENT), base) >= walk->least_cost;
    walk->small_rows += !wanted;
    return wanted;
}

/* Whether the bounds leave it open that another of the siblings costs more. */
static bool may_be_outdone(const struct pending *hottest, const struct pending *siblings,
                           size_t count)
{
    const uint64_t least =
        is_range(hottest) ? hottest->bounds[CURRENT].total.low : total_of(hottest, CURRENT);
    for (const struct pending *other = siblings; other < siblings + count; other++)
        if (other != hottest && (is_range(other) ? other->bounds[CURRENT].total.high
                                                 : known_or_zero(total_of(other, CURRENT))) > least)
            return true;
    return is_range(hottest) && !least;
}

/* `parent` is NULL for the roots. Returns false if it was to follow the hottest, and cannot tell
 * which that is. */
static bool push_rows(struct walk *walk, struct branches found[SIDES], const struct pending *parent,
                      bool follow_hottest)
{
    struct catalog *catalog = walk->query->catalog;
    const size_t first = walk->stack.count;
    const uint64_t parent_path = parent ? parent->path : TREE_TOP;
    const uint32_t depth = parent ? parent->depth + 1 : 0;
    pair_up(walk, found, parent);
    struct pending *hottest = NULL;
    for (size_t i = first; follow_hottest && i < walk->stack.count; i++) {
        const uint64_t total = known_or_zero(total_of(&walk->stack.items[i], CURRENT));
        if (total > (hottest ? total_of(hottest, CURRENT) : 0))
            hottest = &walk->stack.items[i];
    }
    const bool is_uncertain =
        parent && hottest && !walk->follows_hottest &&
        may_be_outdone(hottest, &walk->stack.items[first], walk->stack.count - first);
    size_t kept = first;
    for (size_t i = first; i < walk->stack.count; i++) {
        struct pending *pending = &walk->stack.items[i];
        pending->depth = depth;
        pending->on_hottest = pending == hottest && !is_uncertain;
        if (!is_wanted(walk, pending, parent && is_range(parent))) {
            release(pending);
            continue;
        }
        pending->name = catalog_describe(catalog, pending->label)->name;
        pending->rank = rank_of(walk, pending);
        pending->path = hash_pair(parent_path, catalog_identity(catalog, pending->label)) | 1;
        walk->stack.items[kept++] = *pending;
    }
    walk->stack.count = kept;
    if (kept - first > 1)
        sort_pending(&walk->stack.items[first], kept - first);
    return !is_uncertain;
}

static bool is_open(const struct walk *walk, uint64_t path, uint32_t depth)
{
    const struct request *request = walk->query->request;
    return walk->options.all_open || (!depth && walk->query->subject != NO_ID) ||
           (walk->revealed && idmap_get(walk->revealed, path) != NO_ID) ||
           is_path_open(request, path);
}

/* Where calls were counted on arcs beside sampled stacks, a row shows those of its last arc. */
static uint64_t calls_from_arcs(const struct walk *walk, const struct pending *pending)
{
    struct query *query = walk->query;
    const struct analysis *calls = calls_of(query);
    if (!pending->depth)
        return query->subject == NO_ID ? UNKNOWN : analysis_cost(calls, pending->label).count;
    const bool down = walk->direction == TOWARD_CALLEES;
    const label_id parent = ARRAY_LAST(walk->ancestors);
    return calls->has_stacks ? UNKNOWN
                             : graph_calls_between(&calls->graph, down ? parent : pending->label,
                                                   down ? pending->label : parent);
}

static struct row make_row(struct walk *walk, const struct pending *pending)
{
    while (walk->ancestors.count > pending->depth)
        walk->times_above.items[walk->ancestors.items[--walk->ancestors.count]]--;
    ARRAY_EXTEND(walk->times_above, (size_t)pending->label + 1);

    struct row row = label_row(walk->query, pending->label);
    row.path = pending->path;
    row.depth = pending->depth;
    for (int side = 0; side < SIDES && walk->sides[side]; side++)
        row.costs[side] = pending->present[side] ? pending->sides[side].cost
                                                 : analysis_cost(walk->sides[side], NO_ID);
    for (int side = 0; side < SIDES; side++)
        if (has_bounds(walk, side))
            set_bounds(walk->query, &row, side, pending->bounds[side].total);
    if (walk->query->calls_metric != NO_ID)
        row.cost.count = calls_from_arcs(walk, pending);
    mark_traced_count(walk->query, &row,
                      pending->depth && walk->direction == TOWARD_CALLERS
                          ? ARRAY_LAST(walk->ancestors)
                          : pending->label);
    row.flags |= pending->present[CURRENT] && pending->present[BASE] ? ROW_IN_BOTH : 0;
    const bool is_one_function =
        !(catalog_describe(walk->query->catalog, pending->label)->flags & LABEL_UNKNOWN);
    if ((walk->times_above.items[pending->label]++ || pending->sides[CURRENT].recursive) &&
        is_one_function)
        row.flags |= ROW_RECURSIVE;
    if (pending->sides[CURRENT].has_children || pending->sides[BASE].has_children)
        row.flags |= ROW_HAS_CHILDREN;
    ARRAY_PUSH(walk->ancestors, pending->label);
    return row;
}

static void visit(struct walk *walk, struct pending *pending)
{
    const struct tree_options *options = &walk->options;
    struct row row = make_row(walk, pending);
    if (row.depth + 1 == options->zoom_depth)
        walk->least_cost = rounded((double)row.cost.total * options->least_share);
    const bool follow = pending->on_hottest || row.path == options->open_hottest_below;
    const bool too_deep = options->most_levels && row.depth + 1 >= options->most_levels;
    const size_t waiting = walk->stack.count;
    if (row.flags & ROW_HAS_CHILDREN && too_deep) {
        walk->deep_rows++;
    } else if (row.flags & ROW_HAS_CHILDREN && (follow || is_open(walk, row.path, row.depth))) {
        struct branches found[SIDES] = {0};
        for (int side = 0; side < SIDES; side++)
            if (pending->present[side])
                analysis_children(walk->sides[side], &pending->sides[side], walk->direction,
                                  &found[side]);
        if (!push_rows(walk, found, pending, follow))
            row.flags |= ROW_HOTTEST_UNCERTAIN;
        row.flags |= ROW_OPEN;
    }
    /* The costliest path ends where a function's own cost outweighs each of its callees. */
    bool goes_on = false;
    for (size_t i = waiting; follow && i < walk->stack.count; i++) {
        struct pending *child = &walk->stack.items[i];
        if (!walk->follows_hottest && walk->direction == TOWARD_CALLEES)
            child->on_hottest &= total_of(child, CURRENT) >= known_or_zero(row.cost.self);
        goes_on |= child->on_hottest;
    }
    row.flags |= follow && !goes_on ? ROW_HOTTEST_END : 0;
    ARRAY_PUSH(walk->rows, row);
}

static void run_walk(struct walk *walk)
{
    const struct query *query = walk->query;
    struct branches found[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        if (walk->sides[side] && query->subject != NO_ID)
            analysis_subject(walk->sides[side], query->subject, walk->direction, &found[side]);
        else if (walk->sides[side])
            analysis_roots(walk->sides[side], walk->direction, &found[side]);
    }
    push_rows(walk, found, NULL,
              walk->follows_hottest || walk->options.open_hottest_below == TREE_TOP);
    const size_t most = walk->sides[CURRENT]->has_stacks
                            ? MAXIMUM(MOST_TREE_ROWS, walk->sides[CURRENT]->paths.count)
                            : MOST_ARC_ROWS;
    const uint64_t most_occurrences =
        FREE_OCCURRENCES + (uint64_t)walk->sides[CURRENT]->paths.count * OCCURRENCES_PER_NODE;
    for (uint64_t occurrences = 0; walk->stack.count;) {
        struct pending pending = walk->stack.items[--walk->stack.count];
        occurrences += pending.sides[CURRENT].occurrence_count;
        if (walk->rows.count < most && occurrences < most_occurrences && !is_cancelled())
            visit(walk, &pending);
        else
            walk->rows_left_out++;
        release(&pending);
    }
    ARRAY_FREE(walk->stack);
    ARRAY_FREE(walk->ancestors);
    ARRAY_FREE(walk->times_above);
}

static struct walk walk_of(struct query *query, enum direction direction)
{
    const uint64_t whole =
        MAXIMUM(query->answer->metric.total, known_or_zero(query->answer->base_total));
    /* Arcs have no end of ever smaller paths, and a flame graph must stay in proportion. */
    const bool has_floor =
        query->answer->view->is_proportional && !query->sides[CURRENT]->has_stacks;
    const double least =
        (double)whole * MAXIMUM(query->request->tree.least_share, has_floor ? 1e-4 : 0);
    return (struct walk){.query = query,
                         .options = query->request->tree,
                         .sort = query->request->sort,
                         .is_proportional = query->answer->view->is_proportional,
                         .sides = {query->sides[CURRENT], query->sides[BASE]},
                         .direction = direction,
                         .least_cost = least > 0 ? MAXIMUM(rounded(least + 0.4999), 1) : 0};
}

/* Finds the rows to open so that the costliest matches show: those above a match, in the tree of
 * only the samples that have one. */
static void reveal_matches(struct query *query, enum direction direction, struct idmap *revealed)
{
    struct scope scope = query->scope;
    const uint64_t identity = query->request->tree.reveal;
    scope.rules[scope.rule_count++] =
        (struct rule){.kind = RULE_FOCUS, .text = query->request->search, .identity = identity};
    struct walk walk = walk_of(query, direction);
    walk.sides[CURRENT] = analyse(query->analyses, query->metric, &scope);
    walk.sides[BASE] = NULL;
    walk.options.all_open = walk.follows_hottest = true;
    walk.sort = SORT_TOTAL;
    const struct cost subject = analysis_cost(walk.sides[CURRENT], query->subject);
    const uint64_t whole =
        query->subject == NO_ID ? walk.sides[CURRENT]->sum.value : known_or_zero(subject.total);
    walk.least_cost = identity ? UINT64_MAX : whole / MOST_REVEALED + 1;
    run_walk(&walk);
    /* A function that is called from everywhere has no one row worth a long way down to it. */
    size_t sought = 0;
    while (identity && sought < walk.rows.count && walk.rows.items[sought].identity != identity)
        sought++;
    if (identity && sought < walk.rows.count && walk.rows.items[sought].depth > SHALLOW &&
        known_or_zero(walk.rows.items[sought].cost.total) <
            query->answer->whole / SMALLEST_REVEALED_PART)
        walk.rows.count = 0;

    ARRAY(uint64_t) above = {0};
    uint32_t match_depth = UINT32_MAX;
    ARRAY_EACH (row, walk.rows) {
        above.count = row->depth;
        match_depth = row->depth <= match_depth ? UINT32_MAX : match_depth;
        const bool is_subject = !row->depth && query->subject != NO_ID;
        const bool matches = identity ? row->identity == identity : row->flags & ROW_MATCHES;
        if (matches && match_depth == UINT32_MAX && !is_subject) {
            match_depth = row->depth;
            ARRAY_EACH (path, above)
                idmap_put(revealed, *path, 0);
        }
        ARRAY_PUSH(above, row->path);
    }
    ARRAY_FREE(above);
    ARRAY_FREE(walk.rows);
}

/* The rows above a zoomed one shrink to it, so that the tree stands alone. */
static void crop_to_zoom(struct answer *answer, size_t length)
{
    if (!length || length > answer->rows.count)
        return;
    const struct row zoomed = answer->rows.items[length - 1];
    for (size_t i = 0; i + 1 < length; i++) {
        answer->rows.items[i].cost = zoomed.cost;
        answer->rows.items[i].base.total = zoomed.base.total;
    }
    answer->whole = answer->metric.total = zoomed.cost.total;
    answer->metric.samples = zoomed.cost.total_samples;
    answer->base_total = zoomed.base.total;
}

void fill_tree(struct query *query)
{
    const struct request *request = query->request;
    struct answer *answer = query->answer;
    const enum direction direction =
        answer->view->toward_callers || request->tree.inverted ? TOWARD_CALLERS : TOWARD_CALLEES;
    struct idmap revealed = {0};
    if ((request->search || request->tree.reveal) && !request->tree.all_open)
        reveal_matches(query, direction, &revealed);
    struct walk walk = walk_of(query, direction);
    walk.revealed = &revealed;
    run_walk(&walk);
    idmap_free(&revealed);

    answer->rows.items = walk.rows.items;
    answer->rows.count = answer->rows.capacity = walk.rows.count;
    answer->small_rows = walk.small_rows;
    answer->deep_rows = walk.deep_rows;
    answer->rows_left_out = walk.rows_left_out;
    if (query->label_search)
        sum_matches(query, query->label_search);
    if (request->tree.crop)
        crop_to_zoom(answer, request->tree.zoom_depth);
    limit_rows(query);
}

void add_neighbours(struct query *query)
{
    if (!query->sides[CURRENT]->has_stacks && query->scope.by != BY_FUNCTION)
        return;
    for (int toward_callers = 0; toward_callers <= 1; toward_callers++) {
        const enum direction direction = toward_callers ? TOWARD_CALLERS : TOWARD_CALLEES;
        struct walk walk = walk_of(query, direction);
        walk.options.all_open = true;
        walk.options.most_levels = 2;
        walk.sort = SORT_TOTAL;
        run_walk(&walk);
        ARRAY_EACH (row, walk.rows) {
            row->flags |= direction == TOWARD_CALLERS ? ROW_CALLER : 0;
            if (row->depth && (toward_callers || !is_interrupt(row->name)))
                ARRAY_PUSH(query->answer->rows, *row);
        }
        ARRAY_FREE(walk.rows);
    }
}
