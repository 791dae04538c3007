/* The part of a snapshot that other programs read: each metric's total by stack, as a report with
 * no options counts it. Arcs give no stacks, so their costs and calls have one frame. */
#include <string.h>

#include "base/system.h"
#include "query/labels/catalog.h"
#include "query/labels/selection.h"
#include "report/snapshot/parts.h"

/* Each sample lists its whole stack, so runaway recursion would take quadratic room. */
enum { MOST_FRAMES = 1024 };

struct stack_totals {
    metric_id metric;
    uint64_t *values; /* by stack, and after the last stack by function */
};

struct totals_writer {
    struct pprof_writer *file;
    const struct profile *profile;
    ARRAY(struct stack_totals) measures;
    struct idmap functions;
    uint32_t *locations; /* by frame, and after the last frame by function; 0 until it is put */
    uint32_t location_count;
};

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

static uint64_t *weigh_metric(const struct profile *profile, metric_id id)
{
    const size_t stack_count = profile->stacks.nodes.count;
    uint64_t *values = allocate_zeroed(stack_count + profile->functions.count, sizeof *values);
    const struct metric *metric = &profile->metrics.items[id];
    if (metric->is_calls && metric->shape == SHAPE_ARCS) {
        count_calls(profile, id, values + stack_count);
        return values;
    }
    struct selection selection;
    selection_init(&selection, profile, profile, id, &(struct scope){0});
    EACH_SELECTED_ROW (row, &selection)
        values[row->stack] += selection_weigh(&selection, row).value;
    selection_free(&selection);
    return values;
}

/* Rounding the running sum keeps the total. */
static void take_mean_run(const struct profile *profile, uint64_t *values)
{
    uint64_t rest = profile->run_count / 2;
    for (size_t i = 0; i < profile->stacks.nodes.count + profile->functions.count; i++) {
        const uint64_t sum = values[i] + rest;
        values[i] = sum / profile->run_count;
        rest = sum % profile->run_count;
    }
}

static void put_measures(struct totals_writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct metric *first = NULL;
    for (metric_id id = 0; id < profile->metrics.count; id++) {
        const struct metric *metric = &profile->metrics.items[id];
        if (!profile_metric_total(profile, id).value)
            continue;
        pprof_put_measure(writer->file, metric->name, metric->unit);
        ARRAY_PUSH(writer->measures, (struct stack_totals){id, weigh_metric(profile, id)});
        if (!metric->is_by_shot)
            take_mean_run(profile, ARRAY_LAST(writer->measures).values);
        if (!first ||
            (first->is_calls == metric->is_calls ? metric->order < first->order : first->is_calls))
            first = metric;
    }
    if (!first)
        pprof_put_measure(writer->file, "samples", UNIT_COUNT);
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.default_measure_text = pprof_put_text(writer->file, first ? first->name : "");
    header.duration_nanoseconds =
        (int64_t)(profile->samples.last_time - profile->samples.first_time);
    pprof_put(writer->file, &header);
}

/* It gets no linker name, or pprof would take the parameters off its name. */
static uint32_t put_function(struct totals_writer *writer, const char *name,
                             struct source_place head)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name_text = pprof_put_text(writer->file, name);
    function.file_text = pprof_put_text(writer->file, head.file ? head.file : "");
    function.first_line = head.line;
    const uint64_t key = (uint64_t)function.name_text << 32 | (uint64_t)function.file_text;
    if (idmap_get(&writer->functions, key) == NO_ID) {
        function.id = writer->functions.count + 1;
        idmap_put(&writer->functions, key, (uint32_t)function.id);
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_functions = 1;
        part.functions = (Pprof__Function *[]){&function};
        pprof_put(writer->file, &part);
    }
    return idmap_get(&writer->functions, key);
}

