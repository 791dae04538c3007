/* massif.out, from Valgrind: snapshots of the heap's size. The detailed ones have stacks too. */
#include "base/system.h"
#include "load/massif/tree.h"
#include "load/named_frames.h"
#include "model/blocks.h"

enum { DEFAULT_DEPTH = 30 };

enum massif_clock { BY_INSTRUCTIONS, BY_BYTES, BY_MILLISECONDS };

struct massif_snapshot {
    uint64_t time, heap, overhead, stacks;
    bool is_peak;
};

struct massif {
    struct profile *profile;
    struct lines lines;
    struct heap_metrics metrics;
    thread_id thread;
    enum massif_clock clock;
    bool ignores_heap, counts_pages; /* by its options */

    struct massif_snapshot current;
    bool is_open, in_tree;
    struct massif_tree tree;

    uint64_t snapshots, detailed_snapshots;
    struct massif_snapshot last, peak;
    uint64_t largest_heap, largest_stacks;
    struct holdings of_quantity[QUANTITY_COUNT]; /* of an xtree */
    bool is_xtree;
    struct holdings held, at_peak; /* as the profile has them */
};

static enum probe probe(struct bytes head)
{
    bool has_options = false;
    struct line line;
    for (const bool is_text = starts_as_text(head); is_text && next_line(&head, &line);) {
        if (has_options && take_prefix(&line, "time_unit: "))
            return PROBE_YES;
        has_options |= take_prefix(&line, "desc:");
    }
    return PROBE_NO;
}

static void *open_massif(struct load_context *context, struct input *input)
{
    struct profile *profile = context->profile;
    const char *name = input_name(input);
    struct massif *massif = allocate(sizeof *massif);
    *massif = (struct massif){
        .profile = profile,
        .lines = {.input = input},
        .metrics = profile_heap_levels(profile),
        .thread = profile_add_thread(profile, pid_in_file_name(name), UNKNOWN_NUMBER, NULL, name),
        .tree = {.profile = profile, .most_frames = DEFAULT_DEPTH}};
    heap_metrics_fold_runtime(profile, massif->metrics);
    /* The peak is the one snapshot that massif takes care over, so it comes first. */
    profile->metrics.items[massif->metrics.peak].order =
        profile->metrics.items[massif->metrics.held].order - 1;
    return massif;
}

/* ---- Snapshots ---- */

/* Replaces what the metric holds with the tree just read. */
static void show_tree(struct massif *massif, metric_id metric, uint64_t time,
                      struct holdings *shown)
{
    struct samples *samples = &massif->profile->samples;
    const series_id series = profile_series(massif->profile, metric, massif->thread);
    ARRAY_EACH (old, shown->list)
        samples_add(samples, series, old->stack, time, -old->bytes, 0);
    ARRAY_FREE(shown->list);
    *shown = massif->tree.holdings;
    shown->list.items =
        copy_bytes(shown->list.items, shown->list.count * sizeof *shown->list.items);
    shown->list.capacity = shown->list.count;
    ARRAY_EACH (holding, shown->list)
        samples_add(samples, series, holding->stack, time, holding->bytes, 0);
    massif->profile->metrics.items[metric].always_listed = true;
}

static void show_quantity(struct massif *massif)
{
    static const struct metric metrics[QUANTITY_COUNT] = {
        [HELD_BLOCKS] = {.name = "heap-count", .order = 6},
        [ALLOCATED_BYTES] = {.name = "alloc-bytes", .unit = UNIT_BYTES, .order = 3},
        [ALLOCATED_BLOCKS] = {.name = "alloc-count", .order = 4},
        [FREED_BYTES] = {.name = "freed-bytes", .unit = UNIT_BYTES, .order = 7},
        [FREED_BLOCKS] = {.name = "freed-count", .order = 7}};
    const enum tree_quantity quantity = massif->tree.quantity;
    const metric_id metric = quantity == HELD_BYTES
                                 ? massif->metrics.held
                                 : profile_metric(massif->profile, metrics[quantity]);
    massif->profile->metrics.items[metric].measure = MEASURE_HEAP;
    show_tree(massif, metric, NO_TIME, &massif->of_quantity[quantity]);
    massif->is_xtree = true;
}

