/* A snapshot's stacks, samples and arcs. The long tables go in columns, which compress better. */
#include "report/snapshot/parts.h"

struct column_space {
    int64_t wide[4][COLUMN_LENGTH];
    uint32_t narrow[2][COLUMN_LENGTH];
    uint64_t amounts[COLUMN_LENGTH];
};

static int64_t step_to(int64_t *last, int64_t next)
{
    const int64_t step = next - *last;
    *last = next;
    return step;
}

/* The root is stack 0, so a stack's number is its id. */
static void put_stacks(struct part_writer *writer, struct column_space *space)
{
    const struct stacks *stacks = &writer->profile->stacks;
    for (stack_id id = 1; id < stacks->nodes.count;) {
        Snapshot__Stacks entry = SNAPSHOT__STACKS__INIT;
        entry.parent_distances = space->narrow[0];
        entry.frames = space->narrow[1];
        size_t count = 0;
        for (; count < COLUMN_LENGTH && id < stacks->nodes.count; count++, id++) {
            entry.parent_distances[count] = id - stacks->nodes.items[id].parent;
            entry.frames[count] = stacks->nodes.items[id].frame + 1;
        }
        entry.n_parent_distances = entry.n_frames = count;
        PUT_ONLY(writer, stacks, &entry);
    }
}

static void put_series(struct part_writer *writer, const struct series *series)
{
    Snapshot__Series entry = SNAPSHOT__SERIES__INIT;
    entry.metric = series->metric + 1;
    entry.thread = series->thread + 1;
    entry.type = series->type + 1;
    entry.state = TO_STORED(stored_thread_states, series->state);
    entry.shot = series->shot;
    PUT_ENTRY(writer, series, &entry);
}

static void put_rows(struct part_writer *writer, struct column_space *space)
{
    const struct samples *samples = &writer->profile->samples;
    /* The model's bucket 0 starts at its epoch, and the stored bucket 2 at the first edge. */
    const int64_t lead = (int64_t)(since_start(writer, samples->epoch) / samples->width) + 2;
    for (size_t at = 0; at < samples->rows.count;) {
        Snapshot__Rows entry = SNAPSHOT__ROWS__INIT;
        entry.series_steps = space->wide[0];
        entry.stack_steps = space->wide[1];
        entry.bucket_steps = space->wide[2];
        entry.values = space->wide[3];
        entry.counts = space->narrow[0];
        int64_t series = 0, stack = 0, bucket = 0;
        size_t count = 0;
        for (; count < COLUMN_LENGTH && at < samples->rows.count; count++, at++) {
            const struct sample_row *row = &samples->rows.items[at];
            entry.series_steps[count] = step_to(&series, (int64_t)row->series + 1);
            entry.stack_steps[count] = step_to(&stack, row->stack);
            entry.bucket_steps[count] =
                step_to(&bucket, row->bucket == NO_BUCKET ? 0 : MAXIMUM(row->bucket + lead, 1));
            entry.values[count] = (int64_t)row->value;
            entry.counts[count] = row->count;
        }
        entry.n_series_steps = entry.n_stack_steps = entry.n_bucket_steps = entry.n_values =
            entry.n_counts = count;
        PUT_ONLY(writer, rows, &entry);
    }
}

static void put_interval(struct part_writer *writer, const struct interval *interval)
{
    Snapshot__Interval entry = SNAPSHOT__INTERVAL__INIT;
    entry.series = interval->series + 1;
    entry.stack = interval->stack;
    entry.from = since_start(writer, interval->from);
    entry.length = interval->to - interval->from;
    entry.value_less_length = (int64_t)(interval->value - entry.length);
    PUT_ENTRY(writer, intervals, &entry);
}

static int by_series_and_end(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->series != b->series ? COMPARE(a->series, b->series)
           : a->to != b->to       ? COMPARE(a->to, b->to)
                                  : COMPARE(b->from, a->from);
}

