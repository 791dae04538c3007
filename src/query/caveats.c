#include "query/caveats.h"

#include <string.h>

#include "base/system.h"
#include "model/wall.h"
#include "query/metrics.h"

enum { FEW_SAMPLES = 100, MOST_DAMAGE_NOTES = 5 };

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

static bool is_about_metric(const struct query *query, const struct note *note)
{
    const struct profile *profile = query->catalog->profile;
    if (note->metric == NO_ID || note->metric == query->metric || query->metric == NO_ID)
        return true;
    const struct metric *shown = &profile->metrics.items[query->metric];
    return metric_reads(profile, shown, &(struct series){.metric = note->metric}) ||
           (shown->measure == MEASURE_WALL &&
            measure_is_cpu(profile->metrics.items[note->metric].measure));
}

/* Under wall time, a fault of the CPU samples touches only the running part. */
static double part_of_metric(const struct query *query, const struct note *note)
{
    const struct time_balance *balance = &query->answer->balance;
    const uint64_t whole = balance->running + balance->ready + balance->waiting;
    return balance->is_known && whole && query->answer->metric.measure == MEASURE_WALL &&
                   note->metric != NO_ID && note->metric != query->metric
               ? (double)balance->running / (double)whole
               : 1;
}

static double nameless_share(const struct profile *profile)
{
    double share = 0;
    ARRAY_EACH (note, profile->notes.list)
        share = note->code == NOTE_NO_SYMBOLS ? MAXIMUM(share, note->share) : share;
    return share;
}

void note_inputs(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    struct notes *notes = &query->answer->notes;
    note_flaws(notes, profile, "");
    ARRAY_EACH (note, profile->notes.list) {
        if (query->answer->view->rows != ROWS_NONE && !is_about_metric(query, note))
            continue;
        const char *key = note->is_mended_by_better_run && query->request->key_of
                              ? query->request->key_of("better-run")
                              : NULL;
        note_set(notes, note->code, note->subject, "%s%s%s%s", note->text, key ? " The key " : "",
                 key ? key : "", key ? " does that." : "")
            ->share = note->share * part_of_metric(query, note);
    }
    if (!query->base)
        return;
    note_flaws(notes, query->base, "In the base: ");
    ARRAY_EACH (note, query->base->notes.list)
        if (note->code == NOTE_NO_DATA || note->code == NOTE_STALE_BINARY ||
            note->code == NOTE_MIXED_INPUTS)
            note_set(notes, note->code, "base", "In the base: %s", note->text);
    if (nameless_share(query->base) > 2 * nameless_share(profile))
        note_set(notes, NOTE_NO_SYMBOLS, "base",
                 "The base lacks names that this profile has, so those functions only seem new. "
                 "Name its executable with --base-exe, or compare with a snapshot of it.")
            ->share = nameless_share(query->base);
}

static const char *phrase_wait(enum thread_state state)
{
    static const char *const phrases[THREAD_STATE_COUNT] = {
        [WAITING_LOCK] = "for locks",         [WAITING_SLEEP] = "asleep",
        [WAITING_DISK] = "for the disk",      [WAITING_PIPE] = "on pipes",
        [WAITING_NETWORK] = "on sockets",     [WAITING_POLL] = "in poll",
        [WAITING_CHILD] = "for children",     [WAITING_CONDITION] = "on condition variables",
        [WAITING_JOIN] = "for threads to end"};
    return phrases[state] ? phrases[state] : "in other ways";
}

/* Returns the part of the run that the chosen metric misses and another holds; or 0. */
static double note_other_metric(const struct query *query, const struct metric_summary *recorded)
{
    struct answer *answer = query->answer;
    const struct time_balance *balance = &answer->balance;
    const uint32_t runs = query->catalog->profile->run_count;
    struct note *note = NULL;
    const bool counts_waiting =
        recorded->measure == MEASURE_WALL || (answer->has_idle && query->scope.idle);
    if (balance->waiting_dominates && !counts_waiting) {
        const uint64_t whole = balance->running + balance->ready + balance->waiting;
        note = note_set(
            &answer->notes, NOTE_OTHER_METRIC, "",
            "%.0f%% of the time is waiting, mostly %s: see it with %s. The threads ran "
            "for %s and waited for %s, which only the metric wall counts.",
            100 * (double)balance->waiting / (double)whole, phrase_wait(balance->longest),
            key_or_option(query->request, "wall", "-m wall"),
            figure_time(balance->running / runs).text, figure_time(balance->waiting / runs).text);
        /* It outranks whatever is said of the smaller part that ran. */
        return note->share = MAXIMUM((double)balance->waiting / (double)whole, 0.97);
    }
    const struct metric_summary *largest = recorded;
    ARRAY_EACH (metric, answer->metrics) {
        const bool is_alike = recorded->unit == UNIT_SECONDS && metric->unit == UNIT_SECONDS &&
                              metric->samples != UNKNOWN && recorded->samples != UNKNOWN;
        if (is_alike && metric->total > largest->total)
            largest = metric;
    }
    if (largest->total < 2 * recorded->total + 100 * MILLISECOND)
        return 0;
    char *option = format_string("-m %s", largest->name);
    note = note_set(&answer->notes, NOTE_OTHER_METRIC, "",
                    "%s has %s of the run, and %s only %s: see it with %s.", largest->name,
                    figure_time(largest->total / runs).text, recorded->name,
                    figure_time(recorded->total / runs).text,
                    key_or_option(query->request, "metric", option));
    free(option);
    return note->share = 1 - (double)recorded->total / (double)largest->total;
}

