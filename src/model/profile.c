#include "model/profile.h"

#include <string.h>

#include "base/text.h"
struct profile *profile_new(void)
{
    struct profile *profile = allocate_zeroed(1, sizeof *profile);
    profile->run_count = 1;
    stacks_init(&profile->stacks);
    samples_init(&profile->samples);
    profile_module(profile, "", "");
    profile_add_origin(profile, "");
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    ARRAY_EACH (origin, profile->origins) {
        free(origin->truncation);
        free(origin->damage);
    }
    ARRAY_FREE(profile->origins);
    pool_free(&profile->strings);
    ARRAY_FREE(profile->modules);
    ARRAY_FREE(profile->functions);
    ARRAY_FREE(profile->frames);
    ARRAY_FREE(profile->threads);
    ARRAY_FREE(profile->vacant_threads);
    pool_free(&profile->thread_strings);
    ARRAY_FREE(profile->metrics);
    ARRAY_FREE(profile->types);
    idmap_free(&profile->type_of_object);
    ARRAY_FREE(profile->line_counts);
    stacks_free(&profile->stacks);
    samples_free(&profile->samples);
    arcs_free(&profile->arcs);
    heap_free(&profile->heap);
    sources_free(&profile->sources);
    notes_free(&profile->notes);
    facts_free(&profile->facts);
    idtable_free(&profile->module_index);
    idtable_free(&profile->function_index);
    idtable_free(&profile->frame_index);
    free(profile);
}

const char *profile_string_n(struct profile *profile, const char *text, size_t length)
{
    return pool_intern(&profile->strings, text, length);
}

const char *profile_string(struct profile *profile, const char *text)
{
    return pool_string(&profile->strings, text);
}

const char *thread_string(struct profile *profile, const char *text)
{
    return pool_string(&profile->thread_strings, text);
}

module_id profile_module(struct profile *profile, const char *name, const char *path)
{
    struct module module = {.name = profile_string(profile, name),
                            .path = profile_string(profile, path)};
    const uint64_t hash = hash_pair((uintptr_t)module.name, (uintptr_t)module.path);
    struct id_search search = idtable_search(&profile->module_index, hash);
    for (module_id id; (id = idtable_next(&profile->module_index, &search)) != NO_ID;) {
        const struct module *known = &profile->modules.items[id];
        if (known->name == module.name && known->path == module.path)
            return id;
    }
    const module_id id = (module_id)profile->modules.count;
    module.runtime = runtime_of_file(module.name);
    ARRAY_PUSH(profile->modules, module);
    idtable_add(&profile->module_index, hash, id);
    return id;
}

unsigned profile_runtimes(const struct profile *profile)
{
    unsigned runtimes = 0;
    ARRAY_EACH (module, profile->modules)
        runtimes |= 1U << module->runtime;
    return runtimes;
}

function_id profile_function_in(struct profile *profile, module_id module, const char *name,
                                const char *file, uint64_t variant)
{
    name = profile_string(profile, name);
    const uint64_t hash =
        hash_pair((uintptr_t)name ^ (uint64_t)module << 48, variant ^ (uintptr_t)file);
    struct id_search search = idtable_search(&profile->function_index, hash);
    for (function_id id; (id = idtable_next(&profile->function_index, &search)) != NO_ID;) {
        const struct function *known = &profile->functions.items[id];
        if (known->name == name && known->module == module && known->variant == variant &&
            (!file || known->file == file))
            return id;
    }
    const function_id id = (function_id)profile->functions.count;
    ARRAY_PUSH(profile->functions,
               (struct function){.name = name, .module = module, .variant = variant, .file = file});
    idtable_add(&profile->function_index, hash, id);
    return id;
}

function_id profile_function(struct profile *profile, module_id module, const char *name)
{
    return profile_function_in(profile, module, name, NULL, 0);
}

