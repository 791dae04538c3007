/* site_comparison.h - whether the timer's samples have a site more often than the readings between
 * them do (call_site_shares.h), by the test of Cochran, Mantel and Haenszel. */
#ifndef PROFTUI_SINK_SITE_COMPARISON_H
#define PROFTUI_SINK_SITE_COMPARISON_H

#include <stdbool.h>

/* A smaller block would favour the samples that end a long gap. */
enum { SAMPLES_IN_BLOCK = 6 };

/* Of the thread's time. Less may come from the moments at which the observer gets a processor. */
#define LEAST_SURPLUS 0.05F

struct reading_counts {
    float all, found;
};

/* Sums over blocks. A hit is a sample that has the site. All zeros is a new one. */
struct site_comparison {
    float hits, surplus_hits;
    /* For the test, in which a block with more readings weighs more. */
    float weight, weighted_surplus, variance;
};

/* Parts of the readings. Those in a wait for a processor have no samples to match them. */
struct reading_parts {
    float running;
    float waiting_alike; /* in waits, but with the site as often as the samples do */
};

void site_comparison_add_block(struct site_comparison *sums, float hits,
                               struct reading_counts readings, struct reading_parts parts);
void site_comparison_scale(struct site_comparison *sums, float factor);
/* `significance` is as in tick_phases.h, or 0. */
bool shows_surplus(const struct site_comparison *sums, int significance);
/* The part of the hits that the readings bear out. */
float confirmed_part(const struct site_comparison *sums);

#endif
