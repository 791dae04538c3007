/* The heap view: a shot's types, or the holders of one of them, as rows. */
#include <string.h>

#include "query/heap.h"
#include "query/views.h"

static bool is_cancelled(void *query)
{
    return query_cancelled(query);
}

static struct row heap_row(struct query *query, const char *name, uint64_t count, uint64_t bytes)
{
    struct row row = row_named(arena_string(&query->answer->strings, name));
    row.path = hash_string(name) | 1;
    row.cost.self = bytes;
    row.heap.count = count;
    row.heap.base_count = row.heap.holders = UNKNOWN;
    row.flags = query->search && pattern_matches(query->search, name) ? ROW_MATCHES : 0;
    return row;
}

static struct shot_summary summary_of(struct heap_shot_row shot)
{
    return (struct shot_summary){shot.time, shot.objects, shot.bytes};
}

static int by_retained(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return COMPARE(known_or_zero(b->cost.total), known_or_zero(a->cost.total));
}

static int by_count(const void *left, const void *right)
{
    return COMPARE(((const struct row *)right)->heap.count, ((const struct row *)left)->heap.count);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct row *)left)->name, ((const struct row *)right)->name);
}

static void list_types(struct query *query)
{
    struct answer *answer = query->answer;
    struct heap_types *types = heap_types(query->catalog->profile, answer->shot - 1,
                                          answer->base_shot ? answer->base_shot - 1 : NO_SHOT,
                                          (struct heap_cancel){is_cancelled, query});
    if (!types)
        return;
    ARRAY_EACH (type, types->rows) {
        struct row row = heap_row(query, type->name, type->count, type->bytes);
        row.cost.total = types->has_references ? type->retained : UNKNOWN;
        row.flags |= types->has_references ? ROW_HAS_CHILDREN : 0;
        if (types->has_base) {
            row.base_self = type->base_bytes;
            row.heap.base_count = type->base_count;
        }
        ARRAY_PUSH(answer->rows, row);
    }
    heap_types_free(types);
    if (answer->sort != SORT_SELF)
        ARRAY_SORT(answer->rows, answer->sort == SORT_TOTAL   ? by_retained
                                 : answer->sort == SORT_CALLS ? by_count
                                                              : by_name);
}

static void list_holders(struct query *query)
{
    const struct request *request = query->request;
    struct answer *answer = query->answer;
    struct heap_holders *holders =
        heap_holders(query->catalog->profile, answer->shot - 1, request->trail.types,
                     request->trail_length, (struct heap_cancel){is_cancelled, query});
    if (!holders)
        return;
    answer->subject = heap_row(query, request->trail.types[0], holders->count, holders->bytes);
    ARRAY_EACH (holder, holders->rows) {
        struct row row = heap_row(query, holder->name, holder->count, holder->bytes);
        row.heap.holders = holder->holders;
        row.flags |= holder->is_root ? 0 : ROW_HAS_CHILDREN;
        ARRAY_PUSH(answer->rows, row);
    }
    if (!holders->rows.count)
        answer_refuse(answer,
                      "nothing in shot %zu is held that way. Name types as the heap view does.",
                      answer->shot);
    heap_holders_free(holders);
}

void query_heap(struct query *query)
{
    const struct request *request = query->request;
    struct answer *answer = query->answer;
    if (!answer->shot_count) {
        answer_refuse(answer, "this profile holds no heap shots. Mono records them with "
                              "`mono --profile=log:heapshot PROGRAM.exe`.");
        return;
    }
    if (MAXIMUM(request->shot, request->base_shot) > answer->shot_count) {
        answer_refuse(answer, "there is no shot %zu. Choose one from 1 to %zu.",
                      MAXIMUM(request->shot, request->base_shot), answer->shot_count);
        return;
    }
    answer->shot = request->shot ? request->shot : answer->shot_count;
    answer->base_shot = request->trail_length ? 0 : request->base_shot;
    struct heap_shots *shots = heap_shots(query->catalog->profile);
    answer->heap = summary_of(shots->rows.items[answer->shot - 1]);
    if (answer->base_shot)
        answer->base_heap = summary_of(shots->rows.items[answer->base_shot - 1]);
    heap_shots_free(shots);
    (request->trail_length ? list_holders : list_types)(query);
    limit_rows(query);
}
