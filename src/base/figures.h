/* figures.h - numbers as people read them. Each returns a small string by value, so
 * `printf("%s", figure_bytes(n).text)` needs no buffer. */
#ifndef PROFTUI_FIGURES_H
#define PROFTUI_FIGURES_H

#include <stdint.h>

/* Times are held in nanoseconds. */
/* A fractional amount, of nothing in particular, is kept in parts of FRACTIONAL_ONE. */
enum unit { UNIT_COUNT, UNIT_SECONDS, UNIT_BYTES, UNIT_FRACTIONAL };
enum { FRACTIONAL_ONE = 1000000 };

struct figure {
    char text[32];
};

struct figure figure_exact(uint64_t count);              /* 18,204,112 */
struct figure figure_count(uint64_t count);              /* 9,412 or 18.2M */
struct figure figure_time(uint64_t nanoseconds);         /* 12.40 s or 3.1 ms */
struct figure figure_precise_time(uint64_t nanoseconds); /* 3.12 ms or 712.4 us */
struct figure figure_coarse_time(uint64_t nanoseconds);  /* 0.03 s */
/* In the one unit that suits a column of times up to `largest`: 0.094 s beside 1.210 s. */
struct figure figure_time_among(uint64_t nanoseconds, uint64_t largest);
struct figure figure_bytes(uint64_t bytes);                /* 512 B or 1.5 MiB */
struct figure figure_share(uint64_t part, uint64_t whole); /* 41.2% */
struct figure figure_of(uint64_t value, enum unit unit);
/* As JSON names it. */
const char *unit_name(enum unit unit);
/* "s", unless the count is one. */
const char *plural(uint64_t count);

/* `amount` times `part` over `whole`; 0 if there is no whole. */
static inline uint64_t scale_share(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((double)amount * (double)part / (double)whole) : 0;
}

#endif
