/* A snapshot's traced functions. */
#include "load/snapshot/restore.h"

/* NULL if its function was lost. */
static struct traced_function *traced_of_number(struct restorer *restorer, uint32_t number)
{
    const function_id function = restored_function_id(restorer, number);
    restorer->left_out += function == NO_ID;
    return function == NO_ID
               ? NULL
               : traced_function(&restorer->context->profile->samples.traced, function);
}

static void restore_function(struct restorer *restorer, const Snapshot__TracedFunction *entry)
{
    struct traced_function *traced = traced_of_number(restorer, entry->function);
    if (!traced)
        return;
    traced->asked_name = restored_bytes(restorer, entry->asked_name);
    traced->certainty =
        MAXIMUM(traced->certainty, (enum count_certainty)MINIMUM(entry->certainty, COUNT_AT_LEAST));
    traced->are_lengths_partial |= entry->are_lengths_partial;
    traced->seen += entry->seen;
    traced->total_length += entry->total_length;
    traced->least_length = MINIMUM(traced->least_length, entry->least_length);
    traced->resolution = MAXIMUM(traced->resolution, MINIMUM(entry->resolution, LATEST_TIME));
    traced->shortest_kept = MAXIMUM(traced->shortest_kept, entry->shortest_kept);
    const size_t classes = MINIMUM(entry->n_counts, FINE_LENGTH_CLASSES);
    ARRAY_EXTEND(traced->counts, classes);
    for (size_t class = 0; class < classes; class ++) {
        traced->counts.items[class] += entry->counts[class];
        traced->timed += entry->counts[class];
    }
}

static void restore_calls(struct restorer *restorer, const Snapshot__TracedCalls *entry)
{
    struct samples *samples = &restorer->context->profile->samples;
    struct traced_function *traced = traced_of_number(restorer, entry->function);
    const size_t count = entry->n_lengths;
    if (!traced || !samples->timed || entry->n_series != count || entry->n_stacks != count ||
        entry->n_start_steps != count) {
        restorer->left_out++;
        return;
    }
    uint64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        start += (uint64_t)entry->start_steps[i];
        const uint64_t from = clock_place(&samples->clock, restored_time(restorer, start));
        const struct timed_call call = {from, from + MINIMUM(entry->lengths[i], LATEST_TIME),
                                        restored_id(restorer, TABLE_SERIES, entry->series[i]),
                                        .stack =
                                            restored_id(restorer, TABLE_STACKS, entry->stacks[i])};
        if (call.series == NO_ID || call.stack == NO_ID)
            restorer->left_out++;
        else
            traced_keep_call(traced, call);
    }
}

void restore_traced(struct restorer *restorer, const Snapshot__Part *part)
{
    if (part->traced_function)
        restore_function(restorer, part->traced_function);
    if (part->traced_calls)
        restore_calls(restorer, part->traced_calls);
}
