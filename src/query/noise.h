/* noise.h - how far the means of two sets of runs can differ by chance. */
#ifndef PROFTUI_NOISE_H
#define PROFTUI_NOISE_H

#include <stdint.h>

double mean_of(const uint64_t *costs, uint32_t count);
/* The growth of the mean, as a part of it, that an unchanged program shows once in a hundred tries.
 * Negative if each side has only one run, and so no spread. */
double noise_between(const uint64_t *before, uint32_t before_count, const uint64_t *after,
                     uint32_t after_count);

#endif
