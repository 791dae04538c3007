/* The heap view: a shot's types, or the holders of one of them, as rows. */
#include <string.h>

#include "query/views/view.h"

static bool stops(void *unused)
{
    (void)unused;
    return is_cancelled();
}

static struct row objects_row(struct query *query, const char *name, uint64_t count, uint64_t bytes)
{
    struct row row = named_row(query, arena_string(&query->answer->strings, name));
    row.path = hash_string(name) | 1;
    row.cost.self = bytes;
    row.cost.count = count;
    row.holders = UNKNOWN;
    return row;
}

static struct shot_summary describe_shot(const struct profile *profile, size_t number)
{
    const struct heap_shot *shot = &profile->heap.shots.items[number - 1];
    const uint64_t time = shot_time(profile, number);
    return (struct shot_summary){number, time - MINIMUM(profile->samples.first_time, time),
                                 shot->objects, shot->bytes};
}

static void list_types(struct query *query)
{
    struct answer *answer = query->answer;
    struct heap_rows *types =
        heap_types(query->heap, answer->heap.shots[CURRENT].number - 1,
                   answer->shows_change ? answer->heap.shots[BASE].number - 1 : NO_SHOT,
                   (struct heap_cancel){stops, NULL});
    if (!types)
        return;
    ARRAY_EACH (type, types->rows) {
        struct row row = objects_row(query, type->name, type->count, type->bytes);
        row.cost.total = types->has_references ? type->retained : UNKNOWN;
        row.flags |= types->has_references ? ROW_HAS_CHILDREN : 0;
        if (answer->shows_change) {
            row.base.self = type->base_bytes;
            row.base.count = type->base_count;
        }
        ARRAY_PUSH(answer->rows, row);
    }
    heap_rows_free(types);
    if (answer->sort != SORT_SELF)
        sort_rows(answer);
}

/* The name itself; or else the largest type whose own name it is, or that matches it. */
static const char *type_meant(const struct profile *profile, const struct heap_shot *shot,
                              const char *typed)
{
    enum { PATTERN = 1, OWN_NAME, EXACT };
    struct pattern *pattern = pattern_or_literal(typed);
    const char *best = typed;
    uint64_t best_fit = 0, best_bytes = 0;
    ARRAY_EACH (tally, shot->tallies) {
        const char *name = profile->types.items[tally->type];
        const char *dot = ends_with(name, typed) && strcmp(name, typed) != 0
                              ? name + strlen(name) - strlen(typed) - 1
                              : "";
        const uint64_t fit = strcmp(name, typed) == 0     ? EXACT
                             : *dot == '.' || *dot == '/' ? OWN_NAME
                                                          : pattern_matches(pattern, name);
        if (fit > best_fit || (fit && fit == best_fit && tally->bytes > best_bytes)) {
            best = name;
            best_fit = fit;
            best_bytes = tally->bytes;
        }
    }
    pattern_free(pattern);
    return best;
}

static void add_holders(struct query *query, int side, const char *const *path,
                        struct idmap *row_of_name)
{
    struct answer *answer = query->answer;
    struct heap_rows *holders =
        heap_holders(query->heap, answer->heap.shots[side].number - 1, path,
                     query->request->heap.holder_count, (struct heap_cancel){stops, NULL});
    if (!holders)
        return;
    answer->subject.costs[side].count = holders->count;
    answer->subject.costs[side].self = holders->bytes;
    ARRAY_EACH (holder, holders->rows) {
        if (idmap_get(row_of_name, hash_string(holder->name)) == NO_ID) {
            idmap_put(row_of_name, hash_string(holder->name), (uint32_t)answer->rows.count);
            struct row row = objects_row(query, holder->name, 0, 0);
            row.base.count = row.base.self = answer->shows_change ? 0 : UNKNOWN;
            row.holders = 0;
            row.flags |= holder->is_root ? 0 : ROW_HAS_CHILDREN;
            ARRAY_PUSH(answer->rows, row);
        }
        struct row *row = &answer->rows.items[idmap_get(row_of_name, hash_string(holder->name))];
        row->costs[side].count += holder->count;
        row->costs[side].self += holder->bytes;
        row->holders += side == CURRENT ? holder->holders : 0;
    }
    heap_rows_free(holders);
}

