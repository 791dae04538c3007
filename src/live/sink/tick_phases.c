#include "live/sink/tick_phases.h"

#include <complex.h>
#include <math.h>

enum { ANSWERS_AVERAGED = 32 };

float complex phase_vector(float part)
{
    return cexpf(2 * (float)M_PI * I * part);
}

struct phase_sums phase_of(uint64_t time, uint64_t tick)
{
    struct phase_sums moment = {{phase_vector((float)(time % tick) / (float)tick)}, 1};
    for (int i = 1; i < TICK_HARMONICS; i++)
        moment.harmonics[i] = moment.harmonics[i - 1] * moment.harmonics[0];
    return moment;
}

void phase_sums_add(struct phase_sums *sums, const struct phase_sums *moment, float weight)
{
    for (int i = 0; i < TICK_HARMONICS; i++)
        sums->harmonics[i] += moment->harmonics[i] * weight;
    sums->weight += weight;
}

void phase_sums_halve(struct phase_sums *sums)
{
    for (int i = 0; i < TICK_HARMONICS; i++)
        sums->harmonics[i] /= 2;
    sums->weight /= 2;
}

bool is_concentrated(float complex sum, float least, float sum_of_squares,
                     enum significance significance)
{
    const float squared = crealf(sum) * crealf(sum) + cimagf(sum) * cimagf(sum);
    return squared > least * least && squared > (float)significance * sum_of_squares;
}

void phased_answers_add(struct phased_answers *answers, uint32_t moment, bool yes)
{
    if (moment >= MOST_PENDING_MOMENTS)
        return;
    answers->pending |= (uint16_t)(1U << moment);
    answers->pending_yes |= (uint16_t)((unsigned)yes << moment);
}

static void count_answer(struct phased_answers *answers, const struct phase_sums *moment, bool yes)
{
    answers->mean = answers->count > 0 ? answers->mean : (float)yes;
    const float deviation = (float)yes - answers->mean;
    phase_sums_add(&answers->deviations, moment, deviation);
    answers->squared_deviations += deviation * deviation;
    answers->mean += deviation / fminf(++answers->count, ANSWERS_AVERAGED);
}

void phased_answers_settle(struct phased_answers *answers, const struct phase_sums *moments,
                           uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (answers->pending >> i & 1)
            count_answer(answers, &moments[i], answers->pending_yes >> i & 1);
    answers->pending = answers->pending_yes = 0;
}

void phased_answers_halve(struct phased_answers *answers)
{
    phase_sums_halve(&answers->deviations);
    answers->squared_deviations /= 4;
    answers->count /= 2;
}

float dependence_on_phase(const struct phased_answers *answers)
{
    float strongest = 0;
    for (int i = 0; i < TICK_HARMONICS; i++) {
        const float complex sum = answers->deviations.harmonics[i];
        if (is_concentrated(sum, 0, answers->squared_deviations, CONVINCING))
            strongest = fmaxf(strongest, cabsf(sum) / answers->count);
    }
    return strongest;
}