/* A longer run is no remedy when the time was there, and went where this metric does not look. */
static void note_few_samples(const struct query *query, const struct metric_summary *recorded,
                             double missed)
{
    const struct profile *profile = query->catalog->profile;
    if (recorded->samples >= FEW_SAMPLES ||
        profile->metrics.items[query->metric].tally != TALLY_SAMPLES)
        return;
    const uint64_t elapsed = known_or_zero(query->answer->duration);
    const bool ran_long =
        missed > 0 || (recorded->unit == UNIT_SECONDS &&
                       elapsed > MAXIMUM(10 * recorded->total, 300 * MILLISECOND));
    const struct note *unsampled = note_find(&profile->notes, NOTE_UNSAMPLED);
    const bool was_unsampled = recorded->measure == MEASURE_CPU_IN_WALL && unsampled &&
                               unsampled->share > 0.5 && recorded->total > 20 * MILLISECOND;
    struct note *note =
        note_set(&query->answer->notes, NOTE_FEW_SAMPLES, "",
                 "Only %s sample%s: too few to trust the order. %s",
                 figure_exact(recorded->samples).text, plural(recorded->samples),
                 was_unsampled ? "Most of the CPU time was where it could not be sampled."
                 : ran_long    ? "Most of the run's time went where this metric does not look."
                               : "Profile a longer run, or add up several.");
    note->share /= ran_long ? 10 : 1;
}

static void note_idle(const struct query *query)
{
    const struct selection *selection = &query->sides[CURRENT]->lens.selection;
    const struct samples *samples = &query->catalog->profile->samples;
    struct answer *answer = query->answer;
    uint64_t idle = 0, all = 0;
    for (size_t i = 0; i < samples->series.count; i++) {
        const struct series *series = &samples->series.items[i];
        if (series->metric != selection->metric.source || !selection->thread_passes[series->thread])
            continue;
        all += samples->series_totals.items[i].count;
        idle += series->state == THREAD_ASLEEP ? samples->series_totals.items[i].count : 0;
    }
    answer->has_idle = idle || selection->metric.measure == MEASURE_WALL;
    const char *remedy = key_or_option(query->request, "idle", "--idle");
    if (selection->idle_threads)
        note_set(&answer->notes, NOTE_IDLE_HIDDEN, "",
                 "%s idle thread%s %s left out: see %s with %s. That is %s of waiting, in threads "
                 "that only slept or waited on condition variables while others worked.",
                 figure_exact(selection->idle_threads).text, plural(selection->idle_threads),
                 selection->idle_threads == 1 ? "is" : "are",
                 selection->idle_threads == 1 ? "it" : "them", remedy,
                 figure_time(selection->idle_time + selection->housekeeping_time).text);
    else if (selection->housekeeping_time)
        note_set(&answer->notes, NOTE_IDLE_HIDDEN, "",
                 "The runtime's own waits for work are left out: see them with %s. That is %s of "
                 "waiting.",
                 remedy, figure_time(selection->housekeeping_time).text);
    else if (idle && !query->scope.idle)
        note_set(&answer->notes, NOTE_IDLE_HIDDEN, "",
                 "%s samples of sleeping threads (%s) are left out. Show them with %s.",
                 figure_exact(idle).text, figure_share(idle, all).text, remedy);
}

static bool has_lines_from_names(const struct profile *profile)
{
    ARRAY_EACH (function, profile->functions)
        if (function->line && starts_with(profile->modules.items[function->module].name, "[JIT"))
            return true;
    return false;
}

static bool has_timed_functions(const struct profile *profile)
{
    ARRAY_EACH (function, profile->functions)
        if (function->measured_time)
            return true;
    return false;
}

static void note_runtime_limits(const struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const bool shows_lines = query->answer->view->rows == ROWS_LINES || query->scope.by == BY_LINE;
    const unsigned placed =
        shows_lines && has_lines_from_names(profile) ? profile_runtimes(profile) : 0;
    EACH_RUNTIME (id) {
        const struct runtime_traits *runtime = runtime_table[id];
        if (query->sides[CURRENT]->lens.selection.runtimes >> id & 1 && runtime->wall_caveat)
            note_set(&query->answer->notes, NOTE_UNSAMPLED, runtime->name, "%s",
                     runtime->wall_caveat);
        if (placed >> id & 1 && runtime->line_caveat)
            note_set(&query->answer->notes, NOTE_NO_SOURCE, runtime->name, "%s",
                     runtime->line_caveat);
    }
    if (shows_lines && has_timed_functions(profile))
        note_set(&query->answer->notes, NOTE_NO_SOURCE, "cprofile",
                 "A function's whole cost is on its first line. cProfile times functions, not "
                 "lines. For each line, run the script under `proftui -- COMMAND`.");
}