/* With --stacks=yes. massif tells only their size, so each metric has one row. */
static void show_stacks(struct massif *massif, struct massif_snapshot snapshot)
{
    struct profile *profile = massif->profile;
    struct metric metric = {
        .name = "stack-bytes", .unit = UNIT_BYTES, .sum = LEVEL_OVER_TIME, .order = 7};
    const metric_id held = profile_metric(profile, metric);
    metric.name = "peak-stack-bytes";
    metric.sum = LEVEL_AT_ONE_MOMENT;
    metric.over_time = held;
    metric.order--;
    const metric_id peak = profile_metric(profile, metric);
    const stack_id stack = stacks_intern(&profile->stacks, STACK_ROOT,
                                         profile_named_frame(profile, NO_MODULE, "[stacks]"));
    const uint64_t largest = MAXIMUM(massif->largest_stacks, snapshot.stacks);
    samples_add(&profile->samples, profile_series(profile, held, massif->thread), stack,
                snapshot.time, snapshot.stacks - massif->last.stacks, 0);
    samples_add(&profile->samples, profile_series(profile, peak, massif->thread), stack, NO_TIME,
                largest - massif->largest_stacks, 0);
    massif->largest_stacks = largest;
}

/* massif marks a peak only at a free, and by the heap and the stacks together. So its mark only
 * chooses among heaps of about one size, which may differ by the 1% of its --peak-inaccuracy. */
static bool is_higher_peak(struct massif_snapshot snapshot, struct massif_snapshot peak)
{
    if (snapshot.is_peak)
        return snapshot.heap >= peak.heap - peak.heap / 100;
    return snapshot.heap >= peak.heap &&
           (!peak.is_peak || snapshot.heap - peak.heap > peak.heap / 100);
}

static void show_snapshot(struct massif *massif)
{
    const struct massif_snapshot snapshot = massif->current;
    samples_mark_time(&massif->profile->samples, snapshot.time);
    if (snapshot.stacks || massif->largest_stacks)
        show_stacks(massif, snapshot);
    massif->last = snapshot;
    massif->largest_heap = MAXIMUM(massif->largest_heap, snapshot.heap);
    if (massif->ignores_heap)
        return;
    /* An empty heap needs no tree. */
    if (massif->in_tree || !snapshot.heap)
        show_tree(massif, massif->metrics.held, snapshot.time, &massif->held);
    if (massif->in_tree && is_higher_peak(snapshot, massif->peak)) {
        massif->peak = snapshot;
        show_tree(massif, massif->metrics.peak, NO_TIME, &massif->at_peak);
    }
}

static void close_snapshot(struct massif *massif)
{
    tree_finish(&massif->tree);
    (massif->in_tree && massif->tree.quantity != SNAPSHOT_BYTES ? show_quantity
                                                                : show_snapshot)(massif);
    massif->snapshots++;
    massif->detailed_snapshots += massif->in_tree;
    massif->is_open = massif->in_tree = false;
}

static bool read_time(struct massif *massif, struct line line)
{
    const uint64_t scale = massif->clock == BY_MILLISECONDS ? MILLISECOND : 1;
    uint64_t time;
    if (!is_decimal(line, &time) || time > INT64_MAX / 2 / scale)
        return false;
    massif->current.time = MAXIMUM(massif->current.time, time * scale);
    return true;
}

