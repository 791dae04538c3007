#include "query/summary.h"

#include <string.h>

#include "base/system.h"

enum { FEW_SAMPLES = 100, MOST_DAMAGE_NOTES = 5 };

struct listed_metric {
    metric_id id;
    int order;
    struct weight total;
};

struct metric_list {
    ARRAY(struct listed_metric) list;
};

static int by_order(const void *left, const void *right)
{
    const struct listed_metric *a = left, *b = right;
    return a->order != b->order ? COMPARE(a->order, b->order) : COMPARE(a->id, b->id);
}

static bool has_data(struct weight total)
{
    return total.value || total.count;
}

static void list_metrics(const struct profile *profile, struct metric_list *metrics)
{
    for (metric_id id = 0; id < profile->metrics.count; id++) {
        const struct metric *metric = &profile->metrics.items[id];
        const struct weight total = profile_metric_total(profile, id);
        if (has_data(total) || metric->always_listed)
            ARRAY_PUSH(metrics->list, (struct listed_metric){id, metric->order, total});
    }
    ARRAY_SORT(metrics->list, by_order);
}

/* perf adds modifiers to an event's name, as in "cycles:u", which need not be typed. */
static metric_id find_metric(const struct profile *profile, const struct metric_list *metrics,
                             const char *name)
{
    metric_id near = NO_ID;
    ARRAY_EACH (listed, metrics->list) {
        const char *known = profile->metrics.items[listed->id].name;
        if (strcmp(known, name) == 0)
            return listed->id;
        if (near == NO_ID && starts_with(known, name) && known[strlen(name)] == ':')
            near = listed->id;
    }
    return near;
}

static bool has_types(const struct profile *profile, metric_id metric)
{
    ARRAY_EACH (series, profile->samples.series)
        if (series->type != NO_ID && series->metric == profile->metrics.items[metric].source)
            return true;
    return false;
}

/* The first that has data. Calls come last, since any cost says more than they do. */
static metric_id default_metric(const struct profile *profile, const struct metric_list *metrics,
                                bool needs_types)
{
    metric_id fallback = NO_ID;
    ARRAY_EACH (listed, metrics->list) {
        if (!has_data(listed->total))
            continue;
        if (needs_types ? has_types(profile, listed->id)
                        : !profile->metrics.items[listed->id].is_calls)
            return listed->id;
        fallback = fallback == NO_ID ? listed->id : fallback;
    }
    return fallback;
}

static struct metric_summary describe(struct answer *answer, const struct metric *metric,
                                      struct weight total)
{
    const bool sampled = tally_is_samples(metric->tally);
    return (struct metric_summary){.name = arena_string(&answer->strings, metric->name),
                                   .scope = arena_string(&answer->strings, metric->scope),
                                   .unit = metric->unit,
                                   .total = total.value,
                                   .samples = sampled ? total.count : UNKNOWN};
}

static void refuse_metric(struct answer *answer, const char *whose, const struct profile *profile,
                          const struct metric_list *metrics, const char *name)
{
    struct text names = {0};
    ARRAY_EACH (listed, metrics->list)
        text_format(&names, "%s%s", names.length ? ", " : "",
                    profile->metrics.items[listed->id].name);
    answer_refuse(answer, "%s has no metric '%s'. It has: %s. Choose one with -m.", whose, name,
                  names.length ? text_string(&names) : "none");
    text_free(&names);
}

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
    if (flaw)
        answer_refuse(answer,
                      "%.*s Nothing to measure could be read: it is cut short or damaged before "
                      "its data. Copy or record it again.",
                      (int)first_sentence_length(flaw), flaw);
    else
        answer_refuse(answer, "%s", why->text);
}

static const char *unit_phrase(const struct metric *metric)
{
    return metric->unit == UNIT_COUNT ? "events or samples" : unit_name(metric->unit);
}

