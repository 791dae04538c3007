/* tick_phases.h - whether something favours one phase of the kernel's tick, by Rayleigh's test. */
#ifndef PROFTUI_SINK_TICK_PHASES_H
#define PROFTUI_SINK_TICK_PHASES_H

#include <stdbool.h>
#include <stdint.h>

/* Work that repeats N times in a whole number of ticks shows in the Nth harmonic. */
enum { TICK_HARMONICS = 10 };

/* Minus the natural logarithm of the chance of a false alarm. */
enum significance { SUSPICIOUS = 2, SUGGESTIVE = 4, SUFFICIENT = 7, CONVINCING = 12 };

/* Moments, each as a vector at its phase of the tick. */
struct phase_sums {
    float _Complex harmonics[TICK_HARMONICS];
    float weight;
};

/* The vector at that part of a whole turn. */
float _Complex phase_vector(float part);
/* One moment, of weight 1. `tick` is the time between ticks. */
struct phase_sums phase_of(uint64_t time, uint64_t tick);
void phase_sums_add(struct phase_sums *sums, const struct phase_sums *moment, float weight);
void phase_sums_halve(struct phase_sums *sums);
/* For a sum of vectors, and of their squared lengths. It must also be longer than `least`. */
bool is_concentrated(float _Complex sum, float least, float sum_of_squares,
                     enum significance significance);

enum { MOST_PENDING_MOMENTS = 16 };

/* Recent answers to a question that is asked at random moments. All zeros is a new one. */
struct phased_answers {
    uint16_t pending, pending_yes; /* a bit for each moment that may yet be left out */
    struct phase_sums deviations;  /* from the mean before each, so uneven moments do no harm */
    float squared_deviations, mean, count;
};

void phased_answers_add(struct phased_answers *answers, uint32_t moment, bool yes);
/* Counts those that are pending at the first `count` moments, and drops the others. */
void phased_answers_settle(struct phased_answers *answers, const struct phase_sums *moments,
                           uint32_t count);
/* The answers so far count half as much from now on. */
void phased_answers_halve(struct phased_answers *answers);
/* About the part of the time for which the answer differs; or 0 if that may be chance. */
float dependence_on_phase(const struct phased_answers *answers);

#endif
