/* The live heap: with a heap metric chosen, the agent tells us what a launched command allocates
 * and frees. It takes the place of the CPU sampler. */
#include <unistd.h>

#include "live/heap/heaps.h"
#include "live/heap/managed.h"
#include "live/heap/resident.h"

#define SUBJECT "heap"

enum { STEP_BYTES = 4 << 20 };
/* A program that sends this much would otherwise have to wait for us. */
enum { TURNS_OF_A_FLOOD = 200, FLOOD_PATIENCE = 10 };

static const char *const metric_names[] = {"alloc-bytes", "alloc-count", "heap-bytes", "peak-bytes",
                                           "leak-bytes"};

struct live_heap {
    struct watched *watched;
    struct preload *preload;
    struct turns turns;
    size_t taken_turns;
    struct heaps heaps;
    struct resident_sizes resident;
    uint64_t cutoff; /* later events are left out; or 0 */
    bool is_done;
};

static bool is_go_program(const struct watched *watched)
{
    struct error ignored;
    struct binary *binary = binaries_open(watched->context->binaries, watched->program, &ignored);
    return binary && binary_has_section(binary, ".go.buildinfo");
}

static bool is_chosen(struct watched *watched)
{
    const char *asked = watched->options->metric;
    /* Mono's source has offered them, and the heap that matters there is the managed one. */
    if (watched->offered_metrics.entries.count)
        return false;
    bool is_asked = false;
    for (size_t i = 0; i < COUNT_OF(metric_names); i++)
        is_asked |= watched->program ? offer_metric(watched, metric_names[i])
                                     : asked && strcmp(asked, metric_names[i]) == 0;
    return is_asked;
}

static bool is_possible(const struct live_heap *heap, struct error *error)
{
    const struct watched *watched = heap->watched;
    if (watched->options->save_folder)
        return fail(error, "--save has no file for a native heap. To keep it, write a snapshot "
                           "with -o FILE.proftui.");
    const enum obstacle obstacle = obstacle_of(watched->program);
    if (obstacle && is_go_program(watched))
        return fail(error, "The heap of %s cannot be seen, because Go does not use malloc. " FOR_GO,
                    watched->program);
    if (obstacle)
        preload_explain(watched, JOB_HEAP, obstacle, watched->program, error);
    return !obstacle;
}

static bool open_heap(struct watched *watched, void **state, struct error *error)
{
    const struct target_options *options = watched->options;
    if (!is_chosen(watched))
        return !options->alloc_interval ||
               fail(error, "--alloc-interval is for the heap of a native command. Choose a metric "
                           "of that, such as -m alloc-bytes.");
    if (!watched->program)
        return fail(error,
                    "The heap of process %d cannot be seen, because it is already running. Launch "
                    "it with `proftui -m %s -- COMMAND`, or see where its memory grows with "
                    "`proftui -m page-faults -p %d`.",
                    options->pid, options->metric, options->pid);
    struct live_heap *heap = *state = allocate_zeroed(1, sizeof *heap);
    heap->watched = watched;
    watched->sampler = "heap";
    watched->coverage.lacks_clock = true;
    return is_possible(heap, error) &&
           (heap->preload = preload_open(watched, JOB_HEAP, options->alloc_interval, error));
}

static bool start(void *state, struct error *error)
{
    struct live_heap *heap = state;
    struct profile *profile = heap->watched->profile;
    const struct native_source source = {.name = SUBJECT, .live = true, .owner = geteuid()};
    struct native *native = native_new(heap->watched->context, source, error);
    if (!native)
        return false;
    native->run.command = command_line(profile, heap->watched->command.arguments.items);
    const bool counts_blocks = strcmp(heap->watched->options->metric, "alloc-count") == 0;
    native->stack.heap_measure = counts_blocks ? "allocations" : "bytes";
    const struct heap_metrics metrics = profile_heap_metrics(profile);
    heap_metrics_fold_runtime(profile, metrics);
    heap->heaps = (struct heaps){.watched = heap->watched,
                                 .preload = heap->preload,
                                 .native = native,
                                 .metrics = metrics,
                                 .tracker = tracker_new(profile, metrics)};
    tracker_set_time(heap->heaps.tracker, monotonic_now());
    heap->watched->tasks = &native->tasks;
    profile_origin(profile)->format = "heap";
    return preload_start(heap->preload, error);
}

static void look(void *state)
{
    struct live_heap *heap = state;
    resident_look(&heap->resident, &heap->watched->family, tracker_held(heap->heaps.tracker));
}

/* A server frees everything as it shuts down, and that would be all that heap-bytes showed. */
static void flush(void *state)
{
    struct live_heap *heap = state;
    if (strcmp(heap->watched->options->metric, "leak-bytes") != 0)
        heap->cutoff = monotonic_now();
}

static void move_to(struct live_heap *heap, uint64_t time)
{
    const uint64_t end = heap->cutoff ? heap->cutoff : heap->watched->end;
    tracker_set_time(heap->heaps.tracker,
                     MAXIMUM(end ? MINIMUM(time, end) : time, heap->watched->start));
}