static void choose_base_metric(struct query *query)
{
    const struct profile *base = query->base;
    const struct metric *metric = &query->catalog->profile->metrics.items[query->metric];
    struct metric_list metrics = {0};
    list_metrics(base, &metrics);
    query->base_metric = find_metric(base, &metrics, metric->name);
    const struct metric *namesake =
        query->base_metric == NO_ID ? NULL : &base->metrics.items[query->base_metric];
    if (namesake && namesake->unit != metric->unit) {
        answer_refuse(query->answer,
                      "the base measured %s in %s, and this profile in %s, so they cannot be "
                      "compared. Record or print both runs the same way.",
                      metric->name, unit_phrase(namesake), unit_phrase(metric));
        ARRAY_FREE(metrics.list);
        return;
    }
    /* Time is time, whichever tool or clock measured it. */
    ARRAY_EACH (listed, metrics.list)
        if (query->base_metric == NO_ID && metric->unit == UNIT_SECONDS &&
            base->metrics.items[listed->id].unit == UNIT_SECONDS)
            query->base_metric = listed->id;
    if (query->base_metric == NO_ID)
        refuse_metric(query->answer, "the base profile", base, &metrics, metric->name);
    else if (!starts_with(base->metrics.items[query->base_metric].name, metric->name))
        note_set(&query->answer->notes, NOTE_UNSAMPLED, "base",
                 "The base measured %s, not %s. The two may not cover the same code: record both "
                 "runs the same way.",
                 base->metrics.items[query->base_metric].name, metric->name);
    ARRAY_FREE(metrics.list);
}

static void choose_calls_metric(struct query *query, const struct metric_list *metrics)
{
    const struct profile *profile = query->catalog->profile;
    const struct metric *chosen = &profile->metrics.items[query->metric];
    ARRAY_EACH (listed, metrics->list) {
        const struct metric *metric = &profile->metrics.items[listed->id];
        if (!metric->is_calls || !has_data(listed->total))
            continue;
        query->answer->has_calls = true;
        const bool built_in = chosen->tally == TALLY_CALLS ||
                              (chosen->shape == SHAPE_ARCS && metric->shape == SHAPE_ARCS);
        query->calls_metric = built_in ? NO_ID : listed->id;
        return;
    }
}

static void note_flaws(struct notes *notes, const struct profile *profile, const char *lead)
{
    size_t damaged = 0;
    ARRAY_EACH (origin, profile->origins) {
        const char *subject = *lead ? lead : origin->name;
        if (origin->truncation && !origin->is_growing)
            note_set(notes, NOTE_TRUNCATED, subject, "%s%s", lead, origin->truncation);
        if (origin->damage && ++damaged <= MOST_DAMAGE_NOTES)
            note_set(notes, NOTE_DAMAGED, subject, "%s%s", lead, origin->damage);
    }
    if (damaged > MOST_DAMAGE_NOTES && !*lead)
        note_set(notes, NOTE_DAMAGED, "more",
                 "%zu more files were left out or are damaged. Open one alone to see why.",
                 damaged - MOST_DAMAGE_NOTES)
            ->share /= 2;
}

static void describe_input(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    struct answer *answer = query->answer;
    const char *executable = NULL, *command = NULL;
    ARRAY_EACH (origin, profile->origins) {
        answer->format = answer->format ? answer->format : origin->format;
        executable = origin->executable ? origin->executable : executable;
        command = origin->command ? origin->command : command;
    }
    answer->format = answer->format ? answer->format : "live";
    answer->program = arena_string(&answer->strings, executable ? base_name(executable) : command);
    answer->thread_count = profile->threads.count;
    answer->has_modules = profile->modules.count > 1;
    ARRAY_EACH (module, profile->modules)
        answer->has_lines |= module->binary != NULL;
    for (size_t i = 0; !answer->has_lines && i < profile->frames.count; i++)
        answer->has_lines = profile->frames.items[i].file;
    answer->shot_count = profile->heap.shots.count;
    answer->from = answer->to = answer->base_total = UNKNOWN;
    answer->time_step = profile->samples.width;
    answer->duration =
        profile->samples.timed ? profile->samples.last_time - profile->samples.first_time : UNKNOWN;
    note_flaws(&answer->notes, profile, "");
    if (!query->base)
        return;
    note_flaws(&answer->notes, query->base, "In the base: ");
    ARRAY_EACH (note, query->base->notes.list)
        if (note->code == NOTE_NO_DATA || note->code == NOTE_STALE_BINARY)
            note_set(&answer->notes, note->code, "base", "In the base: %s", note->text);
}

