/* A snapshot's traced functions. Their arguments and results are left out, since they may be
 * secrets. */
#include "report/snapshot/parts.h"

static void put_calls(struct part_writer *writer, const struct traced_function *traced)
{
    uint32_t *series = reallocate(NULL, COLUMN_LENGTH, sizeof *series),
             *stacks = reallocate(NULL, COLUMN_LENGTH, sizeof *stacks);
    int64_t *steps = reallocate(NULL, COLUMN_LENGTH, sizeof *steps);
    uint64_t *lengths = reallocate(NULL, COLUMN_LENGTH, sizeof *lengths);
    for (size_t at = 0; at < traced->calls.count;) {
        Snapshot__TracedCalls entry = SNAPSHOT__TRACED_CALLS__INIT;
        size_t count = 0;
        for (uint64_t last = 0; count < COLUMN_LENGTH && at < traced->calls.count; count++) {
            const struct timed_call *call = &traced->calls.items[at++];
            series[count] = call->series + 1;
            stacks[count] = call->stack;
            steps[count] = (int64_t)(since_start(writer, call->from) - last);
            last = since_start(writer, call->from);
            lengths[count] = call->to - call->from;
        }
        entry.function = traced->function + 1;
        entry.series = series;
        entry.stacks = stacks;
        entry.start_steps = steps;
        entry.lengths = lengths;
        entry.n_series = entry.n_stacks = entry.n_start_steps = entry.n_lengths = count;
        PUT_ONLY(writer, traced_calls, &entry);
    }
    free(series);
    free(stacks);
    free(steps);
    free(lengths);
}

void put_traced(struct part_writer *writer)
{
    ARRAY_EACH (traced, writer->profile->samples.traced) {
        Snapshot__TracedFunction entry = SNAPSHOT__TRACED_FUNCTION__INIT;
        entry.function = traced->function + 1;
        entry.asked_name = bytes_of(traced->asked_name);
        entry.certainty = traced->certainty;
        entry.are_lengths_partial = traced->are_lengths_partial;
        entry.seen = traced->seen;
        entry.total_length = traced->total_length;
        entry.least_length = traced->least_length;
        entry.resolution = traced->resolution;
        entry.shortest_kept = traced->shortest_kept;
        entry.counts = traced->counts.items;
        entry.n_counts = traced->counts.count;
        PUT_ONLY(writer, traced_function, &entry);
        put_calls(writer, traced);
    }
}