static int step(void *state)
{
    struct live_heap *heap = state;
    const uint64_t end = heap->watched->end;
    if (heap->is_done)
        return LONGEST_PATIENCE;
    if (heap->taken_turns == heap->turns.list.count) {
        turns_fetch(&heap->turns, heap->preload);
        heap->taken_turns = 0;
    }
    for (ptrdiff_t done = 0; heap->taken_turns < heap->turns.list.count;) {
        if (done >= STEP_BYTES)
            return 0;
        const struct turn *turn = &heap->turns.list.items[heap->taken_turns++];
        if (heap->cutoff && MAXIMUM(turn->time, heap->turns.since) >= heap->cutoff)
            continue;
        move_to(heap, turn->time);
        heaps_take(&heap->heaps, turn);
        done += (const char *)turn->end - (const char *)turn->first;
    }
    move_to(heap, preload_time(heap->preload));
    heap->is_done = end && preload_time(heap->preload) >= end;
    if (end && !heap->is_done)
        return 0;
    return heap->turns.list.count > TURNS_OF_A_FLOOD ? FLOOD_PATIENCE : LONGEST_PATIENCE;
}

static void forget(void *state, const struct departures *gone)
{
    struct live_heap *heap = state;
    heaps_forget(&heap->heaps, gone);
}

static bool finish(void *state, struct error *error)
{
    (void)error;
    struct live_heap *heap = state;
    const char *why = preload_why_absent(heap->preload);
    if (why) {
        heap->watched->sampler = NULL;
        fail(&heap->watched->why_unsampled, "%s", why);
    }
    if (!heap->cutoff)
        heaps_finish(&heap->heaps);
    return true;
}

static void describe_sampling(const struct live_heap *heap, uint64_t interval)
{
    struct profile *profile = heap->watched->profile;
    const struct heaps *heaps = &heap->heaps;
    fact_amount(&profile->facts, HEAP_FACTS, "recorded_allocations", heaps->samples, UNIT_COUNT);
    fact_amount(&profile->facts, HEAP_FACTS, "mean_interval", interval, UNIT_BYTES);
    if (!heap->watched->options->alloc_interval)
        fact_amount(&profile->facts, HEAP_FACTS, "widest_interval", heaps->widest_interval,
                    UNIT_BYTES);
    if (interval == 1)
        fact_text(&profile->facts, HEAP_FACTS, "accuracy", "exact");
    else
        fact_text(&profile->facts, HEAP_FACTS, "accuracy",
                  "19 times in 20, a figure of %s is within 20%%, and one of %s within 2%%%s; "
                  "--alloc-interval 1 is exact",
                  figure_bytes(100 * interval).text, figure_bytes(10000 * interval).text,
                  heap->watched->options->alloc_interval ? "" : "; rare call sites are closer");
    if (heap->cutoff)
        fact_text(&profile->facts, HEAP_FACTS, "ends",
                  "where proftui stopped the command; -m leak-bytes follows it to its exit");
    if (heaps->lost_records)
        note_set(&profile->notes, NOTE_LOST_SAMPLES, SUBJECT,
                 "%s records of allocations and frees were dropped while proftui was stopped. "
                 "Blocks of that time are missing, and some that were freed may look held. Record "
                 "again, and let proftui run.",
                 figure_exact(heaps->lost_records).text)
            ->share = 1;
}

/* Sampling can miss a few leaked blocks among the many that the same call site frees. */
static void describe_hidden_leaks(const struct live_heap *heap)
{
    enum { NOTED_SHARE = 10 }; /* of the leaks that were found, as 1/N */
    struct profile *profile = heap->watched->profile;
    const struct heaps *heaps = &heap->heaps;
    const uint64_t hidden = heaps->hidden_leaks;
    const uint64_t found = profile_metric_total(profile, heaps->metrics.leaked).value;
    note_withdraw(&profile->notes, NOTE_UNSAMPLED, "leaks");
    if (!heap->is_done || heap->cutoff || !heaps->widest_interval)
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

static void settle(void *state)
{
    struct live_heap *heap = state;
    struct profile *profile = heap->watched->profile;
    const struct heap_metrics ids = heap->heaps.metrics;
    const uint64_t interval = heaps_mean_interval(&heap->heaps);
    const metric_id all[] = {ids.allocated, ids.allocations, ids.held, ids.peak, ids.leaked};
    tracker_settle(heap->heaps.tracker);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        profile->metrics.items[all[i]].mean_interval = interval;
        if (strcmp(metric_names[i], heap->watched->options->metric) == 0)
            heaps_count_stacks(&heap->heaps, all[i]);
    }
    native_settle(heap->heaps.native);
    resident_describe(&heap->resident, profile, tracker_peak(heap->heaps.tracker));
    describe_sampling(heap, interval);
    describe_hidden_leaks(heap);
}

static void close_heap(void *state)
{
    struct live_heap *heap = state;
    preload_free(heap->preload);
    turns_free(&heap->turns);
    heaps_free(&heap->heaps);
    free(heap);
}

const struct live_source heap_source = {
    .open = open_heap,
    .start = start,
    .look = look,
    .step = step,
    .forget = forget,
    .flush = flush,
    .finish = finish,
    .settle = settle,
    .close = close_heap,
};
