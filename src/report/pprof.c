/* A profile's stacks as pprof's samples. A snapshot gives every metric and frame, and an export one
 * metric as its filters show it. */
#include "report/pprof.h"

#include <string.h>
#include <time.h>

#include "base/system.h"
#include "pprof/snapshot.h"
#include "query/labels/lens.h"
#include "report/export.h"

/* Each sample lists its whole stack, so runaway recursion would take quadratic room. */
enum { MOST_SNAPSHOT_FRAMES = 1024 };

/* For a location: none of the frame is shown. */
#define HIDDEN_FRAME UINT32_MAX

struct stack_writer {
    struct pprof_writer *file;
    const struct profile *profile;
    struct catalog catalog;
    const struct lens *lens; /* NULL shows every frame, with all that is inlined there */
    /* For each measure: by stack, and after the last stack by function. */
    ARRAY(uint64_t *) values;
    uint32_t *locations; /* by frame; 0 until it is put */
    ARRAY(uint64_t) path;
};

/* ---- The header ---- */

uint64_t live_clock_epoch(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t since = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    return since - MINIMUM(monotonic_now(), since);
}

/* Few formats tell the time of day, but a recording ends when its file was last written. */
static uint64_t start_of(const struct profile *profile)
{
    const struct samples *samples = &profile->samples;
    if (samples->has_one_clock)
        return live_clock_epoch() + (samples->timed ? samples->first_time : monotonic_now());
    uint64_t end = live_clock_epoch() + monotonic_now();
    struct stat status;
    ARRAY_EACH (origin, profile->origins) {
        if (origin->was_live && samples->timed)
            return SNAPSHOT_EPOCH + samples->first_time;
        if (origin->name && stat(origin->name, &status) == 0 && status.st_mtime > 0)
            end = MINIMUM(end, modified_time(&status));
    }
    return end - MINIMUM(samples->last_time - samples->first_time, end - 1);
}

static uint64_t period_of(uint64_t total, uint64_t samples)
{
    return samples && samples != UNKNOWN ? MAXIMUM(total / samples, 1) : 1;
}

static const char *program_of(const struct profile *profile)
{
    ARRAY_EACH (origin, profile->origins)
        if (origin->executable)
            return base_name(origin->executable);
    ARRAY_EACH (module, profile->modules)
        if (*module->name && *module->name != '[' && !strstr(module->name, ".so"))
            return module->name;
    return NULL;
}

static void put_header(struct stack_writer *writer, struct pprof_header header)
{
    header.start += start_of(writer->profile);
    pprof_put_header(writer->file, header);
    const char *program = program_of(writer->profile);
    if (program)
        pprof_put_mapping(writer->file, program);
}

/* ---- Locations ---- */

static struct pprof_line line_in(struct stack_writer *writer, label_id label,
                                 struct source_place place)
{
    const uint64_t identity = catalog_identity(&writer->catalog, label);
    const struct source_place head = catalog_label_place(&writer->catalog, label);
    const bool is_at_home = head.file && (!place.file || strcmp(place.file, head.file) == 0);
    return (struct pprof_line){.name = catalog_describe(&writer->catalog, label)->name,
                               .identity = identity,
                               .file = is_at_home ? head.file : place.file,
                               .number = place.line,
                               .first_line = is_at_home ? head.line : 0};
}

static uint32_t put_frame(struct stack_writer *writer, frame_id frame)
{
    struct catalog *catalog = &writer->catalog;
    label_id all[DEEPEST_INLINING + 1];
    struct inlined_call calls[DEEPEST_INLINING];
    const size_t count = catalog_frame_labels(catalog, frame, true, all);
    if (count > 1)
        binary_inlined_calls(catalog_frame_binary(catalog, frame),
                             writer->profile->frames.items[frame].address, calls, DEEPEST_INLINING);
    const struct lens *lens = writer->lens;
    const size_t shown_count = lens ? lens->frames[frame].labels.count : count;
    if (!shown_count)
        return HIDDEN_FRAME;
    const label_id *shown = lens ? &lens->labels.items[lens->frames[frame].labels.start] : all;

    struct pprof_line lines[DEEPEST_INLINING + 1];
    for (size_t i = 0, at = 0; i < shown_count; i++, at++) {
        while (at < count && all[at] != shown[i])
            at++;
        lines[i] = line_in(writer, shown[i],
                           at + 1 < count    ? calls[at].call_site
                           : at + 1 == count ? catalog_frame_place(catalog, frame)
                                             : (struct source_place){0});
    }
    return pprof_put_location(writer->file, catalog_describe(catalog, *shown)->module, lines,
                              shown_count);
}

