#include "query/answer.h"

#include <math.h>

#include "base/text.h"

void answer_free(struct answer *answer)
{
    if (!answer)
        return;
    ARRAY_FREE(answer->metrics);
    ARRAY_FREE(answer->rows);
    notes_free(&answer->notes);
    facts_free(&answer->facts);
    ARRAY_FREE(answer->flat.columns);
    ARRAY_FREE(answer->chart.lanes);
    arena_free(&answer->strings);
    for (size_t i = 0; i < COUNT_OF(answer->shared_names); i++)
        arena_free(&answer->shared_names[i]);
    free(answer);
}

void answer_refuse(struct answer *answer, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    answer->refusal = arena_string(&answer->strings, text_string(&text));
    text_free(&text);
}

uint64_t known_or_zero(uint64_t figure)
{
    return figure == UNKNOWN ? 0 : figure;
}

uint64_t size_of_change(uint64_t before, uint64_t after)
{
    before = known_or_zero(before);
    after = known_or_zero(after);
    return after > before ? after - before : before - after;
}

uint64_t weight_of_change(const struct answer *answer, uint64_t before, uint64_t after)
{
    return size_of_change(known_or_zero(before) * answer->runs[CURRENT].count,
                          known_or_zero(after) * answer->runs[BASE].count);
}

static uint64_t self_in_column(const struct row *row, size_t column)
{
    return column ? row->columns[column - 1].self : row->cost.self;
}

struct total_bounds row_bounds(const struct row *row, int side)
{
    return row->bounds ? row->bounds[side] : UNKNOWN_BOUNDS;
}

double row_ratio(const struct answer *answer, const struct row *row)
{
    if (!answer->flat.ratio.heading)
        return -1;
    const uint64_t above = self_in_column(row, answer->flat.ratio.numerator),
                   below = self_in_column(row, answer->flat.ratio.denominator);
    return above == UNKNOWN || !known_or_zero(below) ? -1 : (double)above / (double)below;
}

uint64_t cost_per_call(uint64_t cost, uint64_t calls)
{
    return cost == UNKNOWN || !known_or_zero(calls) ? UNKNOWN : (cost + calls / 2) / calls;
}

double spread_imbalance(struct spread spread)
{
    return (double)spread.most / (double)spread.mean - 1;
}

/* Sample counts are about Poisson, so the difference of two has a variance of their sum. Noise is
 * anything within three standard deviations, since with two, some of a screen of rows would pass.
 * The spread of the runs says more: all there is to say of the total, and the least for a row. */
double noise_of_change(const struct answer *answer, uint64_t before, uint64_t after)
{
    const double of_runs = answer->run_noise * (double)known_or_zero(before);
    if (answer->run_noise >= 0 && before == answer->base_total && after == answer->metric.total)
        return MAXIMUM(of_runs, answer->period);
    const double sum = (double)known_or_zero(before) / answer->runs[BASE].count +
                       (double)known_or_zero(after) / answer->runs[CURRENT].count;
    return MAXIMUM(of_runs, 3 * sqrt(sum * answer->period));
}

bool change_is_noise(const struct answer *answer, uint64_t before, uint64_t after)
{
    return (double)size_of_change(before, after) <= noise_of_change(answer, before, after);
}

uint64_t resolved_length(uint64_t length, uint64_t resolution)
{
    return length < resolution ? UNKNOWN : length;
}

size_t duration_class(uint64_t duration)
{
    if (duration < 2)
        return 0;
    const size_t bit = 63 - (size_t)__builtin_clzll(duration);
    return 2 * bit + (duration >> (bit - 1) & 1);
}

uint64_t duration_class_start(size_t class)
{
    const uint64_t power = UINT64_C(1) << MINIMUM(class / 2, 63);
    return power + class % 2 * power / 2;
}