static void put_spans(struct part_writer *writer, struct span *spans, size_t all,
                      struct column_space *space)
{
    if (all)
        qsort(spans, all, sizeof *spans, by_series_and_end);
    for (size_t at = 0; at < all;) {
        Snapshot__Spans entry = SNAPSHOT__SPANS__INIT;
        entry.series_steps = space->wide[0];
        entry.stack_steps = space->wide[1];
        entry.end_steps = space->wide[2];
        entry.values_less_lengths = space->wide[3];
        entry.lengths = space->amounts;
        entry.kinds = space->narrow[0];
        int64_t series = 0, stack = 0, end = 0;
        size_t count = 0;
        for (; count < COLUMN_LENGTH && at < all; count++, at++) {
            const struct span *span = &spans[at];
            entry.series_steps[count] = step_to(&series, (int64_t)span->series + 1);
            entry.stack_steps[count] = step_to(&stack, span->stack);
            entry.end_steps[count] = step_to(&end, (int64_t)since_start(writer, span->to));
            entry.lengths[count] = span->to - span->from;
            entry.values_less_lengths[count] = (int64_t)(span->value - entry.lengths[count]);
            entry.kinds[count] = span->kind + (uint32_t)SPAN_KIND_COUNT * span->waits;
        }
        entry.n_series_steps = entry.n_stack_steps = entry.n_end_steps = entry.n_lengths =
            entry.n_values_less_lengths = entry.n_kinds = count;
        PUT_ONLY(writer, spans, &entry);
    }
}

static void put_trace(struct part_writer *writer, struct column_space *space)
{
    struct trace trace = trace_reduced(writer->profile, SMALL_TRACE);
    put_spans(writer, trace.spans.items, trace.spans.count, space);
    put_spans(writer, trace.calls.items, trace.calls.count, space);
    Snapshot__TraceLimits limits = SNAPSHOT__TRACE_LIMITS__INIT;
    Snapshot__Interval *stalls = allocate_zeroed(trace.old_stalls.count, sizeof *stalls);
    ARRAY(Snapshot__Interval *) list = {0};
    ARRAY_EACH (stall, trace.old_stalls) {
        Snapshot__Interval *entry = &stalls[list.count];
        snapshot__interval__init(entry);
        entry->series = stall->series + 1;
        entry->from = since_start(writer, stall->from);
        entry->length = stall->to - stall->from;
        ARRAY_PUSH(list, entry);
    }
    limits.whole_from = trace.whole_from ? since_start(writer, trace.whole_from) : 0;
    limits.shortest_call = trace.shortest_call;
    limits.stalls = list.items;
    limits.n_stalls = list.count;
    if (trace.whole_from || trace.shortest_call)
        PUT_ONLY(writer, trace_limits, &limits);
    ARRAY_FREE(list);
    free(stalls);
    trace_free(&trace);
}

static void put_arc(struct part_writer *writer, const struct arc *arc)
{
    Snapshot__Arc entry = SNAPSHOT__ARC__INIT;
    entry.site = arc->site + 1;
    entry.callee = arc->callee + 1;
    entry.is_reentry = arc->is_reentry;
    PUT_ENTRY(writer, arcs, &entry);
}

static void put_batch(struct part_writer *writer, metric_id metric, const struct arc_batch *batch,
                      struct column_space *space)
{
    struct arc_reader reader = arc_batch_reader(batch);
    for (struct arc_amount next; arc_batch_next(&reader, &next);) {
        Snapshot__ArcAmounts entry = SNAPSHOT__ARC_AMOUNTS__INIT;
        entry.metric = metric + 1;
        entry.thread = batch->thread + 1;
        entry.time_plus_one = batch->time == NO_TIME ? 0 : since_start(writer, batch->time) + 1;
        entry.arc_steps = space->wide[0];
        entry.amounts = space->amounts;
        int64_t arc = 0;
        do {
            entry.arc_steps[entry.n_arc_steps++] = step_to(&arc, (int64_t)next.arc + 1);
            entry.amounts[entry.n_amounts++] = next.amount;
        } while (entry.n_amounts < COLUMN_LENGTH && arc_batch_next(&reader, &next));
        PUT_ENTRY(writer, arc_amounts, &entry);
    }
}

void put_costs(struct part_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct column_space *space = allocate(sizeof *space);
    put_stacks(writer, space);
    ARRAY_EACH (series, profile->samples.series)
        put_series(writer, series);
    put_rows(writer, space);
    ARRAY_EACH (interval, profile->samples.intervals)
        put_interval(writer, interval);
    end_part(writer);
    put_trace(writer, space);
    ARRAY_EACH (arc, profile->arcs.arcs)
        put_arc(writer, arc);
    for (metric_id metric = 0; metric < profile->arcs.by_metric.count; metric++)
        ARRAY_EACH (batch, profile->arcs.by_metric.items[metric].batches)
            put_batch(writer, metric, batch, space);
    end_part(writer);
    free(space);
}
