#include "query/metrics.h"

#include <string.h>

#include "base/system.h"
#include "model/wall.h"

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
static bool is_named(const char *metric, const char *name)
{
    return starts_with(metric, name) && (!metric[strlen(name)] || metric[strlen(name)] == ':');
}

/* Whether it asks where the time went, to which waiting may be the answer. */
static bool is_about_time(const struct metric *metric)
{
    return (metric->unit == UNIT_SECONDS && metric->measure != MEASURE_BLOCKING) ||
           measure_is_cpu(metric->measure);
}

static metric_id find_metric(const struct profile *profile, const struct metric_list *metrics,
                             const char *name)
{
    metric_id near = NO_ID;
    ARRAY_EACH (listed, metrics->list) {
        const char *known = profile->metrics.items[listed->id].name;
        if (strcmp(known, name) == 0)
            return listed->id;
        if (near == NO_ID && is_named(known, name))
            near = listed->id;
    }
    return near;
}

static bool has_types(const struct profile *profile, metric_id metric)
{
    if (profile->metrics.items[metric].measure == MEASURE_WALL ||
        profile->metrics.items[metric].measure == MEASURE_BLOCKING)
        return false;
    ARRAY_EACH (series, profile->samples.series)
        if (series->type != NO_ID && series->metric == profile->metrics.items[metric].source)
            return true;
    return false;
}

/* The first that has data. Calls come after any cost, which says more, and then wall,
 * which every live run has. */
static metric_id default_metric(const struct profile *profile, const struct metric_list *metrics,
                                bool needs_types)
{
    metric_id fallback = NO_ID;
    ARRAY_EACH (listed, metrics->list) {
        const struct metric *metric = &profile->metrics.items[listed->id];
        /* A clock that only knows its total says less than the waits do. */
        if (!has_data(listed->total) || (metric->measure == MEASURE_CPU_IN_WALL &&
                                         !listed->total.count && profile_has_waits(profile)))
            continue;
        if (needs_types ? has_types(profile, listed->id)
                        : metric->measure != MEASURE_CALLS && metric->measure != MEASURE_WALL &&
                              metric->measure != MEASURE_BLOCKING)
            return listed->id;
        if (metric->measure == MEASURE_BLOCKING)
            continue;
        if (fallback == NO_ID || profile->metrics.items[fallback].measure == MEASURE_WALL)
            fallback = listed->id;
    }
    return fallback;
}

struct metric_summary describe_metric(struct answer *answer, const struct metric *metric,
                                      struct weight total)
{
    return (struct metric_summary){.name = arena_string(&answer->strings, metric->name),
                                   .scope = arena_string(&answer->strings, metric->scope),
                                   .unit = metric->unit,
                                   .total = total.value,
                                   .samples =
                                       tally_is_samples(metric->tally) ? total.count : UNKNOWN,
                                   .is_estimate = metric_is_estimate(metric),
                                   .measure = metric->measure,
                                   .sum = metric->sum};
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
            (metric->measure == MEASURE_WALL) ==
                (base->metrics.items[listed->id].measure == MEASURE_WALL) &&
            base->metrics.items[listed->id].unit == UNIT_SECONDS)
            query->base_metric = listed->id;
    if (!metrics.list.count)
        answer_refuse(query->answer, "the base holds nothing to measure. %s",
                      profile_flaw(base) ? "It is cut short or damaged: copy or record it again."
                                         : "Open it alone to see why.");
    else if (query->base_metric == NO_ID)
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
        if (metric->measure != MEASURE_CALLS || !has_data(listed->total))
            continue;
        query->answer->has_calls = true;
        query->answer->counts_estimated = metric->is_approximate;
        const bool built_in = chosen->tally == TALLY_CALLS ||
                              (chosen->shape == SHAPE_ARCS && metric->shape == SHAPE_ARCS);
        query->calls_metric = built_in ? NO_ID : listed->id;
        return;
    }
}

/* Waiting dominates if the program mostly stood still, or if locks and disks cost it more than its
 * work did. A parent that waits for its child is only that child's time again. */
