/* phrases.h - wording that the text report and the viewer share. Names in it are still untrusted.
 */
#ifndef PROFTUI_PHRASES_H
#define PROFTUI_PHRASES_H

#include "base/text.h"
#include "query/answer.h"

/* With a ~ before an estimate. */
struct figure marked(struct figure figure, bool estimated);
/* Each of these is empty for an unknown figure. */
struct figure phrase_amount(uint64_t value, enum unit unit, bool estimated);
/* Of a call or a stall. An exact one has more digits. */
/* "<3 us" if it is below the resolution, which may be 0. */
struct figure phrase_length(uint64_t length, uint64_t resolution, bool estimated);
/* The same in the unit of the answer's metric, and no finer than that was sampled. */
struct figure phrase_cost(const struct answer *answer, uint64_t value, bool estimated);
struct figure phrase_share(uint64_t value, uint64_t whole, bool estimated);
/* "0.20-1.50 s" and "13-100%" */
struct figure phrase_cost_range(const struct answer *answer, struct total_bounds bounds);
struct figure phrase_share_range(struct total_bounds bounds, uint64_t whole);
/* A row's total as a share: its figure, or its range if it is shown as one. */
struct figure phrase_total_share(const struct row *row, uint64_t whole);
/* A sentence that says why a total is shown as a range. */
const char *phrase_range_cause(enum range_cause cause);
/* "+1.20 s" */
struct figure phrase_change(uint64_t before, uint64_t after, enum unit unit, bool estimated);
struct figure phrase_cost_change(const struct answer *answer, uint64_t before, uint64_t after,
                                 bool estimated);
/* "-35.0%", "new" or "gone" */
struct figure phrase_ratio(uint64_t before, uint64_t after);

/* "12.40 s sampled in raytrace, 1,240 samples" */
void phrase_metric(struct text *text, const struct metric_summary *metric);
/* "running 0.18 s, waiting 2.58 s" */
/* " in 4 threads" after a total of wall, which can be longer than the run; otherwise nothing. */
void phrase_threads_in_total(struct text *text, const struct answer *answer);
/* "1,204 calls: median 0.2 ms, p99 3.1 ms, max 48.0 ms" */
void phrase_durations(struct text *text, const struct durations *durations);
/* For Slowest, when it has no rows. */
const char *phrase_no_moments(const struct answer *answer);
void phrase_balance(struct text *text, const struct time_balance *balance, const char *between);
/* "time 12.40 s -> 9.10 s: -3.30 s (-26.6%)" */
void phrase_total_change(struct text *text, const struct answer *answer, const char *arrow);
/* "min 1.0 s, mean 1.2 s, max 2.0 s, imbalance 67%" */
void phrase_spread(struct text *text, const struct answer *answer);
/* "shot 2 of 3 at 1.20 s: 1,000 objects, 31.3 KiB", and the growth since a base shot */
void phrase_shot(struct text *text, const struct answer *answer);
/* The heading of the names' column. */
const char *phrase_row_kind(const struct answer *answer);

/* Whether the rows are of more than one module. */
bool rows_span_modules(const struct answer *answer);

#endif
