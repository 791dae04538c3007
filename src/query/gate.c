#include "query/gate.h"

#include <math.h>

#include "query/noise.h"

/* A live run's own flaws are of one source, and its notes say which metrics they touch. */
static bool has_flawed_file(const struct profile *profile)
{
    ARRAY_EACH (origin, profile->origins)
        if (*origin->name && (origin->truncation || origin->damage))
            return true;
    return false;
}

static bool has_count_too_low(const struct profile *profile)
{
    ARRAY_EACH (traced, profile->samples.traced)
        if (traced->certainty == COUNT_AT_LEAST)
            return true;
    return false;
}

/* Whatever cuts a side short would pass for a change in its cost. NULL if nothing does. */
static const char *find_obstacle(const struct query *query, double after)
{
    const struct profile *current = query->catalog->profile, *base = query->base;
    if (command_failed(&current->command))
        return "The command failed. See its output for why.";
    if (command_failed(&base->command))
        return "The base is of a run that failed. Record it again.";
    if (current->command.was_stopped != base->command.was_stopped)
        return "Only one side was stopped before its command ended. Let both end, or give both the "
               "same --duration.";
    if (has_flawed_file(current) || has_flawed_file(base))
        return "A file is cut short or damaged. Copy or record it again.";
    if (row_bounds(&query->answer->subject, CURRENT).shown_as_range ||
        row_bounds(&query->answer->subject, BASE).shown_as_range)
        return "The arcs give only a range for the function's total. Record both runs with stacks: "
               "`proftui -o run.proftui -- COMMAND`.";
    if (query->answer->metric.measure == MEASURE_CALLS &&
        (has_count_too_low(current) || has_count_too_low(base)))
        return "The function is called too often to be counted. Trace one of its callers, or build "
               "with -pg.";
    if (after > 0 || can_show_growth(&query->answer->metric))
        return NULL;
    if (query->subject != NO_ID)
        return "The function has no cost now. If it was renamed or inlined, name another with -f.";
    return query->scope.rule_count || scope_is_timed(&query->scope)
               ? "Nothing passes the filters now. Check the patterns and the time range."
               : NULL;
}

/* In a fixed time, a program that is always busy just gets less done. */
static bool was_stopped_while_busy(const struct profile *profile)
{
    const struct command_run *run = &profile->command;
    uint64_t busy = run->user + run->system;
    for (series_id id = 0; id < profile->samples.series.count; id++)
        if (profile->samples.series.items[id].state == WAITING_CPU)
            busy += profile->samples.series_totals.items[id].value / profile->run_count;
    return run->was_stopped && busy > run->wall / 4 * 3;
}

static const uint64_t *judged_costs(const struct run_costs *runs)
{
    return runs->subjects ? runs->subjects : runs->totals;
}

void judge(struct query *query)
{
    struct answer *answer = query->answer;
    const struct run_costs *old = &answer->runs[BASE], *new = &answer->runs[CURRENT];
    const double before = mean_of(judged_costs(old), old->count),
                 after = mean_of(judged_costs(new), new->count);
    const double spread =
        noise_between(judged_costs(old), old->count, judged_costs(new), new->count);
    /* Runs that agree to the sample are still no finer than one. */
    const double noise = spread >= 0
                             ? MAXIMUM(spread * (before > 0 ? before : after), answer->period)
                             : noise_of_change(answer, rounded(before), rounded(after));
    const double growth = after - before, limit = query->request->gate.limit;
    struct gate *gate = &answer->gate;
    *gate = (struct gate){.limit = limit,
                          .after = rounded(after),
                          .change = growth == 0 ? 0 : 100 * growth / before,
                          .noise = noise == 0 ? 0 : 100 * noise / before,
                          .is_beyond_noise = fabs(growth) > noise,
                          .lacks_spread =
                              spread < 0 && (answer->period > 0 || answer->unit == UNIT_SECONDS),
                          .obstacle = find_obstacle(query, after)};
    const bool has_failed = gate->change > limit && gate->is_beyond_noise;
    if (!gate->obstacle && !has_failed && was_stopped_while_busy(query->catalog->profile))
        gate->obstacle = "The command was stopped while it was busy, so slower code would only "
                         "have got less done. Give it a fixed amount of work, and no --duration.";
    if (gate->obstacle)
        gate->verdict = VERDICT_ERROR;
    else if (has_failed)
        gate->verdict = VERDICT_FAIL;
    else if (gate->noise > limit && gate->change + gate->noise > limit)
        gate->verdict = VERDICT_NOISY;
    else
        gate->verdict = VERDICT_PASS;
}
