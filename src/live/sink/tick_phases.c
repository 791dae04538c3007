#include "live/sink/tick_phases.h"

#include <complex.h>
#include <math.h>

enum { ANSWERS_REMEMBERED = 1024, ANSWERS_AVERAGED = 32 };

/* About the part of the time for which the answer differs. Less may be the tick itself and its
 * sample, during which the thread stands still. */
static const float LEAST_DEPENDENCE = 0.03F;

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

void phased_answers_add(struct phased_answers *answers, const struct phase_sums *moment, bool yes)
{
    if (answers->count >= ANSWERS_REMEMBERED) {
        phase_sums_halve(&answers->deviations);
        answers->squared_deviations /= 4;
        answers->count /= 2;
    }
    answers->mean = answers->count > 0 ? answers->mean : (float)yes;
    const float deviation = (float)yes - answers->mean;
    phase_sums_add(&answers->deviations, moment, deviation);
    answers->squared_deviations += deviation * deviation;
    answers->mean += deviation / fminf(++answers->count, ANSWERS_AVERAGED);
}

bool depends_on_phase(const struct phased_answers *answers)
{
    for (int i = 0; i < TICK_HARMONICS; i++)
        if (is_concentrated(answers->deviations.harmonics[i], LEAST_DEPENDENCE * answers->count,
                            answers->squared_deviations, CONVINCING))
            return true;
    return false;
}
