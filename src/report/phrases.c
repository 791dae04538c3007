#include "report/phrases.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A prefix of 0 is none. */
static struct figure prefixed(char prefix, struct figure figure)
{
    if (!prefix)
        return figure;
    struct figure longer = {{prefix}};
    memcpy(longer.text + 1, figure.text, sizeof figure.text - 2);
    return longer;
}

struct figure marked(struct figure figure, bool estimated)
{
    return prefixed(estimated && *figure.text ? '~' : 0, figure);
}

struct figure phrase_amount(uint64_t value, enum unit unit, bool estimated)
{
    if (value == UNKNOWN)
        return (struct figure){""};
    return marked(figure_of(value, unit), estimated);
}

struct figure phrase_length(uint64_t length, uint64_t resolution, bool estimated)
{
    if (length < resolution) {
        struct figure bound;
        snprintf(bound.text, sizeof bound.text, "<%" PRIu64 " us", (resolution + 999) / 1000);
        return bound;
    }
    return length == UNKNOWN || estimated ? phrase_amount(length, UNIT_SECONDS, estimated)
                                          : figure_precise_time(length);
}

struct figure phrase_cost(const struct answer *answer, uint64_t value, bool estimated)
{
    const double coarse_period = 5e6;
    if (value == UNKNOWN || answer->unit != UNIT_SECONDS)
        return phrase_amount(value, answer->unit, estimated);
    const uint64_t largest = MAXIMUM(answer->whole, known_or_zero(answer->base_total));
    return marked(answer->period >= coarse_period ? figure_coarse_time(value)
                                                  : figure_time_among(value, largest),
                  estimated);
}

struct figure phrase_share(uint64_t value, uint64_t whole, bool estimated)
{
    if (value == UNKNOWN || !whole)
        return (struct figure){""};
    const struct figure share = figure_share(value, whole);
    return marked(share, estimated && *share.text != '<');
}

struct figure phrase_cost_range(const struct answer *answer, struct total_bounds bounds)
{
    const struct figure high = phrase_cost(answer, bounds.high, false);
    if (bounds.low == bounds.high)
        return high;
    struct figure low = bounds.low ? phrase_cost(answer, bounds.low, false) : (struct figure){"0"};
    char *unit = strchr(low.text, ' ');
    if (unit && ends_with(high.text, unit))
        *unit = '\0';
    struct figure range;
    snprintf(range.text, sizeof range.text, "%.15s-%.15s", low.text, high.text);
    return range;
}

/* Rounded outwards, so that it stays true. */
struct figure phrase_share_range(struct total_bounds bounds, uint64_t whole)
{
    struct figure range = {""};
    if (whole)
        snprintf(range.text, sizeof range.text, "%.0f-%.0f%%",
                 floor(100 * (double)MINIMUM(bounds.low, whole) / (double)whole),
                 ceil(100 * (double)MINIMUM(bounds.high, whole) / (double)whole));
    return range;
}

struct figure phrase_total_share(const struct row *row, uint64_t whole)
{
    const struct total_bounds bounds = row_bounds(row, CURRENT);
    return bounds.shown_as_range ? phrase_share_range(bounds, whole)
                                 : phrase_share(row->cost.total, whole, row->cost.estimated);
}

const char *phrase_range_cause(enum range_cause cause)
{
    static const char *const causes[] = {
        [NO_RANGE] = "",
        [RANGE_OF_FEW_CALLS] = "A few calls cannot show how a callee's cost divides among callers.",
        [RANGE_OF_CYCLE] = "Call counts cannot divide the cost of functions that call each other.",
        [RANGE_OF_UNCOUNTED_CALLS] = "Some costly functions have no recorded caller."};
    return causes[cause];
}

/* `size` is the change's own size, spelt out. */
static struct figure signed_change(uint64_t before, uint64_t after, struct figure size,
                                   bool estimated)
{
    if (before == UNKNOWN || after == UNKNOWN)
        return (struct figure){""};
    const char sign = (char)(after > before ? '+' : after < before ? '-' : 0);
    return marked(prefixed(sign, size), estimated);
}

struct figure phrase_change(uint64_t before, uint64_t after, enum unit unit, bool estimated)
{
    return signed_change(before, after, figure_of(size_of_change(before, after), unit), estimated);
}

struct figure phrase_cost_change(const struct answer *answer, uint64_t before, uint64_t after,
                                 bool estimated)
{
    return signed_change(before, after, phrase_cost(answer, size_of_change(before, after), false),
                         estimated);
}

struct figure phrase_ratio(uint64_t before, uint64_t after)
{
    if (before == UNKNOWN || after == UNKNOWN || before == after)
        return (struct figure){""};
    if (!before || !after)
        return before ? (struct figure){"gone"} : (struct figure){"new"};
    struct figure figure;
    const double ratio = (double)after / (double)before;
    if (ratio >= 10)
        snprintf(figure.text, sizeof figure.text, "x%.0f", ratio);
    else
        snprintf(figure.text, sizeof figure.text, "%+.1f%%", (ratio - 1) * 100);
    return figure;
}