static int by_growth(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    const int order = COMPARE(b->cost.self + a->base.self, a->cost.self + b->base.self);
    return order ? order : COMPARE(b->cost.self, a->cost.self);
}

static void list_holders(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct heap_options *request = &query->request->heap;
    struct answer *answer = query->answer;
    const char *path[LONGEST_TRAIL] = {0};
    for (size_t i = 0; i < request->holder_count; i++)
        path[i] =
            type_meant(profile, &profile->heap.shots.items[answer->heap.shots[CURRENT].number - 1],
                       request->holders[i]);
    answer->subject = objects_row(query, path[0], 0, 0);
    answer->shows_change =
        answer->shows_change &&
        !profile->heap.shots.items[answer->heap.shots[BASE].number - 1].tallies_only;
    struct idmap row_of_name = {0};
    if (answer->shows_change)
        add_holders(query, BASE, path, &row_of_name);
    add_holders(query, CURRENT, path, &row_of_name);
    idmap_free(&row_of_name);
    if (answer->shows_change)
        ARRAY_SORT(answer->rows, by_growth);
    answer->whole = answer->subject.cost.self;
    if (!answer->rows.count)
        answer_refuse(answer,
                      "nothing in shot %zu is held that way. The heap view, or --report heap, "
                      "lists its types.",
                      answer->heap.shots[CURRENT].number);
}

/* From the smallest heap to the largest after it. The last shot is often taken at exit, when the
 * program has let go of everything. */
static void pick_growth(const struct answer *answer, size_t *shot, size_t *base)
{
    const struct shot_summary *shots = answer->heap.all_shots, *largest = shots, *smallest = NULL;
    for (size_t i = 0; i < answer->shot_count; i++)
        largest = shots[i].bytes >= largest->bytes ? &shots[i] : largest;
    for (const struct shot_summary *earlier = shots; earlier < largest; earlier++)
        smallest = !smallest || earlier->bytes < smallest->bytes ? earlier : smallest;
    *shot = largest->number;
    *base = smallest ? smallest->number : 0;
}

bool check_shots(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct heap_options *request = &query->request->heap;
    struct answer *answer = query->answer;
    if (!answer->shot_count) {
        if (profile->heap.why_empty)
            answer_refuse(answer, "%s", profile->heap.why_empty);
        else
            answer_refuse(answer, "this profile holds no heap shots. Mono records them with "
                                  "`mono --profile=log:heapshot PROGRAM.exe`.");
        return false;
    }
    if (MAXIMUM(request->shot, request->base_shot) > answer->shot_count) {
        answer_refuse(answer, "there is no shot %zu. Choose one from 1 to %zu.",
                      MAXIMUM(request->shot, request->base_shot), answer->shot_count);
        return false;
    }
    return true;
}

void fill_heap(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct heap_options *request = &query->request->heap;
    struct answer *answer = query->answer;
    if (!check_shots(query))
        return;
    answer->heap.all_shots =
        arena_take(&answer->strings, answer->shot_count * sizeof *answer->heap.all_shots);
    for (size_t i = 0; i < answer->shot_count; i++)
        answer->heap.all_shots[i] = describe_shot(profile, i + 1);
    size_t shot = request->shot ? request->shot : answer->shot_count, base = request->base_shot;
    if (request->picks_growth)
        pick_growth(answer, &shot, &base);
    answer->heap.shots[CURRENT] = answer->heap.all_shots[shot - 1];
    answer->shows_change = base;
    if (base)
        answer->heap.shots[BASE] = answer->heap.all_shots[base - 1];
    answer->unit = UNIT_BYTES;
    answer->whole = answer->heap.shots[CURRENT].bytes;
    (request->holder_count ? list_holders : list_types)(query);
    limit_rows(query);
}