bool summarise_profile(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    struct answer *answer = query->answer;
    describe_input(query);
    struct metric_list metrics = {0};
    list_metrics(profile, &metrics);
    answer->has_only_shots = answer->shot_count;
    ARRAY_EACH (listed, metrics.list) {
        const struct metric *metric = &profile->metrics.items[listed->id];
        ARRAY_PUSH(answer->metrics, describe(answer, metric, listed->total));
        answer->has_only_shots &= metric->is_incidental;
    }

    query->base_metric = query->calls_metric = NO_ID;
    const metric_id usual =
        default_metric(profile, &metrics, query->scope.by == BY_TYPE || query->scope.type);
    query->metric =
        query->scope.metric ? find_metric(profile, &metrics, query->scope.metric) : usual;
    ARRAY_EACH (note, profile->notes.list)
        if (note->metric == NO_ID || note->metric == query->metric ||
            answer->view->rows == ROWS_NONE)
            note_set(&answer->notes, note->code, note->subject, "%s", note->text)->share =
                note->share;
    if (usual == NO_ID) {
        refuse_empty(query);
    } else if (query->metric == NO_ID) {
        refuse_metric(answer, "this profile", profile, &metrics, query->scope.metric);
    } else {
        answer->metric = describe(answer, &profile->metrics.items[query->metric],
                                  profile_metric_total(profile, query->metric));
        answer->has_types = has_types(profile, query->metric);
        choose_calls_metric(query, &metrics);
        if (query->base)
            choose_base_metric(query);
    }
    ARRAY_FREE(metrics.list);
    return !answer->refusal;
}

static void note_idle_samples(const struct query *query)
{
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const struct samples *samples = &query->catalog->profile->samples;
    uint64_t idle = 0, all = 0;
    for (size_t i = 0; i < samples->series.count; i++) {
        const struct series *series = &samples->series.items[i];
        if (series->metric != lens->metric.source || !lens->thread_passes[series->thread])
            continue;
        all += samples->series_totals.items[i].count;
        idle += series->state == THREAD_ASLEEP ? samples->series_totals.items[i].count : 0;
    }
    if (idle && !query->scope.idle)
        note_set(&query->answer->notes, NOTE_IDLE_HIDDEN, "",
                 "%s samples of sleeping threads (%s) are left out. Show them with %s.",
                 figure_exact(idle).text, figure_share(idle, all).text,
                 key_or_option(query->request, "idle", "--idle"));
}

static void note_missing_modules(const struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    size_t missing = 0;
    ARRAY_EACH (function, profile->functions)
        missing += function->module == NO_MODULE;
    if (missing > profile->functions.count / 2)
        note_set(&query->answer->notes, NOTE_NO_SYMBOLS, "modules",
                 "This format does not say which module a function is in, so most count as "
                 "[unknown]. Choose a namespace with a filter instead.")
            ->share = note_share(missing, profile->functions.count);
}

static void note_arc_limits(const struct query *query)
{
    const struct graph *graph = &query->sides[CURRENT]->graph;
    struct notes *notes = &query->answer->notes;
    if (graph->edges.count && !graph->measured)
        note_set(
            notes, NOTE_ESTIMATED, "",
            "Totals marked ~ are estimates. This profile counts calls but has no stacks, so a "
            "function's cost is shared among its callers as if every call cost the same. For "
            "true stacks, use the metric cpu-clock of `proftui -- COMMAND`, or `perf record -g`.");
    else if (graph->edges.count && query->answer->view->rows == ROWS_BRANCHES)
        note_set(notes, NOTE_ESTIMATED, "",
                 "Rows marked ~ are estimates. The cost of each caller's calls was measured, but "
                 "not that of longer paths, which is shared out in proportion.");
    if (query->scope.rule_count)
        note_set(notes, NOTE_INEXACT_FILTER, "rules",
                 "Without stacks, focus, ignore and hide give estimates. They assume that a "
                 "function does the same work whoever calls it, and leave each arc's calls whole.");
    if (query->scope.inlines)
        note_set(notes, NOTE_INEXACT_FILTER, "inline",
                 "Inlined functions need stacks, which this metric lacks. The Source view and "
                 "--by line still show the cost of inlined code.");
}