frame_id profile_intern_frame(struct profile *profile, struct frame frame)
{
    const uint64_t hash = hash_pair((uint64_t)frame.function << 32 | frame.line,
                                    frame.address ^ (uintptr_t)frame.file);
    struct id_search search = idtable_search(&profile->frame_index, hash);
    for (frame_id id; (id = idtable_next(&profile->frame_index, &search)) != NO_ID;) {
        const struct frame *known = &profile->frames.items[id];
        if (known->function == frame.function && known->address == frame.address &&
            known->file == frame.file && known->line == frame.line)
            return id;
    }
    const frame_id id = (frame_id)profile->frames.count;
    ARRAY_PUSH(profile->frames, frame);
    idtable_add(&profile->frame_index, hash, id);
    return id;
}

frame_id profile_frame(struct profile *profile, function_id function, uint64_t address)
{
    return profile_intern_frame(profile, (struct frame){.function = function, .address = address});
}

frame_id profile_frame_at_line(struct profile *profile, function_id function, const char *file,
                               uint32_t line)
{
    return profile_intern_frame(profile,
                                (struct frame){.function = function, .file = file, .line = line});
}

frame_id profile_named_frame(struct profile *profile, module_id module, const char *name)
{
    return profile_frame(profile, profile_function(profile, module, name), 0);
}

frame_id profile_add_frame(struct profile *profile, function_id function)
{
    ARRAY_PUSH(profile->frames, (struct frame){.function = function});
    return (frame_id)profile->frames.count - 1;
}

/* What the counts of two inputs mean once they are added up, in whichever order. */
static enum metric_tally common_tally(enum metric_tally a, enum metric_tally b)
{
    if (a == b)
        return a;
    return tally_is_samples(a) && tally_is_samples(b) ? TALLY_VALUES : TALLY_NONE;
}

/* Modifiers or terms may follow, as in "cycles:u" or "cycles/period=9/". */
static bool is_event(const char *event, const char *name)
{
    return starts_with(event, name) && strcspn(event, ":/,") == strlen(name);
}

