#include "query/views/spots.h"

#include "query/labels/name_parts.h"
#include "query/labels/ownership.h"

struct finder {
    struct query *query;
    struct spots *spots;
    struct catalog *catalog;
    bool by_address, nests;
    struct slice *runs;       /* by frame, into `nestings`; empty outside the subject */
    ARRAY(uint32_t) nestings; /* spots, from the subject's own line to the innermost */
};

struct spot *spot_at(struct spots *spots, const char *file, uint32_t line, uint64_t address)
{
    const uint64_t key = hash_pair((uintptr_t)file + address, line);
    if (idmap_get(&spots->index, key) == NO_ID) {
        idmap_put(&spots->index, key, (uint32_t)spots->list.count);
        ARRAY_PUSH(spots->list,
                   (struct spot){.file = file, .line = line, .address = address, .callee = NO_ID});
    }
    return &spots->list.items[idmap_get(&spots->index, key)];
}

void spots_free(struct spots *spots)
{
    ARRAY_FREE(spots->list);
    idmap_free(&spots->index);
}

static void add_to_nesting(struct finder *finder, struct source_place place, uint64_t address)
{
    const char *file = labels_string(&finder->query->catalog->labels, place.file);
    const struct spot *spot = spot_at(finder->spots, file, file ? place.line : 0, address);
    ARRAY_PUSH(finder->nestings, (uint32_t)(spot - finder->spots->list.items));
}

/* Below the spot that was added last. */
static void add_nested(struct finder *finder, struct source_place place)
{
    const uint32_t above = ARRAY_LAST(finder->nestings);
    const struct spot holder = finder->spots->list.items[above];
    add_to_nesting(finder, place, hash_number(above + 1U));
    struct spot *spot = &finder->spots->list.items[ARRAY_LAST(finder->nestings)];
    spot->holder = (struct source_place){holder.file, holder.line};
    spot->address = 0;
}

/* The innermost line that the user wrote, or else the innermost of all. */
static struct source_place line_to_nest(const struct inlined_call *deeper, size_t count,
                                        struct source_place innermost)
{
    if (innermost.file && !is_library_source(innermost.file))
        return innermost;
    while (count--)
        if (deeper[count].call_site.file && !is_library_source(deeper[count].call_site.file))
            return deeper[count].call_site;
    return innermost;
}

static void nest_frame(struct finder *finder, frame_id id)
{
    struct catalog *catalog = finder->catalog;
    const label_id subject = finder->query->subject;
    label_id labels[DEEPEST_INLINING + 1];
    const size_t depth = catalog_frame_labels(
        catalog, id,
        finder->query->scope.inlines || catalog_describe(catalog, subject)->flags & LABEL_INLINED,
        labels);
    size_t level = 0;
    while (level < depth && labels[level] != subject)
        level++;
    if (level == depth)
        return;

    const struct frame frame = catalog->profile->frames.items[id];
    const uint32_t start = (uint32_t)finder->nestings.count;
    if (finder->by_address) {
        add_to_nesting(finder, (struct source_place){0}, frame.address);
    } else {
        struct inlined_call calls[DEEPEST_INLINING];
        struct binary *binary = catalog_frame_binary(catalog, id);
        const size_t count =
            binary && frame.address && !frame.file
                ? binary_inlined_calls(binary, frame.address, calls, DEEPEST_INLINING)
                : 0;
        const struct source_place innermost = catalog_frame_place(catalog, id);
        if (finder->nests && level < count && calls[level].call_site.file) {
            add_to_nesting(finder, calls[level].call_site, 0);
            add_nested(finder, line_to_nest(calls + level + 1, count - level - 1, innermost));
        } else {
            for (; level < count; level++)
                add_to_nesting(finder, calls[level].call_site, 0);
            add_to_nesting(finder, innermost, 0);
        }
        const struct spot *own = &finder->spots->list.items[finder->nestings.items[start]];
        if (own->file)
            finder->spots->home = (struct source_place){own->file, own->line};
    }
    finder->runs[id] = (struct slice){start, (uint32_t)finder->nestings.count - start};
}

static struct spot *nested_spot(const struct finder *finder, frame_id frame, uint32_t level)
{
    return &finder->spots->list.items[finder->nestings.items[finder->runs[frame].start + level]];
}

static void offer_callee(struct spot *spot, label_id callee, uint64_t cost)
{
    if (spot->callee == NO_ID || cost > spot->callee_cost) {
        spot->callee = callee;
        spot->callee_cost = cost;
    }
}

struct visit {
    uint32_t node;
    frame_id frame;
};

static int by_node(const void *left, const void *right)
{
    return COMPARE(((const struct visit *)left)->node, ((const struct visit *)right)->node);
}

/* Each visit has the cost below it, less that of the visits within it. They are in order. */
static void weigh_work(const struct finder *finder, const struct paths *paths,
                       const struct visit *visits, size_t count)
{
    ARRAY(struct visit) open = {0};
    for (size_t i = 0; i < count; i++) {
        const struct visit *visit = &visits[i];
        while (open.count && paths->nodes[ARRAY_LAST(open).node].end <= visit->node)
            open.count--;
        const uint64_t cost = paths_total(paths, visit->node).value;
        for (uint32_t level = 0; level < finder->runs[visit->frame].count; level++)
            nested_spot(finder, visit->frame, level)->work += cost;
        for (uint32_t level = 0; open.count && level < finder->runs[ARRAY_LAST(open).frame].count;
             level++)
            nested_spot(finder, ARRAY_LAST(open).frame, level)->work -= cost;
        ARRAY_PUSH(open, *visit);
    }
    ARRAY_FREE(open);
}