static struct time_balance weigh_waiting(const struct query *query, metric_id wall,
                                         const struct scope *scope)
{
    const struct profile *profile = query->catalog->profile;
    bool *mask = NULL, *is_counted = allocate_zeroed(profile->threads.count, sizeof *is_counted);
    if (scope->rule_count) {
        struct lens lens;
        lens_init(&lens, query->catalog, wall, scope);
        mask = lens_stack_mask(&lens);
        lens_free(&lens);
    }
    struct selection selection;
    selection_init(&selection, profile, profile, wall, scope);
    uint64_t times[THREAD_STATE_COUNT] = {0};
    size_t threads = 0;
    EACH_SELECTED_ROW (row, &selection) {
        const struct series *series = &profile->samples.series.items[row->series];
        const struct thread *thread = &profile->threads.items[series->thread];
        if (mask && !mask[row->stack])
            continue;
        times[series->state] += row->value;
        threads += is_counted[series->thread] || thread->tid == UNKNOWN_NUMBER ? 0 : 1;
        threads += is_counted[series->thread] ? 0 : thread->merged;
        is_counted[series->thread] = true;
    }
    free(mask);
    free(is_counted);
    const uint64_t start = MAXIMUM(selection.from, profile->samples.first_time);
    const uint64_t elapsed =
        MAXIMUM(MINIMUM(selection.to, profile->samples.last_time), start) - start;
    selection_free(&selection);

    struct time_balance balance = {.is_known = true,
                                   .running = times[THREAD_RUNNING],
                                   .ready = times[WAITING_CPU],
                                   .threads = threads / profile->run_count,
                                   .longest = WAITING_OTHER};
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++) {
        if (state == THREAD_RUNNING || state == WAITING_CPU)
            continue;
        balance.waiting += times[state];
        if (times[state] > times[balance.longest] && state != WAITING_CHILD)
            balance.longest = state;
    }
    const uint64_t active = balance.running + balance.ready;
    const uint64_t own_waiting =
        times[balance.longest] ? balance.waiting - times[WAITING_CHILD] : balance.waiting;
    balance.longest = times[balance.longest] ? balance.longest : WAITING_CHILD;
    balance.waiting_dominates =
        own_waiting > MAXIMUM(active, 50 * MILLISECOND * profile->run_count) &&
        (active < elapsed * profile->run_count / 2 ||
         times[WAITING_LOCK] + times[WAITING_DISK] > active);
    return balance;
}

/* Where waiting does not dominate, recorded stacks say more than a histogram of the same time. */
static metric_id best_metric(const struct query *query, const struct metric_list *metrics,
                             metric_id usual)
{
    const struct profile *profile = query->catalog->profile;
    const struct metric *first = &profile->metrics.items[usual];
    const metric_id wall = profile_find_wall(profile);
    if (!is_about_time(first))
        return usual;
    if (wall != NO_ID && query->request->may_open_on_wall &&
        weigh_waiting(query, wall, &(struct scope){0}).waiting_dominates)
        return wall;
    ARRAY_EACH (listed, metrics->list) {
        const struct metric *metric = &profile->metrics.items[listed->id];
        if (first->shape == SHAPE_ARCS && metric->shape == SHAPE_STACKS &&
            metric->unit == UNIT_SECONDS && metric->measure != MEASURE_WALL && listed->total.count)
            return listed->id;
    }
    return usual;
}

static void choose_ratio(struct answer *answer)
{
    static const struct {
        const char *numerator, *denominator, *heading;
        bool is_share;
    } known[] = {
        {"instructions", "cycles", "IPC", false},
        {"cache-misses", "cache-references", "Missed", true},
        {"branch-misses", "branches", "Missed", true},
        {"branch-misses", "branch-instructions", "Missed", true},
        {"D1mr", "Dr", "Missed", true},
        {"alloc-bytes", "alloc-count", "Bytes each", false},
    };
    for (size_t i = 0; i < COUNT_OF(known) && !answer->flat.ratio.heading; i++) {
        size_t above = SIZE_MAX, below = SIZE_MAX;
        for (size_t column = 0; column <= answer->flat.columns.count; column++) {
            const char *name =
                column ? answer->flat.columns.items[column - 1].name : answer->metric.name;
            above = is_named(name, known[i].numerator) ? column : above;
            below = is_named(name, known[i].denominator) ? column : below;
        }
        if (above != SIZE_MAX && below != SIZE_MAX)
            answer->flat.ratio =
                (struct metric_ratio){known[i].heading, above, below, known[i].is_share};
    }
}

static void add_column(struct query *query, metric_id id)
{
    struct answer *answer = query->answer;
    query->column_metrics[answer->flat.columns.count] = id;
    ARRAY_PUSH(
        answer->flat.columns,
        describe_metric(answer, &query->catalog->profile->metrics.items[id], (struct weight){0}));
}