static uint32_t put_location(struct totals_writer *writer, struct frame frame)
{
    const struct profile *profile = writer->profile;
    const struct function *function = &profile->functions.items[frame.function];
    const struct module *module = &profile->modules.items[function->module];
    const bool has_code = module->binary && frame.address && !frame.file;
    struct inlined_call calls[DEEPEST_INLINING];
    const size_t count =
        has_code ? binary_inlined_calls(module->binary, frame.address, calls, DEEPEST_INLINING) : 0;
    struct source_place place = has_code ? binary_line(module->binary, frame.address)
                                         : (struct source_place){frame.file, frame.line};

    Pprof__Line lines[DEEPEST_INLINING + 1], *pointers[DEEPEST_INLINING + 1];
    for (size_t i = 0; i <= count; i++) {
        const struct inlined_call *call = i < count ? &calls[count - 1 - i] : NULL;
        struct source_place head =
            call ? call->definition : function_place(profile, frame.function);
        head.file = place.file ? place.file : head.file;
        pprof__line__init(pointers[i] = &lines[i]);
        lines[i].function_id = put_function(writer, call ? call->name : function->name, head);
        lines[i].number = place.line;
        place = call ? call->call_site : place;
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = ++writer->location_count;
    location.mapping_id = *module->name ? pprof_put_mapping(writer->file, module->name) : 0;
    location.n_lines = count + 1;
    location.lines = pointers;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_locations = 1;
    part.locations = (Pprof__Location *[]){&location};
    pprof_put(writer->file, &part);
    return writer->location_count;
}

static uint32_t location_of(struct totals_writer *writer, size_t at)
{
    const size_t frame_count = writer->profile->frames.count;
    if (!writer->locations[at])
        writer->locations[at] = put_location(
            writer, at < frame_count ? writer->profile->frames.items[at]
                                     : (struct frame){.function = (function_id)(at - frame_count)});
    return writer->locations[at];
}

/* `at` is a position in the measures' values. */
static void put_sample(struct totals_writer *writer, size_t at, int64_t *values)
{
    const struct profile *profile = writer->profile;
    const struct stack *nodes = profile->stacks.nodes.items;
    bool any = false;
    for (size_t i = 0; i < writer->measures.count; i++) {
        const uint64_t value = writer->measures.items[i].values[at];
        values[i] = (int64_t)MINIMUM(value, INT64_MAX);
        any |= value != 0;
    }
    if (!any)
        return;
    uint64_t path[MOST_FRAMES];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    if (at >= profile->stacks.nodes.count)
        path[sample.n_location_ids++] =
            location_of(writer, profile->frames.count + at - profile->stacks.nodes.count);
    else
        for (size_t id = at; id && sample.n_location_ids < MOST_FRAMES; id = nodes[id].parent)
            path[sample.n_location_ids++] = location_of(writer, nodes[id].frame);
    sample.location_ids = path;
    sample.n_values = writer->measures.count;
    sample.values = values;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    pprof_put(writer->file, &part);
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

void put_pprof_profile(struct pprof_writer *file, const struct profile *profile)
{
    struct totals_writer writer = {
        .file = file,
        .profile = profile,
        .locations = allocate_zeroed(profile->frames.count + profile->functions.count + 1,
                                     sizeof *writer.locations)};
    pprof_put_text(file, "");
    put_measures(&writer);
    const char *program = program_of(profile);
    if (program)
        pprof_put_mapping(file, program);

    int64_t *values = allocate_zeroed(writer.measures.count + 1, sizeof *values);
    stack_id *order = stacks_in_preorder(&profile->stacks);
    const size_t stack_count = profile->stacks.nodes.count;
    for (size_t at = 1; at < stack_count + profile->functions.count && !ferror(file->out); at++)
        put_sample(&writer, at < stack_count ? order[at] : at, values);
    free(order);
    free(values);
    ARRAY_EACH (measure, writer.measures)
        free(measure->values);
    ARRAY_FREE(writer.measures);
    idmap_free(&writer.functions);
    free(writer.locations);
}