static bool read_snapshot_line(struct massif *massif, struct line line)
{
    struct massif_snapshot *snapshot = &massif->current;
    if (massif->in_tree)
        return tree_add_node(&massif->tree, line);
    if (take_prefix(&line, "time="))
        return read_time(massif, line);
    if (take_prefix(&line, "mem_heap_B="))
        return is_decimal(line, &snapshot->heap);
    if (take_prefix(&line, "mem_heap_extra_B="))
        return is_decimal(line, &snapshot->overhead);
    if (take_prefix(&line, "mem_stacks_B="))
        return is_decimal(line, &snapshot->stacks);
    if (line_is(line, "heap_tree=empty")) {
        close_snapshot(massif);
        return true;
    }
    snapshot->is_peak = line_is(line, "heap_tree=peak");
    return massif->in_tree = snapshot->is_peak || line_is(line, "heap_tree=detailed");
}

/* ---- The file ---- */

static void read_header_line(struct massif *massif, struct line line)
{
    struct profile *profile = massif->profile;
    if (take_prefix(&line, "desc: ")) {
        fact_text(&profile->facts, "massif", "options", "%.*s", (int)line.length, line.text);
        while (line.length) {
            struct line option = take_word(&line);
            massif->ignores_heap |= line_is(option, "--heap=no");
            massif->counts_pages |= line_is(option, "--pages-as-heap=yes");
            if (take_prefix(&option, "--depth="))
                take_decimal(&option, &massif->tree.most_frames);
        }
    } else if (take_prefix(&line, "cmd: ")) {
        origin_command(profile, profile_string_n(profile, line.text, line.length));
    } else if (take_prefix(&line, "time_unit: ")) {
        massif->clock = line_is(line, "ms")  ? BY_MILLISECONDS
                        : line_is(line, "B") ? BY_BYTES
                                             : BY_INSTRUCTIONS;
        massif->lines.in_data = true;
    }
}

static bool read_line(void *state, struct line line)
{
    struct massif *massif = state;
    if (is_comment_or_empty(line))
        return true;
    if (!massif->lines.in_data) {
        read_header_line(massif, line);
        return true;
    }
    if (!take_prefix(&line, "snapshot="))
        return massif->is_open && read_snapshot_line(massif, line);
    const bool lacks_part = massif->is_open && (!massif->in_tree || massif->tree.awaited_nodes);
    if (massif->in_tree)
        close_snapshot(massif);
    massif->current = (struct massif_snapshot){.time = massif->last.time};
    massif->is_open = true;
    tree_begin(&massif->tree);
    return !lacks_part;
}

static enum step step(void *state, struct error *error)
{
    (void)error;
    struct massif *massif = state;
    const enum step result = lines_step(&massif->lines, read_line, massif);
    if (result == STEP_DONE && massif->in_tree && !massif->tree.awaited_nodes)
        close_snapshot(massif);
    return result;
}

static void describe(const struct massif *massif)
{
    struct facts *facts = &massif->profile->facts;
    fact_amount(facts, "massif", "snapshots", massif->snapshots, UNIT_COUNT);
    fact_amount(facts, "massif", "detailed_snapshots", massif->detailed_snapshots, UNIT_COUNT);
    fact_amount(facts, "massif", "last_heap", massif->last.heap, UNIT_BYTES);
    if (massif->detailed_snapshots)
        fact_amount(facts, "massif", "overhead_at_peak", massif->peak.overhead, UNIT_BYTES);
    if (massif->peak.stacks)
        fact_amount(facts, "massif", "stacks_at_peak", massif->peak.stacks, UNIT_BYTES);
    if (!massif->largest_stacks)
        return;
    /* Of several files, one's stacks say nothing of their heaps together. */
    char *scope =
        format_string("of heap, and up to %s of stack", figure_bytes(massif->largest_stacks).text);
    massif->profile->metrics.items[massif->metrics.peak].scope =
        massif->thread ? NULL : profile_string(massif->profile, scope);
    free(scope);
}

