#include "query/mean_run.h"

#include "query/noise.h"

/* A heap shot is of one moment in one run, so there is nothing to divide. */
static uint32_t runs_of(const struct profile *profile, bool is_by_shot)
{
    return is_by_shot ? 1 : profile->run_count;
}

static void weigh_side(struct query *query, int side)
{
    const struct analysis *whole = query->sides[side];
    struct answer *answer = query->answer;
    struct run_costs *runs = &answer->runs[side];
    runs->totals = arena_take(&answer->strings, runs->count * sizeof *runs->totals);
    if (query->subject != NO_ID)
        runs->subjects = arena_take(&answer->strings, runs->count * sizeof *runs->subjects);
    struct analyses scratch = {.catalog = whole->lens.catalog};
    struct scope scope = whole->scope;
    for (scope.run = 1; scope.run <= runs->count; scope.run++) {
        const struct analysis *one =
            runs->count > 1 ? analyse(&scratch, whole->lens.metric_id, &scope) : whole;
        const struct cost cost = analysis_cost(one, query->subject);
        runs->totals[scope.run - 1] = one->sum.value;
        if (runs->subjects)
            runs->subjects[scope.run - 1] =
                known_or_zero(cost.total != UNKNOWN ? cost.total : cost.self);
        analyses_trim(&scratch, 0);
    }
    ARRAY_FREE(scratch.list);
}

void weigh_runs(struct query *query)
{
    struct answer *answer = query->answer;
    for (int side = 0; side < SIDES && query->sides[side]; side++) {
        const struct selection *selection = &query->sides[side]->lens.selection;
        answer->runs[side].count =
            runs_of(selection->profile, selection->metric.sum == LEVEL_BY_SHOT);
    }
    /* It takes an analysis for each run, which the viewer spends only on a comparison. */
    if (!query->request->lists_runs && !query->base)
        return;
    for (int side = 0; side < SIDES && query->sides[side]; side++)
        weigh_side(query, side);
    if (query->base)
        answer->run_noise =
            noise_between(answer->runs[BASE].totals, answer->runs[BASE].count,
                          answer->runs[CURRENT].totals, answer->runs[CURRENT].count);
}

static void divide(uint64_t *figure, uint32_t runs)
{
    if (*figure != UNKNOWN)
        *figure = *figure / runs + (*figure % runs * 2 >= runs);
}

static void divide_cost(struct cost *cost, uint32_t runs)
{
    divide(&cost->self, runs);
    divide(&cost->total, runs);
    divide(&cost->self_samples, runs);
    divide(&cost->total_samples, runs);
    divide(&cost->count, runs);
}

static void divide_metric(struct metric_summary *metric, const struct profile *profile)
{
    divide(&metric->total, runs_of(profile, metric->sum == LEVEL_BY_SHOT));
    divide(&metric->samples, runs_of(profile, metric->sum == LEVEL_BY_SHOT));
}

static void divide_row(const struct query *query, struct row *row)
{
    const struct answer *answer = query->answer;
    const struct profile *profile = query->catalog->profile;
    for (int side = 0; side < SIDES; side++)
        divide_cost(&row->costs[side], answer->runs[side].count);
    if (row == &answer->subject)
        return;
    for (size_t i = 0; i < answer->flat.columns.count && row->columns; i++)
        divide_cost(&row->columns[i],
                    runs_of(profile, answer->flat.columns.items[i].sum == LEVEL_BY_SHOT));
    if (answer->view->rows != ROWS_THREADS)
        return;
    struct thread_row *thread = row->thread;
    thread->members = (thread->members + profile->run_count - 1) / profile->run_count;
    divide(&thread->overall, answer->runs[CURRENT].count);
    divide(&thread->running, profile->run_count);
    divide(&thread->waiting, profile->run_count);
    uint64_t *const sums[] = {&thread->ready, &thread->io.reads, &thread->io.writes,
                              &thread->io.read_bytes, &thread->io.written_bytes};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        divide(sums[i], profile->run_count);
    divide(&thread->mpi, profile->run_count);
}

void take_means(const struct query *query)
{
    struct answer *answer = query->answer;
    const struct profile *profile = query->catalog->profile;
    const uint32_t runs = answer->runs[CURRENT].count;
    if (profile->run_count == 1 && answer->runs[BASE].count == 1)
        return;
    ARRAY_EACH (metric, answer->metrics)
        divide_metric(metric, profile);
    ARRAY_EACH (metric, answer->flat.columns)
        divide_metric(metric, profile);
    divide_metric(&answer->metric, profile);
    if (answer->view->needs_shots)
        return;
    uint64_t *const figures[] = {&answer->whole,
                                 &answer->match_cost,
                                 &answer->threads.spread.least,
                                 &answer->threads.spread.mean,
                                 &answer->threads.spread.most,
                                 &answer->balance.running,
                                 &answer->balance.ready,
                                 &answer->balance.waiting};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        divide(figures[i], runs);
    for (uint32_t column = 0; column < answer->timeline.columns; column++)
        divide(&answer->timeline.costs[column], runs);
    divide(&answer->base_total, answer->runs[BASE].count);
    divide_row(query, &answer->subject);
    ARRAY_EACH (row, answer->rows)
        divide_row(query, row);
}