enum metric_measure measure_of_event(const char *name)
{
    static const char *const cycles[] = {"cycles", "cpu-cycles", "cpu_cycles"};
    const char *end_of_pmu = strchr(name, '/');
    for (size_t i = 0; i < COUNT_OF(cycles); i++)
        if (is_event(name, cycles[i]) || (end_of_pmu && is_event(end_of_pmu + 1, cycles[i])))
            return MEASURE_CPU;
    static const char *const others[] = {"samples", "cpu-clock", "task-clock", "js-time"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (is_event(name, others[i]))
            return MEASURE_CPU;
    return MEASURE_OTHER;
}

/* These two are read unlike any other, so they share their samples with no namesake. */
static bool stands_apart(enum metric_measure measure)
{
    return measure == MEASURE_CALLS || measure == MEASURE_WALL;
}

static metric_id intern_metric(struct profile *profile, struct metric metric)
{
    const char *plain_name = metric.name = profile_string(profile, metric.name);
    unsigned suffix = 1;
    for (metric_id id = 0; id < profile->metrics.count; id++) {
        struct metric *known = &profile->metrics.items[id];
        if (known->name != metric.name)
            continue;
        if (known->unit == metric.unit && known->shape == metric.shape &&
            known->sum == metric.sum &&
            (known->measure == metric.measure ||
             !(stands_apart(known->measure) || stands_apart(metric.measure))) &&
            known->source == (metric.reads_counts ? metric.source : id)) {
            known->tally = common_tally(known->tally, metric.tally);
            return id;
        }
        char *name = format_string("%s-%u", plain_name, ++suffix);
        metric.name = profile_string(profile, name);
        free(name);
    }
    const metric_id id = (metric_id)profile->metrics.count;
    metric.scope = profile_string(profile, metric.scope);
    metric.source = metric.reads_counts ? metric.source : id;
    ARRAY_PUSH(profile->metrics, metric);
    return id;
}

metric_id profile_metric(struct profile *profile, struct metric metric)
{
    metric.reads_counts = false;
    return intern_metric(profile, metric);
}

metric_id profile_count_metric(struct profile *profile, metric_id source, struct metric metric)
{
    metric.unit = UNIT_COUNT;
    metric.shape = profile->metrics.items[source].shape;
    metric.tally = profile->metrics.items[source].tally;
    metric.source = source;
    metric.reads_counts = true;
    return intern_metric(profile, metric);
}

thread_id profile_add_thread(struct profile *profile, int64_t pid, int64_t tid, const char *name,
                             const char *file)
{
    const struct thread thread = {.pid = pid,
                                  .tid = tid,
                                  .rank = UNKNOWN_NUMBER,
                                  .name = thread_string(profile, name),
                                  .file = profile_string(profile, file),
                                  .origin = profile->feeding};
    if (profile->vacant_threads.count) {
        const thread_id id = profile->vacant_threads.items[--profile->vacant_threads.count];
        profile->threads.items[id] = thread;
        return id;
    }
    ARRAY_PUSH(profile->threads, thread);
    return (thread_id)profile->threads.count - 1;
}

type_id profile_add_type(struct profile *profile, const char *name)
{
    ARRAY_PUSH(profile->types, profile_string(profile, name));
    return (type_id)profile->types.count - 1;
}

uint64_t profile_time_of(const struct profile *profile, const struct thread *thread, uint64_t time)
{
    const struct samples *samples = &profile->samples;
    if (!time || !samples->timed)
        return NO_TIME;
    const struct clock *clock = thread->origin == profile->feeding
                                    ? &samples->clock
                                    : &profile->origins.items[thread->origin].clock;
    return MAXIMUM(MINIMUM(clock_place(clock, time), samples->last_time), samples->first_time) -
           samples->first_time;
}

void io_counts_add(struct io_counts *sum, struct io_counts more)
{
    *sum = (struct io_counts){sum->reads + more.reads, sum->writes + more.writes,
                              sum->read_bytes + more.read_bytes,
                              sum->written_bytes + more.written_bytes,
                              sum->certainty == more.certainty ? more.certainty : IO_AT_LEAST};
}

metric_id profile_find_metric(const struct profile *profile, enum metric_measure measure)
{
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (profile->metrics.items[id].measure == measure)
            return id;
    return NO_ID;
}

series_id profile_series(struct profile *profile, metric_id metric, thread_id thread)
{
    return samples_series(&profile->samples,
                          (struct series){.metric = metric, .thread = thread, .type = NO_ID});
}

static uint64_t total_calls(const struct profile *profile, metric_id metric)
{
    uint64_t calls = 0;
    ARRAY_EACH (function, profile->functions)
        calls += function->counted_calls;
    const struct arc_figures *figures = arcs_figures(&profile->arcs, metric);
    for (arc_id arc = 0; figures && arc < figures->totals.count; arc++) {
        const function_id callee = profile->arcs.arcs.items[arc].callee;
        if (!(profile->functions.items[callee].flags & FUNCTION_COUNTED))
            calls += figures->totals.items[arc];
    }
    return calls;
}

metric_id profile_cpu_metric(const struct profile *profile)
{
    metric_id source = NO_ID;
    for (metric_id id = 0; profile->samples.timed && id < profile->metrics.count; id++) {
        const struct metric *metric = &profile->metrics.items[id];
        if (measure_is_cpu(metric->measure) && metric->shape == SHAPE_STACKS &&
            profile_metric_total(profile, id).count &&
            (source == NO_ID ||
             (metric->unit == UNIT_SECONDS && profile->metrics.items[source].unit != UNIT_SECONDS)))
            source = id;
    }
    return source;
}

struct weight profile_metric_total(const struct profile *profile, metric_id id)
{
    const struct metric *metric = &profile->metrics.items[id];
    if (metric->measure == MEASURE_CALLS && metric->shape == SHAPE_ARCS)
        return (struct weight){.value = total_calls(profile, id)};
    struct weight total = {0};
    for (series_id series = 0; series < profile->samples.series.count; series++) {
        const struct series *known = &profile->samples.series.items[series];
        if (!metric_reads(profile, metric, known) ||
            (known->shot && known->shot != profile->heap.shots.count))
            continue;
        const struct weight part = profile->samples.series_totals.items[series];
        total.value += metric->reads_counts ? part.count : part.value;
        total.count += metric->tally == TALLY_VALUES ? part.value : part.count;
    }
    return total;
}
