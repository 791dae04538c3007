#include "query/summary.h"

#include <string.h>

#include "base/system.h"
#include "query/caveats.h"
#include "query/labels/ownership.h"
#include "query/metrics.h"

static void refuse_empty(const struct query *query)
{
    struct answer *answer = query->answer;
    if (answer->shot_count) {
        answer_refuse(answer,
                      "this profile holds only heap shots. See the Heap view, or --report heap.");
        return;
    }
    /* A loader that knows why there is nothing has put it in better words. */
    const struct note *why = note_find(&answer->notes, NOTE_NO_DATA);
    if (!why)
        why = note_set(
            &answer->notes, NOTE_NO_DATA, "",
            "The profile holds nothing to measure. Record a longer run, and let the program "
            "exit normally.");
    const char *flaw = profile_flaw(query->catalog->profile);
    answer->refusal_names_input = flaw || *why->subject;
    if (flaw)
        answer_refuse(answer,
                      "%.*s Nothing to measure could be read: it is cut short or damaged before "
                      "its data. Copy or record it again.",
                      (int)first_sentence_length(flaw), flaw);
    else
        answer_refuse(answer, "%s", why->text);
}

static void describe_command(struct answer *answer, const struct command_run *command)
{
    answer->command = *command;
    size_t count = 0;
    while (command->argv && command->argv[count])
        count++;
    char **words = arena_take(&answer->strings, (count + 1) * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = arena_format(&answer->strings, "%s", command->argv[i]);
    words[count] = NULL;
    answer->command.argv = count ? words : NULL;
}

static void describe_input(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    struct answer *answer = query->answer;
    const char *executable = NULL, *command = NULL;
    ARRAY_EACH (origin, profile->origins) {
        answer->format = answer->format ? answer->format : origin->format;
        executable = origin->executable && !origin->command ? origin->executable : executable;
        command = origin->command ? origin->command : command;
    }
    answer->format = answer->format ? answer->format : "live";
    answer->program = arena_string(&answer->strings, executable ? base_name(executable) : command);
    answer->executable = arena_string(&answer->strings, executable);
    answer->thread_count = profile->threads.count;
    answer->has_modules = profile->modules.count > 1;
    ARRAY_EACH (module, profile->modules)
        answer->has_binaries |= module->binary != NULL;
    answer->has_lines = answer->has_binaries || query->catalog->has_frame_files;
    answer->shot_count = profile->heap.shots.count;
    answer->from = answer->to = answer->base_total = UNKNOWN;
    answer->time_step = profile->samples.width;
    answer->duration =
        profile->samples.timed ? profile->samples.last_time - profile->samples.first_time : UNKNOWN;
    answer->has_wrappers = query->catalog->has_wrappers;
}

bool summarise_profile(struct query *query)
{
    describe_input(query);
    describe_command(query->answer, &query->catalog->profile->command);
    choose_metrics(query);
    note_inputs(query);
    if (query->metric == NO_ID && !query->answer->refusal)
        refuse_empty(query);
    return !query->answer->refusal;
}

static void describe_range(const struct query *query)
{
    const struct selection *selection = &query->sides[CURRENT]->lens.selection;
    const struct samples *samples = &query->catalog->profile->samples;
    struct answer *answer = query->answer;
    if (samples->timed) {
        answer->from = MAXIMUM(selection->from, samples->first_time) - samples->first_time;
        answer->to = MAXIMUM(MINIMUM(selection->to, samples->last_time), samples->first_time) -
                     samples->first_time;
    } else if (scope_is_timed(&query->scope)) {
        answer_refuse(answer,
                      "this profile holds no times, so there is no range to choose. perf.data, "
                      ".mlpd files and live runs have them.");
    }
}

/* A sampled block stands for an interval's worth of blocks of its size, so the small ones, which
 * are most of the count, make it coarse. */
static double allocations_per_sample(const struct profile *profile, const struct metric *metric)
{
    double count = 0, variance = 0;
    ARRAY_EACH (row, profile->samples.rows) {
        if (profile->samples.series.items[row->series].metric != metric->source || !row->value)
            continue;
        count += row->count;
        variance +=
            (double)metric->mean_interval * row->count / (double)row->value * (double)row->count;
    }
    return count > 0 ? variance / count : 0;
}

/* A live clock's total also holds the time that had no sample. */
static struct weight sampled_part(const struct profile *profile, metric_id id)
{
    struct weight sum = {0};
    ARRAY_EACH (row, profile->samples.rows)
        if (row->count && profile->samples.series.items[row->series].metric == id)
            add_weight(&sum, (struct weight){row->value, row->count});
    return sum;
}

/* What one sample is worth, which is how finely the figures can be trusted. */
static double period_of(const struct profile *profile, const struct metric *metric,
                        struct weight sum)
{
    for (metric_id id = 0; metric->measure == MEASURE_WALL && id < profile->metrics.count; id++)
        if (profile->metrics.items[id].measure == MEASURE_CPU_IN_WALL) {
            metric = &profile->metrics.items[id];
            sum = profile_metric_total(profile, id);
        }
    if (measure_is_cpu(metric->measure) && metric->unit == UNIT_SECONDS &&
        profile->samples.intervals.count)
        sum = sampled_part(profile, metric->source);
    if (metric->mean_interval > 1)
        return metric->reads_counts ? allocations_per_sample(profile, metric)
                                    : (double)metric->mean_interval;
    return tally_is_samples(metric->tally) && sum.count ? (double)sum.value / (double)sum.count : 0;
}

static void list_own_modules(const struct query *query)
{
    enum { MOST_LISTED = 4 };
    const struct analysis *analysis = query->sides[CURRENT];
    struct pool modules = {0};
    ARRAY_EACH (id, analysis->lens.labels) {
        const char *module = catalog_describe(query->catalog, *id)->module;
        if (*module && analysis_has(analysis, *id))
            pool_id(&modules, module, strlen(module));
    }
    struct text list = {0};
    for (size_t i = 0; i < MINIMUM(modules.entries.count, MOST_LISTED); i++)
        text_format(&list, "%s%s", i ? ", " : "", modules.entries.items[i].text);
    if (modules.entries.count > MOST_LISTED)
        text_format(&list, " and %zu more", modules.entries.count - MOST_LISTED);
    query->answer->own_modules = arena_string(&query->answer->strings, text_string(&list));
    text_free(&list);
    pool_free(&modules);
}

static bool has_threads(const struct analysis *analysis)
{
    return memchr(analysis->lens.selection.thread_passes, true,
                  analysis->lens.catalog->profile->threads.count);
}

/* A base that the filters cannot apply to would look as if everything were new. */
static void check_base_scope(const struct query *query)
{
    const struct scope *scope = &query->scope;
    if ((scope->thread_pattern || scope->only_thread.exact) && !has_threads(query->sides[BASE]))
        answer_refuse(
            query->answer,
            "the base has no such thread. Compare whole runs, or choose a thread that both have.");
    else if ((scope->from || scope->window) && !query->base->samples.timed)
        answer_refuse(query->answer, "the base holds no times. Compare whole runs.");
}

void summarise_scope(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct analysis *analysis = query->sides[CURRENT];
    const struct metric *metric = &analysis->lens.selection.metric;
    struct answer *answer = query->answer;
    const struct metric_summary recorded = answer->metric;
    answer->metric = describe_metric(answer, metric, analysis->sum);
    answer->has_stacks = analysis->has_stacks;
    answer->has_callers = analysis->has_callers;
    answer->has_wrappers |= metric->measure == MEASURE_HEAP;
    answer->unit = answer->metric.unit;
    answer->whole = answer->metric.total;
    answer->period = period_of(profile, metric, analysis->sum);
    answer->is_about_totals = true;
    answer->self_estimated = analysis->graph.reshaped || metric_is_estimate(metric);
    if (query->sides[BASE]) {
        answer->compared = answer->shows_change = true;
        answer->base_total = query->sides[BASE]->sum.value;
        const struct metric *old = &query->sides[BASE]->lens.selection.metric;
        if (old->mean_interval > 1)
            answer->period =
                MAXIMUM(answer->period, period_of(query->base, old, query->sides[BASE]->sum));
    }
    if (query->scope.own)
        list_own_modules(query);
    describe_range(query);
    note_scope(query, &recorded);

    if (query->scope.thread_pattern && !has_threads(analysis))
        answer_refuse(answer,
                      "no thread has the pid, tid or name '%s', or none that does has any cost. "
                      "The Threads view, or --report threads, lists them.",
                      query->scope.thread_pattern);
    else if (analysis->graph.too_dense)
        answer_refuse(
            answer,
            "hiding that would join millions of callers and callees. Hide fewer functions.");
    else if (query->base)
        check_base_scope(query);
}