static void describe_range(const struct query *query)
{
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const struct samples *samples = &query->catalog->profile->samples;
    struct answer *answer = query->answer;
    if (!samples->timed) {
        if (scope_is_timed(&query->scope))
            answer_refuse(answer,
                          "this profile holds no times, so there is no range to choose. perf.data, "
                          ".mlpd files and live runs have them.");
        return;
    }
    answer->from = MAXIMUM(lens->from, samples->first_time) - samples->first_time;
    answer->to =
        MAXIMUM(MINIMUM(lens->to, samples->last_time), samples->first_time) - samples->first_time;
    const uint64_t moved =
        (query->scope.from ? size_of_change(query->scope.from, answer->from) : 0) +
        (query->scope.to ? size_of_change(MINIMUM(query->scope.to, answer->duration), answer->to)
                         : 0);
    if (!query->scope.window && answer->to > answer->from && moved > MILLISECOND &&
        moved > (answer->to - answer->from) / 100)
        note_set(&answer->notes, NOTE_INEXACT_FILTER, "time",
                 "The range was moved to %.3f-%.3f s. To save memory, this profile's samples are "
                 "kept in steps of %s.",
                 (double)answer->from / 1e9, (double)answer->to / 1e9,
                 figure_time(samples->width).text);
}

static bool has_threads(const struct analysis *analysis)
{
    return memchr(analysis->lens.thread_passes, true,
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
    const struct analysis *analysis = query->sides[CURRENT];
    struct answer *answer = query->answer;
    const uint64_t recorded_total = answer->metric.total, recorded_samples = answer->metric.samples;
    answer->metric = describe(answer, &analysis->lens.metric, analysis->sum);
    answer->has_stacks = analysis->has_stacks;
    answer->has_callers = analysis->has_callers;
    answer->unit = answer->metric.unit;
    answer->whole = answer->metric.total;
    answer->is_about_totals = true;
    if (known_or_zero(answer->metric.samples))
        answer->period = (double)answer->metric.total / (double)answer->metric.samples;
    answer->self_estimated = analysis->graph.reshaped;
    if (query->sides[BASE]) {
        answer->compared = answer->shows_change = true;
        answer->base_total = query->sides[BASE]->sum.value;
    }
    if (recorded_samples < FEW_SAMPLES && analysis->lens.metric.tally == TALLY_SAMPLES)
        note_set(&answer->notes, NOTE_FEW_SAMPLES, "",
                 "Only %s sample%s: too few to trust the order. Profile a longer run, or add up "
                 "several.",
                 figure_exact(recorded_samples).text, plural(recorded_samples));
    if (recorded_total && !analysis->sum.value &&
        (query->scope.rule_count || scope_is_timed(&query->scope)))
        note_set(&answer->notes, NOTE_NO_MATCH, "",
                 "Nothing passes the filters. Check the patterns and the time range.");
    note_idle_samples(query);
    if (query->scope.by == BY_MODULE)
        note_missing_modules(query);
    if (!analysis->has_stacks)
        note_arc_limits(query);
    describe_range(query);

    if (query->scope.thread_pattern && !has_threads(analysis))
        answer_refuse(answer,
                      "no thread has the pid, tid or name '%s'. The Threads view, or --report "
                      "threads, lists them.",
                      query->scope.thread_pattern);
    else if (analysis->graph.too_dense)
        answer_refuse(
            answer,
            "hiding that would join millions of callers and callees. Hide fewer functions.");
    else if (query->sides[BASE])
        check_base_scope(query);
}
