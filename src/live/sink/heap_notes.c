/* The facts and notes of a live heap. */
#include <string.h>

#include "live/sink/state.h"

static uint64_t weight_in(const struct heap_accounting *heaps, metric_id metric,
                          struct site_totals totals)
{
    const struct heap_metrics ids = heaps->metrics;
    /* Notes give only shares, so a count is in thousandths: it may well be 1.5. */
    if (metric == ids.allocations)
        return (uint64_t)MINIMUM(1000 * totals.allocations + 0.5, 0x1p62);
    return metric == ids.held     ? totals.held
           : metric == ids.peak   ? totals.at_peak
           : metric == ids.leaked ? totals.leaked
                                  : totals.allocated;
}

/* Weighs the notes on missing names and cut stacks by that metric. */
static void count_stacks(struct heap_accounting *heaps, metric_id metric)
{
    struct stack_builder *stack = &heaps->sink->native->stack;
    stack->samples = 0;
    memset(stack->cut_samples, 0, sizeof stack->cut_samples);
    ARRAY_EACH (samples, stack->self_samples)
        *samples = 0;
    for (site_id site = 0; site < heaps->leaves.count; site++) {
        const struct site_leaf leaf = heaps->leaves.items[site];
        if (leaf.shown != NO_ID)
            stack_count(stack, leaf.shown, leaf.cut,
                        weight_in(heaps, metric, tracker_site_totals(heaps->tracker, site)));
    }
}

/* The one interval that would leave the estimates as uncertain as they are. */
static uint64_t mean_interval(const struct heap_accounting *heaps)
{
    const uint32_t chosen = heaps->sink->options.target->alloc_interval;
    return chosen ? chosen : (uint64_t)MAXIMUM(heaps->variance / MAXIMUM(heaps->bytes, 1), 2);
}

static void describe_sampling(const struct heap_accounting *heaps, uint64_t interval)
{
    struct profile *profile = heaps->sink->profile;
    fact_amount(&profile->facts, HEAP_FACTS, "recorded_allocations", heaps->samples, UNIT_COUNT);
    fact_amount(&profile->facts, HEAP_FACTS, "mean_interval", interval, UNIT_BYTES);
    if (!heaps->sink->options.target->alloc_interval)
        fact_amount(&profile->facts, HEAP_FACTS, "widest_interval", heaps->widest_interval,
                    UNIT_BYTES);
    if (interval == 1)
        fact_text(&profile->facts, HEAP_FACTS, "accuracy", "exact");
    else
        fact_text(&profile->facts, HEAP_FACTS, "accuracy",
                  "19 times in 20, a figure of %s is within 20%%, and one of %s within 2%%%s; "
                  "--alloc-interval 1 is exact",
                  figure_bytes(100 * interval).text, figure_bytes(10000 * interval).text,
                  heaps->sink->options.target->alloc_interval ? ""
                                                              : "; rare call sites are closer");
    if (heaps->cutoff)
        fact_text(&profile->facts, HEAP_FACTS, "ends",
                  "where proftui stopped the command; -m leak-bytes follows it to its exit");
    if (heaps->lost_records)
        note_set(&profile->notes, NOTE_LOST_SAMPLES, "heap",
                 "%s records of allocations and frees were dropped while proftui was stopped. "
                 "Blocks of that time are missing, and some that were freed may look held. Record "
                 "again, and let proftui run.",
                 figure_exact(heaps->lost_records).text)
            ->share = 1;
}

/* Sampling can miss a few leaked blocks among the many that the same call site frees. */
static void describe_hidden_leaks(const struct heap_accounting *heaps)
{
    enum { NOTED_SHARE = 10 }; /* of the leaks that were found, as 1/N */
    struct profile *profile = heaps->sink->profile;
    const uint64_t hidden = heaps->hidden_leaks;
    const uint64_t found = profile_metric_total(profile, heaps->metrics.leaked).value;
    note_withdraw(&profile->notes, NOTE_UNSAMPLED, "leaks");
    if (heaps->has_running_processes)
        note_set(&profile->notes, NOTE_UNSAMPLED, "running",
                 "A process that still runs has leaked nothing yet. For what it holds, use -m "
                 "heap-bytes.")
            ->metric = heaps->metrics.leaked;
    if (!heaps->is_finished || heaps->cutoff || heaps->has_running_processes ||
        !heaps->widest_interval)
        return;
    fact_amount(&profile->facts, HEAP_FACTS, "unsampled_leaks", hidden, UNIT_BYTES);
    if (found && hidden <= found / NOTED_SHARE)
        return;
    struct note *note =
        hidden ? note_set(&profile->notes, NOTE_UNSAMPLED, "leaks",
                          "%s %s may have leaked in blocks that were not sampled. To see every "
                          "block, record with --alloc-interval 1.",
                          found ? "Another" : "No leak was found, but", figure_bytes(hidden).text)
               : note_set(&profile->notes, NOTE_UNSAMPLED, "leaks",
                          "No leak was found, and 0 B could hide: the blocks that were not sampled "
                          "were all freed too.");
    note->share = found ? note_share(hidden, hidden + found) : 1;
    note->metric = heaps->metrics.leaked;
}

void heap_describe(struct heap_accounting *heaps)
{
    const struct heap_metrics ids = heaps->metrics;
    const uint64_t interval = mean_interval(heaps);
    const metric_id all[] = {ids.allocated, ids.allocations, ids.held, ids.peak, ids.leaked};
    tracker_settle(heaps->tracker);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        struct metric *metric = &heaps->sink->profile->metrics.items[all[i]];
        metric->mean_interval = interval;
        if (strcmp(metric->name, heaps->sink->options.target->metric) == 0)
            count_stacks(heaps, all[i]);
    }
    native_settle(heaps->sink->native);
    describe_sampling(heaps, interval);
    describe_hidden_leaks(heaps);
}