/* Of a whole function, with no line. */
static uint32_t location_of_label(struct stack_writer *writer, label_id label)
{
    const struct pprof_line line = line_in(writer, label, (struct source_place){0});
    return pprof_put_location(writer->file, catalog_describe(&writer->catalog, label)->module,
                              &line, 1);
}

/* As in a tree, a hidden frame's cost goes to its caller if it has one, but its calls never do. */
static void find_path(struct stack_writer *writer, stack_id stack)
{
    const struct stack *nodes = writer->profile->stacks.nodes.items;
    const struct lens *lens = writer->lens;
    if (lens && lens->selection.metric.measure == MEASURE_CALLS &&
        lens->frames[nodes[stack].frame].hides_function)
        ARRAY_PUSH(writer->path, location_of_label(writer, lens->rest));
    for (; stack && (lens || writer->path.count < MOST_SNAPSHOT_FRAMES);
         stack = nodes[stack].parent) {
        uint32_t *location = &writer->locations[nodes[stack].frame];
        *location = *location ? *location : put_frame(writer, nodes[stack].frame);
        if (*location != HIDDEN_FRAME)
            ARRAY_PUSH(writer->path, *location);
    }
    if (lens && !writer->path.count)
        ARRAY_PUSH(writer->path, location_of_label(writer, lens->rest));
}

/* ---- Samples ---- */

static size_t value_count(const struct profile *profile)
{
    return profile->stacks.nodes.count + profile->functions.count;
}

static uint64_t *add_values(struct stack_writer *writer)
{
    ARRAY_PUSH(writer->values, allocate_zeroed(value_count(writer->profile), sizeof(uint64_t)));
    return ARRAY_LAST(writer->values);
}

/* Rounding the running sum keeps the total. */
static void take_mean_run(const struct profile *profile, uint64_t *values, uint32_t runs)
{
    uint64_t rest = runs / 2;
    for (size_t i = 0; runs > 1 && i < value_count(profile); i++) {
        const uint64_t sum = values[i] + rest;
        values[i] = sum / runs;
        rest = sum % runs;
    }
}

/* Each stack just before those that extend it, so that neighbours share their frames and the
 * compressor finds them. The caller frees it. */
static stack_id *stacks_in_preorder(const struct stacks *stacks)
{
    const size_t count = stacks->nodes.count;
    uint32_t *next = allocate_zeroed(count, sizeof *next); /* at first, how many lie below */
    for (size_t id = count; --id;)
        next[stacks->nodes.items[id].parent] += next[id] + 1;
    stack_id *order = allocate_zeroed(count, sizeof *order);
    next[STACK_ROOT] = 1;
    for (stack_id id = 1; id < count; id++) {
        const uint32_t place = next[stacks->nodes.items[id].parent];
        next[stacks->nodes.items[id].parent] += next[id] + 1;
        next[id] = place + 1;
        order[place] = id;
    }
    free(next);
    return order;
}

