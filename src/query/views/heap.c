/* The heap view: a shot's types, or the holders of one of them, as rows. */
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
        heap_types(query->heap, answer->shots[CURRENT].number - 1,
                   answer->shows_change ? answer->shots[BASE].number - 1 : NO_SHOT,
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

static void list_holders(struct query *query)
{
    const struct heap_options *request = &query->request->heap;
    struct answer *answer = query->answer;
    struct heap_rows *holders =
        heap_holders(query->heap, answer->shots[CURRENT].number - 1, request->holders,
                     request->holder_count, (struct heap_cancel){stops, NULL});
    if (!holders)
        return;
    answer->subject = objects_row(query, request->holders[0], holders->count, holders->bytes);
    answer->whole = holders->bytes;
    ARRAY_EACH (holder, holders->rows) {
        struct row row = objects_row(query, holder->name, holder->count, holder->bytes);
        row.holders = holder->holders;
        row.flags |= holder->is_root ? 0 : ROW_HAS_CHILDREN;
        ARRAY_PUSH(answer->rows, row);
    }
    if (!holders->rows.count)
        answer_refuse(answer,
                      "nothing in shot %zu is held that way. Name types as the heap view does.",
                      answer->shots[CURRENT].number);
    heap_rows_free(holders);
}

void fill_heap(struct query *query)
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
        return;
    }
    if (MAXIMUM(request->shot, request->base_shot) > answer->shot_count) {
        answer_refuse(answer, "there is no shot %zu. Choose one from 1 to %zu.",
                      MAXIMUM(request->shot, request->base_shot), answer->shot_count);
        return;
    }
    answer->shots[CURRENT] =
        describe_shot(profile, request->shot ? request->shot : answer->shot_count);
    answer->shows_change = request->base_shot && !request->holder_count;
    if (answer->shows_change)
        answer->shots[BASE] = describe_shot(profile, request->base_shot);
    answer->unit = UNIT_BYTES;
    answer->whole = answer->shots[CURRENT].bytes;
    (request->holder_count ? list_holders : list_types)(query);
    limit_rows(query);
}
