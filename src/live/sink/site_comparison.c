#include "live/sink/site_comparison.h"

#include <math.h>

void site_comparison_add_block(struct site_comparison *sums, float hits,
                               struct reading_counts readings, struct reading_parts parts)
{
    const float samples = SAMPLES_IN_BLOCK, all = samples + readings.all,
                weight = samples * readings.all / all, common_share = (hits + readings.found) / all,
                surplus = hits / samples * (parts.running + parts.waiting_alike) -
                          readings.found / readings.all;
    sums->hits += hits * parts.running;
    sums->surplus_hits += surplus * samples;
    sums->weight += weight;
    sums->weighted_surplus += surplus * weight;
    /* The second term, after Bernstein, keeps a few rare events from being convincing. */
    sums->variance += weight * common_share * (1 - common_share) * all / (all - 1) +
                      fabsf(surplus * weight) * fmaxf(samples, readings.all) / all / 3;
}

void site_comparison_scale(struct site_comparison *sums, float factor)
{
    *sums = (struct site_comparison){sums->hits * factor, sums->surplus_hits * factor,
                                     sums->weight * factor, sums->weighted_surplus * factor,
                                     sums->variance * factor};
}

bool shows_surplus(const struct site_comparison *sums, int significance)
{
    const float surplus = sums->weighted_surplus;
    return surplus > LEAST_SURPLUS * sums->weight &&
           surplus * surplus > (float)(2 * significance) * sums->variance;
}

float confirmed_part(const struct site_comparison *sums)
{
    return 1 - sums->surplus_hits / sums->hits;
}