/* `wanted` is what the metric would show if every snapshot had stacks. */
static void note_gaps(const struct massif *massif, metric_id metric, const struct holdings *shown,
                      uint64_t wanted)
{
    struct profile *profile = massif->profile;
    const bool is_peak = metric == massif->metrics.peak;
    char *subject = format_string("%s %s", input_name(massif->lines.input),
                                  profile->metrics.items[metric].name);
    if (MAXIMUM(shown->bytes, wanted) - MINIMUM(shown->bytes, wanted) > wanted / 100)
        note_set(&profile->notes, NOTE_UNSAMPLED, subject,
                 "The %s snapshot holds %s, but has no stacks. This is the %s one that has them. "
                 "Record with --detailed-freq=1 to see every one.",
                 is_peak ? "largest" : "last", figure_bytes(wanted).text,
                 is_peak ? "largest" : "last")
            ->metric = metric;
    if (shown->unlisted_bytes > shown->bytes / 20) {
        struct note *note =
            note_set(&profile->notes, NOTE_NO_STACKS, subject,
                     "%s of the bytes come from places too small for massif to list. Record with "
                     "--threshold=0 to see them.",
                     figure_share(shown->unlisted_bytes, shown->bytes).text);
        note->metric = metric;
        note->share = note_share(shown->unlisted_bytes, shown->bytes);
    }
    if (shown->cut_bytes) {
        struct note *note = note_set(
            &profile->notes, NOTE_CUT_STACKS, subject,
            "%s of the bytes have stacks that reach massif's limit of %s frames. Record with "
            "--depth=200 to see their outer frames.",
            figure_share(shown->cut_bytes, shown->bytes).text,
            figure_exact(massif->tree.most_frames).text);
        note->metric = metric;
        note->share = note_share(shown->cut_bytes, shown->bytes);
    }
    free(subject);
}

static const char *why_no_stacks(const struct massif *massif)
{
    if (massif->ignores_heap)
        return "has no heap. Record without --heap=no.";
    if (massif->largest_heap)
        return "has no snapshot with stacks. Record with --detailed-freq=1.";
    if (massif->counts_pages)
        return "ends before the program had any memory. Record it again.";
    return "has an empty heap. If the program has its own allocator, or is linked statically, "
           "record with --pages-as-heap=yes.";
}

static void settle(void *state, enum settle reason)
{
    const struct massif *massif = state;
    struct profile *profile = massif->profile;
    const char *name = input_name(massif->lines.input);
    if (reason != SETTLE_ENDED)
        return;
    if (!massif->is_xtree)
        describe(massif);
    lines_state_flaws(&massif->lines, profile);
    if (massif->is_open || !massif->snapshots)
        origin_truncated(profile,
                         "%s ends in the middle of a snapshot. Those before it are shown. Copy or "
                         "record it again.",
                         name);
    if (massif->is_xtree || (massif->largest_stacks && !massif->largest_heap))
        return;
    if (!massif->at_peak.bytes) {
        note_set(&profile->notes, NOTE_NO_DATA, name, "%s %s", name, why_no_stacks(massif));
        return;
    }
    note_gaps(massif, massif->metrics.peak, &massif->at_peak, massif->largest_heap);
    note_gaps(massif, massif->metrics.held, &massif->held, massif->last.heap);
    note_unnamed_allocators(profile, massif->metrics.peak, massif->thread, name);
    if (massif->clock != BY_MILLISECONDS)
        note_set(&profile->notes, NOTE_ESTIMATED, name,
                 "A second here stands for a billion %s. massif measured no time: record with "
                 "--time-unit=ms for that.",
                 massif->clock == BY_BYTES ? "bytes allocated or freed" : "instructions")
            ->metric = massif->metrics.held;
}

static void close_massif(void *state)
{
    struct massif *massif = state;
    tree_free(&massif->tree);
    ARRAY_FREE(massif->held.list);
    ARRAY_FREE(massif->at_peak.list);
    for (size_t i = 0; i < QUANTITY_COUNT; i++)
        ARRAY_FREE(massif->of_quantity[i].list);
    free(massif);
}

const struct format massif_format = {
    .name = "massif",
    .probe = probe,
    .open = open_massif,
    .step = step,
    .settle = settle,
    .close = close_massif,
};