static void weigh_stacks(const struct finder *finder, const struct paths *paths)
{
    const struct stacks *stacks = &finder->catalog->profile->stacks;
    ARRAY(struct visit) visits = {0};
    for (stack_id stack = 1; stack < stacks->nodes.count; stack++) {
        const frame_id frame = stacks->nodes.items[stack].frame;
        if (finder->runs[frame].count && paths_node_of(paths, stack))
            ARRAY_PUSH(visits, (struct visit){paths_node_of(paths, stack), frame});
    }
    ARRAY_SORT(visits, by_node);
    weigh_work(finder, paths, visits.items, visits.count);
    ARRAY_EACH (visit, visits) {
        const uint32_t levels = finder->runs[visit->frame].count,
                       end = paths->nodes[visit->node].end;
        for (uint32_t level = 0; level < levels; level++) {
            struct spot *spot = nested_spot(finder, visit->frame, level);
            if (finder->nests || level + 1 == levels)
                add_weight(&spot->self, paths_self(paths, visit->node));
            if (visit->node >= spot->counted_until) {
                add_weight(&spot->total, paths_total(paths, visit->node));
                spot->counted_until = end;
            }
            for (uint32_t child = visit->node + 1; child < end; child = paths->nodes[child].end)
                if (!is_interrupt(
                        catalog_describe(finder->catalog, paths->nodes[child].label)->name))
                    offer_callee(spot, paths->nodes[child].label, paths_total(paths, child).value);
        }
    }
    ARRAY_FREE(visits);
}

static void weigh_arcs(const struct finder *finder, const struct graph *graph)
{
    const struct lens *lens = graph->lens;
    const struct profile *profile = lens->catalog->profile;
    EACH_SELECTED_ROW (row, &lens->selection) {
        const frame_id frame = profile->stacks.nodes.items[row->stack].frame;
        const uint32_t levels = finder->runs[frame].count;
        if (!levels)
            continue;
        struct weight weight = selection_weigh(&lens->selection, row);
        weight.value = rounded((double)weight.value * graph_kept_part(graph, frame));
        for (uint32_t level = 0; level < levels; level++) {
            struct spot *spot = nested_spot(finder, frame, level);
            add_weight(&spot->total, weight);
            if (finder->nests || level + 1 == levels)
                add_weight(&spot->self, weight);
        }
    }
    ARRAY_EACH (edge, graph->edges) {
        const frame_id site = profile->arcs.arcs.items[edge->arc].site;
        const uint64_t cost = edge_is_inner(graph, edge) ? 0 : rounded(edge->cost);
        for (uint32_t level = 0; level < finder->runs[site].count; level++) {
            struct spot *spot = nested_spot(finder, site, level);
            spot->total.value += cost;
            spot->estimated |= cost && (!graph->measured || graph->reshaped);
            offer_callee(spot, edge->callee, cost);
        }
    }
    /* Recursive arcs carry no cost. */
    ARRAY_EACH (spot, finder->spots->list)
        spot->work = spot->total.value;
}

struct source_files source_files_of(const struct query *query, const struct profile *profile)
{
    return (struct source_files){.kept = &profile->sources,
                                 .folder = query->request->source.folder,
                                 .strings = &query->answer->strings};
}

void find_spots(struct query *query, int side, struct spots *spots)
{
    const struct lens *lens = &query->sides[side]->lens;
    /* Lines belong to the frames as they were recorded, so nothing may be taken out or merged. */
    struct scope scope = query->sides[side]->scope;
    scope.wrappers |= catalog_describe(query->catalog, query->subject)->flags & LABEL_WRAPPER;
    scope.rule_count = 0;
    scope.own = false;
    scope.keeps_parts = scope.inlines;
    scope.wrappers |= lens->selection.metric.measure == MEASURE_HEAP;
    for (size_t i = 0; i < query->scope.rule_count; i++)
        if (query->scope.rules[i].kind != RULE_HIDE)
            scope.rules[scope.rule_count++] = query->scope.rules[i];
    const struct analysis *analysis =
        analyse(lens->catalog == query->catalog ? query->analyses : query->base_analyses,
                lens->metric_id, &scope);

    const size_t frame_count = lens->catalog->profile->frames.count;
    struct finder finder = {.query = query,
                            .spots = spots,
                            .catalog = lens->catalog,
                            .by_address = query->request->source.disassemble,
                            .nests = query->request->source.nests_inlined,
                            .runs = allocate_zeroed(frame_count, sizeof *finder.runs)};
    for (frame_id frame = 0; frame < frame_count && !is_cancelled(); frame++)
        nest_frame(&finder, frame);
    if (finder.nestings.count && analysis->has_stacks)
        weigh_stacks(&finder, &analysis->paths);
    else if (finder.nestings.count)
        weigh_arcs(&finder, &analysis->graph);
    free(finder.runs);
    ARRAY_FREE(finder.nestings);
}