static void choose_columns(struct query *query, const struct metric_list *metrics)
{
    const struct profile *profile = query->catalog->profile;
    const struct flat_options *options = &query->request->flat;
    struct answer *answer = query->answer;
    char *names = copy_string(options->columns ? options->columns : ""), *rest;
    for (const char *name = strtok_r(names, ", ", &rest); name && !answer->refusal;
         name = strtok_r(NULL, ", ", &rest)) {
        const metric_id id = find_metric(profile, metrics, name);
        if (id == NO_ID)
            refuse_metric(answer, "this profile", profile, metrics, name);
        else if (answer->flat.columns.count == MOST_METRIC_COLUMNS)
            answer_refuse(answer, "--columns takes at most %d metrics.", MOST_METRIC_COLUMNS);
        else
            add_column(query, id);
    }
    free(names);
    /* Calls have their own column, and waits would be rows of their own. */
    ARRAY_EACH (listed, metrics->list) {
        const struct metric *metric = &profile->metrics.items[listed->id];
        if (!options->columns &&
            answer->flat.columns.count < MINIMUM(options->spare_columns, MOST_METRIC_COLUMNS) &&
            listed->id != query->metric && listed->total.value &&
            metric->measure != MEASURE_CALLS && metric->measure != MEASURE_WALL &&
            metric->measure != MEASURE_INCIDENTAL && metric->measure != MEASURE_BLOCKING)
            add_column(query, listed->id);
    }
    if (options->with_ratios || options->columns)
        choose_ratio(answer);
    answer->flat.shows_traced_length = profile->samples.traced.count;
    answer->flat.shows_cost_per_call =
        (options->with_ratios || answer->sort == SORT_PER_CALL) && answer->has_calls &&
        profile->metrics.items[query->metric].measure != MEASURE_CALLS;
}

void choose_metrics(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct scope *scope = &query->scope;
    struct answer *answer = query->answer;
    struct metric_list metrics = {0};
    list_metrics(profile, &metrics);
    answer->has_only_shots = answer->shot_count;
    ARRAY_EACH (listed, metrics.list) {
        const struct metric *metric = &profile->metrics.items[listed->id];
        ARRAY_PUSH(answer->metrics, describe_metric(answer, metric, listed->total));
        answer->has_only_shots &= metric->measure == MEASURE_INCIDENTAL;
    }

    /* It has no total until it is worked out, so only the viewer lists it, to be chosen. */
    if (query->request->key_of && profile->threads.count > 1 &&
        profile_cpu_metric(profile) != NO_ID)
        ARRAY_PUSH(
            answer->metrics,
            (struct metric_summary){.name = LATENCY_METRIC, .total = UNKNOWN, .samples = UNKNOWN});

    query->base_metric = query->calls_metric = NO_ID;
    query->metric = default_metric(profile, &metrics, scope->by == BY_TYPE || scope->type);
    if (query->metric != NO_ID && !scope->metric &&
        profile->metrics.items[query->metric].measure == MEASURE_WALL &&
        !profile_has_waits(profile))
        query->metric = NO_ID;
    const metric_id asked =
        profile->asked_metric ? find_metric(profile, &metrics, profile->asked_metric) : NO_ID;
    const bool wants_wall =
        (scope->by == BY_OBJECT || (scope->type && profile->type_of_object.count)) &&
        !scope->metric && profile_find_wall(profile) != NO_ID;
    if (!scope->metric && profile->asked_metric &&
        strcmp(profile->asked_metric, LATENCY_METRIC) == 0 && !groups_types(scope->by))
        query->scope.metric = LATENCY_METRIC;
    if (query->metric != NO_ID && asks_for_latency(scope)) {
        if ((query->metric = profile_cpu_metric(profile)) == NO_ID)
            answer_refuse(answer, "latency needs samples of CPU time with their times. `proftui -- "
                                  "COMMAND` and `perf record -g` give those.");
    } else if (query->metric != NO_ID && scope->metric &&
               strcmp(scope->metric, BLOCKING_METRIC) == 0 && profile_find_wall(profile) != NO_ID &&
               find_metric(profile, &metrics, scope->metric) == NO_ID) {
        query->metric = NO_ID;
        answer_refuse(answer, "no thread was seen to wait for a lock, so nothing was blocking. The "
                              "metric wall shows the other waits.");
    } else if (wants_wall) {
        query->metric = profile_find_wall(profile);
    } else if (query->metric != NO_ID && scope->metric) {
        if ((query->metric = find_metric(profile, &metrics, scope->metric)) == NO_ID)
            refuse_metric(answer, "this profile", profile, &metrics, scope->metric);
    } else if (asked != NO_ID && scope->by != BY_TYPE && !scope->type) {
        query->metric = asked;
    } else if (query->metric != NO_ID) {
        query->metric = best_metric(query, &metrics, query->metric);
    }
    if (query->metric != NO_ID) {
        const metric_id wall = profile_find_wall(profile);
        answer->metric = describe_metric(answer, &profile->metrics.items[query->metric],
                                         profile_metric_total(profile, query->metric));
        answer->has_types = has_types(profile, query->metric);
        if (wall != NO_ID && is_about_time(&profile->metrics.items[query->metric]))
            answer->balance = weigh_waiting(query, wall, scope);
        choose_calls_metric(query, &metrics);
        if (query->base)
            choose_base_metric(query);
        if (answer->view->rows == ROWS_LABELS && !query->request->compare &&
            !groups_types(scope->by))
            choose_columns(query, &metrics);
    }
    ARRAY_FREE(metrics.list);
}
