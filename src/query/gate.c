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
    if (after > 0 || can_show_growth(&query->answer->metric))
        return NULL;
    if (query->subject != NO_ID)
        return "The function has no cost now. If it was renamed or inlined, name another with -f.";
    return query->scope.rule_count || scope_is_timed(&query->scope)
               ? "Nothing passes the filters now. Check the patterns and the time range."
               : NULL;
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
    if (gate->obstacle)
        gate->verdict = VERDICT_ERROR;
    else if (gate->change > limit && gate->is_beyond_noise)
        gate->verdict = VERDICT_FAIL;
    else if (gate->noise > limit && gate->change + gate->noise > limit)
        gate->verdict = VERDICT_NOISY;
    else
        gate->verdict = VERDICT_PASS;
}