static void put_samples(struct stack_writer *writer)
{
    const struct profile *profile = writer->profile;
    const size_t stack_count = profile->stacks.nodes.count;
    writer->locations = allocate_zeroed(profile->frames.count + 1, sizeof *writer->locations);
    int64_t *values = allocate_zeroed(writer->values.count + 1, sizeof *values);
    stack_id *order = stacks_in_preorder(&profile->stacks);
    for (size_t next = 1; next < value_count(profile) && !ferror(writer->file->out); next++) {
        const size_t at = next < stack_count ? order[next] : next;
        bool any = false;
        for (size_t i = 0; i < writer->values.count; i++)
            any |= (values[i] = (int64_t)MINIMUM(writer->values.items[i][at], INT64_MAX)) != 0;
        if (!any)
            continue;
        writer->path.count = 0;
        if (at < stack_count)
            find_path(writer, (stack_id)at);
        else
            ARRAY_PUSH(writer->path,
                       location_of_label(writer, catalog_label(&writer->catalog,
                                                               (function_id)(at - stack_count))));
        pprof_put_sample(writer->file, writer->path.items, writer->path.count, values);
    }
    free(order);
    free(values);
}

static void writer_init(struct stack_writer *writer, struct pprof_writer *file,
                        const struct profile *profile)
{
    *writer = (struct stack_writer){.file = file, .profile = profile, .catalog.profile = profile};
    catalog_update(&writer->catalog, &writer->catalog);
}

static void writer_free(struct stack_writer *writer)
{
    ARRAY_EACH (values, writer->values)
        free(*values);
    ARRAY_FREE(writer->values);
    ARRAY_FREE(writer->path);
    catalog_free(&writer->catalog);
    free(writer->locations);
}

/* ---- A snapshot ---- */

static void count_calls(const struct profile *profile, metric_id metric, uint64_t *by_function)
{
    for (function_id id = 0; id < profile->functions.count; id++)
        by_function[id] = profile->functions.items[id].counted_calls;
    const struct arc_figures *figures = arcs_figures(&profile->arcs, metric);
    for (arc_id arc = 0; figures && arc < figures->totals.count; arc++) {
        const function_id callee = profile->arcs.arcs.items[arc].callee;
        if (!(profile->functions.items[callee].flags & FUNCTION_COUNTED))
            by_function[callee] += figures->totals.items[arc];
    }
}

static void weigh_metric(const struct profile *profile, metric_id id, uint64_t *values)
{
    const struct metric *metric = &profile->metrics.items[id];
    if (metric->measure == MEASURE_CALLS && metric->shape == SHAPE_ARCS) {
        count_calls(profile, id, values + profile->stacks.nodes.count);
    } else {
        struct selection selection;
        selection_init(&selection, profile, profile, id, &(struct scope){0});
        EACH_SELECTED_ROW (row, &selection)
            values[row->stack] += selection_weigh(&selection, row).value;
        selection_free(&selection);
    }
    take_mean_run(profile, values, metric->sum == LEVEL_BY_SHOT ? 1 : profile->run_count);
}

static bool comes_before(const struct metric *a, const struct metric *b, const char *asked)
{
    if (asked && (strcmp(a->name, asked) == 0 || strcmp(b->name, asked) == 0))
        return strcmp(a->name, asked) == 0;
    const bool is_calls = b->measure == MEASURE_CALLS;
    return (a->measure == MEASURE_CALLS) == is_calls ? a->order < b->order : is_calls;
}

void put_pprof_profile(struct pprof_writer *file, const struct profile *profile, const char *asked)
{
    struct stack_writer writer;
    writer_init(&writer, file, profile);
    struct pprof_header header = {"samples", UNIT_COUNT, .period = 1,
                                  .duration =
                                      profile->samples.last_time - profile->samples.first_time};
    const struct metric *first = NULL;
    for (metric_id id = 0; id < profile->metrics.count; id++) {
        const struct metric *metric = &profile->metrics.items[id];
        const struct weight total = profile_metric_total(profile, id);
        if (!total.value)
            continue;
        pprof_put_measure(file, metric->name, metric->unit);
        weigh_metric(profile, id, add_values(&writer));
        if (first && !comes_before(metric, first, asked))
            continue;
        first = metric;
        header.metric = metric->name;
        header.unit = metric->unit;
        header.period = period_of(total.value, tally_is_samples(metric->tally) ? total.count : 0);
    }
    if (!first)
        pprof_put_measure(file, header.metric, header.unit);
    put_header(&writer, header);
    put_samples(&writer);
    writer_free(&writer);
}

