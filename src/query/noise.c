#include "query/noise.h"

#include <math.h>

#include "base/array.h"

double mean_of(const uint64_t *costs, uint32_t count)
{
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += (double)costs[i];
    return sum / count;
}

/* Relative to the mean, since a program that takes longer also varies more. */
static double squared_deviations(const uint64_t *costs, uint32_t count)
{
    const double mean = mean_of(costs, count);
    double sum = 0;
    for (uint32_t i = 0; mean > 0 && i < count; i++)
        sum += pow((double)costs[i] / mean - 1, 2);
    return sum;
}

/* The 99th percentile of Student's t. Past the table, the fit is good to 0.5%. */
static double t_limit(uint32_t freedom)
{
    static const double few[] = {31.82, 6.965, 4.541, 3.747, 3.365};
    return freedom <= COUNT_OF(few) ? few[freedom - 1] : 2.326 + 3.73 / (freedom - 1.48);
}

/* Pooled, so that a side with one run borrows the other's spread. */
double noise_between(const uint64_t *before, uint32_t before_count, const uint64_t *after,
                     uint32_t after_count)
{
    const uint32_t freedom = before_count + after_count - 2;
    if (!freedom)
        return -1;
    const double variance =
        (squared_deviations(before, before_count) + squared_deviations(after, after_count)) /
        freedom;
    return t_limit(freedom) * sqrt(variance * (1.0 / before_count + 1.0 / after_count));
}