static void note_missing_modules(const struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    size_t missing = 0;
    ARRAY_EACH (function, profile->functions)
        missing += function->module == NO_MODULE && !(function->flags & FUNCTION_WAIT);
    if (missing > profile->functions.count / 2)
        note_set(&query->answer->notes, NOTE_NO_SYMBOLS, "modules",
                 "This format does not say which module a function is in: group by package with "
                 "%s. Most functions count as [unknown] here.",
                 key_or_option(query->request, "group", "--by package"))
            ->share = note_share(missing, profile->functions.count);
}

static bool has_sampled_stacks(const struct profile *profile)
{
    ARRAY_EACH (metric, profile->metrics)
        if (metric->shape == SHAPE_STACKS && metric->unit == UNIT_SECONDS &&
            metric->tally == TALLY_SAMPLES)
            return true;
    return false;
}

static void note_arc_limits(const struct query *query)
{
    const struct graph *graph = &query->sides[CURRENT]->graph;
    struct notes *notes = &query->answer->notes;
    if (graph->edges.count && !graph->measured)
        note_set(notes, NOTE_ESTIMATED, "",
                 "Totals marked ~ are estimates. This metric counts calls but has no stacks, so a "
                 "function's cost is shared among its callers as if every call cost the same. For "
                 "true stacks, use %s.",
                 has_sampled_stacks(query->catalog->profile) ? "the metric cpu-clock"
                 : query->request->key_of && query->answer->executable &&
                         strcmp(query->answer->format, "gmon") == 0
                     ? query->request->key_of("better-run")
                     : "`proftui -- COMMAND`, or `perf record -g`");
    else if (graph->edges.count && query->answer->view->rows == ROWS_BRANCHES)
        note_set(notes, NOTE_ESTIMATED, "",
                 "Rows marked ~ are estimates. The cost of each caller's calls was measured, but "
                 "not that of longer paths, which is shared out in proportion.");
    if (query->scope.rule_count || query->scope.own)
        note_set(notes, NOTE_INEXACT_FILTER, "rules",
                 "Without stacks, focus, ignore and hide give estimates. They assume that a "
                 "function does the same work whoever calls it, and leave each arc's calls whole.");
    if (query->scope.inlines)
        note_set(notes, NOTE_INEXACT_FILTER, "inline",
                 "Inlined functions need stacks, which this metric lacks. The Source view and "
                 "--by line still show the cost of inlined code.");
}

static void note_range(const struct query *query)
{
    struct answer *answer = query->answer;
    const struct scope *scope = &query->scope;
    const struct metric *metric = &query->sides[CURRENT]->lens.selection.metric;
    if (metric->sum == LEVEL_AT_ONE_MOMENT) {
        note_set(&answer->notes, NOTE_INEXACT_FILTER, "time",
                 "%s is of one moment, so the time range does not apply. heap-bytes gives what was "
                 "held at its end.",
                 metric->name);
        return;
    }
    const uint64_t moved =
        (scope->from ? size_of_change(scope->from, answer->from) : 0) +
        (scope->to ? size_of_change(MINIMUM(scope->to, answer->duration), answer->to) : 0);
    if (!scope->window && answer->to > answer->from && moved > MILLISECOND &&
        moved > (answer->to - answer->from) / 100)
        note_set(&answer->notes, NOTE_INEXACT_FILTER, "time",
                 "The range was moved to %.3f-%.3f s. To save memory, this profile's samples are "
                 "kept in steps of %s.",
                 (double)answer->from / 1e9, (double)answer->to / 1e9,
                 figure_time(answer->time_step).text);
}

void note_scope(struct query *query, const struct metric_summary *recorded)
{
    const struct analysis *analysis = query->sides[CURRENT];
    if (rows_have_times(query->answer->view))
        return;
    note_idle(query);
    note_runtime_limits(query);
    note_few_samples(query, recorded, note_other_metric(query, recorded));
    if (recorded->total && !analysis->sum.value &&
        (query->scope.rule_count || scope_is_timed(&query->scope)))
        note_set(&query->answer->notes, NOTE_NO_MATCH, "",
                 "Nothing passes the filters. Check the patterns and the time range.");
    if (query->scope.by == BY_MODULE)
        note_missing_modules(query);
    if (!analysis->has_stacks)
        note_arc_limits(query);
    if (scope_is_timed(&query->scope) && query->answer->duration != UNKNOWN)
        note_range(query);
}