/* ---- An export ---- */

static void put_filtered_stacks(struct stack_writer *writer, const struct export *export)
{
    const struct profile *profile = writer->profile;
    metric_id metric = 0;
    while (strcmp(profile->metrics.items[metric].name, export->tree->metric.name) != 0)
        metric++;
    struct scope scope = export->request->scope;
    scope.by = BY_FUNCTION;
    struct lens lens;
    lens_init(&lens, &writer->catalog, metric, &scope);
    bool *mask = lens_stack_mask(&lens);
    uint64_t *counts = writer->file->measures.entries.count > 1 ? add_values(writer) : NULL;
    uint64_t *values = add_values(writer);
    EACH_SELECTED_ROW (row, &lens.selection) {
        const struct weight weight =
            !mask || mask[row->stack] ? selection_weigh(&lens.selection, row) : (struct weight){0};
        values[row->stack] += weight.value;
        if (counts)
            counts[row->stack] += weight.count;
    }
    ARRAY_EACH (each, writer->values)
        take_mean_run(profile, *each, export->tree->runs[CURRENT].count);
    writer->lens = &lens;
    put_samples(writer);
    writer->lens = NULL;
    free(mask);
    lens_free(&lens);
}

static void put_tree(struct stack_writer *writer, const struct answer *tree)
{
    struct stack_cost *costs = export_stack_costs(tree);
    /* The path fills this from its end, so that the innermost comes first. */
    ARRAY_EXTEND(writer->path, tree->rows.count);
    for (size_t i = 0; i < tree->rows.count && !ferror(writer->file->out); i++) {
        const struct row *row = &tree->rows.items[i];
        const struct pprof_line line = {.name = row->name, .identity = row->identity};
        uint64_t *path = writer->path.items + tree->rows.count - 1 - row->depth;
        *path = pprof_put_location(writer->file, row->module, &line, 1);
        const int64_t both[] = {(int64_t)MINIMUM(costs[i].samples, INT64_MAX),
                                (int64_t)MINIMUM(costs[i].value, INT64_MAX)};
        const int64_t *values = both + (writer->file->measures.entries.count == 1);
        if (*values || both[1])
            pprof_put_sample(writer->file, path, (size_t)row->depth + 1, values);
    }
    free(costs);
}

/* Arcs, and what merges or crops the rows of a tree, give paths that no sample had. */
static bool is_of_recorded_stacks(const struct export *export)
{
    const struct request *request = export->request;
    return export->tree->metric.name && export->tree->has_stacks &&
           (request->scope.by == BY_FUNCTION || !groups_frames(request->scope.by)) &&
           !request->scope.fold_recursion && !request->tree.zoom_depth &&
           !(request->tree.least_share > 0);
}

void write_pprof(FILE *out, const struct export *export)
{
    const struct answer *tree = export->tree;
    struct pprof_writer file;
    struct stack_writer writer;
    pprof_begin(&file, out, Z_BEST_SPEED);
    writer_init(&writer, &file, export->profile);
    const char *metric = tree->metric.name ? tree->metric.name : "samples";
    if (tree->metric.samples != UNKNOWN && strcmp(metric, "samples") != 0)
        pprof_put_measure(&file, "samples", UNIT_COUNT);
    pprof_put_measure(&file, metric, tree->metric.unit);
    const bool has_times = tree->duration != UNKNOWN && tree->from != UNKNOWN;
    put_header(
        &writer,
        (struct pprof_header){
            metric, tree->metric.unit, period_of(tree->metric.total, tree->metric.samples),
            .start = has_times ? tree->from : 0,
            .duration = has_times ? tree->to - MINIMUM(tree->from, tree->to) : 0,
            .comment = tree->has_stacks ? NULL : "These stacks are estimated from a call graph."});
    if (is_of_recorded_stacks(export))
        put_filtered_stacks(&writer, export);
    else
        put_tree(&writer, tree);
    writer_free(&writer);
    pprof_end(&file);
}
