#include "query/views/traced.h"

#include "query/labels/thread_choice.h"
#include "query/views/in_order.h"

void mark_traced_count(struct query *query, struct row *row, label_id callee)
{
    const struct traced_function *traced = traced_label(query->catalog, callee);
    if (!traced)
        return;
    struct traced_count *count = arena_take(&query->answer->strings, sizeof *count);
    *count = (struct traced_count){traced->certainty, UNKNOWN, traced->resolution};
    row->traced = count;
    /* The arcs do not say which calls were the slow ones. */
    if (query->scope.moments.least)
        row->cost.count = UNKNOWN;
}

/* UNKNOWN where the filters choose among calls of which some are no longer kept. */
static uint64_t mean_length(const struct query *query, const struct traced_function *traced)
{
    const struct profile *profile = query->catalog->profile;
    bool *passes = choose_threads(profile, profile, &query->scope);
    uint64_t from, to, count = 0, sum = 0;
    exact_range(query, &from, &to);
    ARRAY_EACH (call, traced->calls) {
        if (passes[profile->samples.series.items[call->series].thread] && call->to >= from &&
            call->from <= to) {
            count++;
            sum += call->to - call->from;
        }
    }
    free(passes);
    if (!count || query->scope.rule_count || query->scope.moments.least)
        return UNKNOWN;
    if (count == traced->calls.count && traced->timed && !scope_is_timed(&query->scope))
        return traced->total_length / traced->timed;
    return traced->shortest_kept ? UNKNOWN : sum / count;
}

void mark_traced_function(struct query *query, struct row *row, label_id label)
{
    mark_traced_count(query, row, label);
    if (!row->traced)
        return;
    row->traced->mean_length = mean_length(query, traced_label(query->catalog, label));
    if (!query->scope.rule_count && !query->scope.moments.least)
        row->cost.count = known_or_zero(row->cost.count);
}

static uint64_t length_at_percent(const struct traced_function *traced, unsigned percent)
{
    const uint64_t rank = MAXIMUM((traced->timed * percent + 99) / 100, 1);
    size_t class = 0;
    for (uint64_t shorter = 0;
         class + 1 < traced->counts.count && (shorter += traced->counts.items[class]) < rank;)
        class ++;
    return MAXIMUM(fine_class_length(class), traced->least_length);
}

struct durations traced_durations(const struct traced_function *traced)
{
    struct durations durations = {.count = traced->timed,
                                  .least = traced->least_length,
                                  .median = length_at_percent(traced, 50),
                                  .p90 = length_at_percent(traced, 90),
                                  .p99 = length_at_percent(traced, 99)};
    for (size_t class = 0; class < traced->counts.count; class ++)
        durations.histogram[duration_class(fine_class_length(class))] +=
            traced->counts.items[class];
    ARRAY_EACH (call, traced->calls)
        durations.most = MAXIMUM(durations.most, call->to - call->from);
    return durations;
}

struct traced_box {
    uint64_t from, to;
    function_id function;
    uint64_t resolution; /* 0 unless the whole call is below it, since the box may be cut */
};

static int earliest_box_first(const void *left, const void *right)
{
    const struct traced_box *a = left, *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(b->to, a->to);
}

void add_traced_boxes(struct query *query, thread_id thread, uint64_t from, uint64_t to,
                      uint64_t step)
{
    const struct samples *samples = &query->catalog->profile->samples;
    ARRAY(struct traced_box) boxes = {0};
    ARRAY_EACH (traced, samples->traced)
        ARRAY_EACH (call, traced->calls)
            if (samples->series.items[call->series].thread == thread && call->from < to &&
                call->to >= from)
                ARRAY_PUSH(boxes, (struct traced_box){MAXIMUM(call->from, from),
                                                      MINIMUM(call->to, to), traced->function,
                                                      call->to - call->from < traced->resolution
                                                          ? traced->resolution
                                                          : 0});
    ARRAY_SORT(boxes, earliest_box_first);
    uint64_t end = 0;
    for (size_t i = 0; i < boxes.count;) {
        const uint64_t start = boxes.items[i].from;
        struct traced_box box = boxes.items[i++];
        for (; i < boxes.count && boxes.items[i].from < start + step; i++)
            box =
                boxes.items[i].to - boxes.items[i].from > box.to - box.from ? boxes.items[i] : box;
        if (step && box.from < end)
            continue;
        end = box.to;
        struct row row = label_row(query, catalog_label(query->catalog, box.function));
        add_times(query, &row, thread, box.from, box.to)->resolution = box.resolution;
        row.cost.estimated = false;
        row.flags |= ROW_TRACED_CALL;
        row.path = hash_number(row.path) | 1;
        ARRAY_PUSH(query->answer->rows, row);
    }
    ARRAY_FREE(boxes);
}