void phrase_metric(struct text *text, const struct metric_summary *metric)
{
    const struct figure total = metric->unit == UNIT_COUNT ? figure_exact(metric->total)
                                                           : figure_of(metric->total, metric->unit);
    text_format(text, "%s%s%s", marked(total, metric->is_estimate).text, metric->scope ? " " : "",
                metric->scope ? metric->scope : "");
    if (metric->samples != UNKNOWN && metric->samples != metric->total)
        text_format(text, ", %s sample%s", figure_exact(metric->samples).text,
                    plural(metric->samples));
}

void phrase_threads_in_total(struct text *text, const struct answer *answer)
{
    if (answer->metric.measure == MEASURE_WALL && answer->balance.threads > 1)
        text_format(text, " in %s threads", figure_count(answer->balance.threads).text);
}

void phrase_durations(struct text *text, const struct durations *durations)
{
    static const char *const names[] = {"median", "p99", "max"};
    const uint64_t lengths[] = {durations->median, durations->p99, durations->most};
    const char *between = ": ";
    if (!durations->count && durations->untimed) {
        text_format(text, "%s call%s, not seen to end", figure_exact(durations->untimed).text,
                    plural(durations->untimed));
        return;
    }
    text_format(text, "%s call%s%s", figure_exact(durations->count).text, plural(durations->count),
                durations->is_estimate ? " seen" : "");
    for (size_t i = 0; durations->count && i < COUNT_OF(names); i++) {
        if (lengths[i] == UNKNOWN)
            continue;
        text_format(text, "%s%s %s", between, names[i],
                    phrase_length(lengths[i], durations->resolution, durations->is_estimate).text);
        between = ", ";
    }
    if (durations->untimed)
        text_format(text, "; %s more not seen to end", figure_exact(durations->untimed).text);
}

const char *phrase_no_moments(const struct answer *answer)
{
    if (answer->slowest.durations.untimed)
        return "Only a call that is seen to return can be timed.";
    return answer->subject.name ? "No call of it was seen here."
                                : "No stalls: no thread stayed in one place for unusually long, "
                                  "and for 10 ms or more.";
}

void phrase_balance(struct text *text, const struct time_balance *balance, const char *between)
{
    text_format(text, "running %s", figure_time(balance->running).text);
    if (balance->ready * 10 > balance->running + balance->waiting)
        text_format(text, "%sready %s", between, figure_time(balance->ready).text);
    text_format(text, "%swaiting %s", between, figure_time(balance->waiting).text);
}

void phrase_total_change(struct text *text, const struct answer *answer, const char *arrow)
{
    const uint64_t before = answer->base_total, after = answer->metric.total;
    const enum unit unit = answer->metric.unit;
    text_format(text, "%s %s %s %s: ", answer->metric.name,
                phrase_amount(before, unit, answer->metric.is_estimate).text, arrow,
                phrase_amount(after, unit, answer->metric.is_estimate).text);
    if (before == after)
        text_add(text, "no change");
    else
        text_format(text, "%s (%s%s)", phrase_change(before, after, unit, false).text,
                    phrase_ratio(before, after).text,
                    change_is_noise(answer, before, after) ? ", within noise" : "");
}

void phrase_spread(struct text *text, const struct answer *answer)
{
    const struct spread spread = answer->threads.spread;
    const enum unit unit = answer->metric.unit;
    if (spread.among == AMONG_POOL)
        text_format(text, "in a pool of %zu, ", spread.members);
    text_format(text, "%smin %s, mean %s, max %s", spread.is_of_work ? "work " : "",
                figure_of(spread.least, unit).text, figure_of(spread.mean, unit).text,
                figure_of(spread.most, unit).text);
    if (spread.mean && spread.among != AMONG_UNLIKE)
        text_format(text, ", imbalance %.0f%%", 100 * spread_imbalance(spread));
}

void phrase_shot(struct text *text, const struct answer *answer)
{
    const struct shot_summary shot = answer->heap.shots[CURRENT], base = answer->heap.shots[BASE];
    text_format(text, "shot %zu of %zu at %s: %s objects, %s", shot.number, answer->shot_count,
                figure_time(shot.time).text, figure_exact(shot.objects).text,
                figure_bytes(shot.bytes).text);
    if (base.number)
        text_format(text, " (%s since shot %zu)",
                    phrase_change(base.bytes, shot.bytes, UNIT_BYTES, false).text, base.number);
}

const char *phrase_row_kind(const struct answer *answer)
{
    static const char *const kinds[GROUPING_COUNT] = {
        "Function", "Module", "File", "Line", "Type", "Process", "Package", "Name", "Waited for"};
    if (answer->view->heading)
        return answer->view->heading;
    if (answer->view->rows == ROWS_THREADS && !groups_threads(answer->by))
        return "Thread";
    return kinds[answer->by];
}

bool rows_span_modules(const struct answer *answer)
{
    const char *first = NULL;
    ARRAY_EACH (row, answer->rows) {
        if (first && row->module && row->module != first && strcmp(row->module, first) != 0)
            return true;
        first = first ? first : row->module;
    }
    return false;
}
