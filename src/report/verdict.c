#include "report/verdict.h"

#include <math.h>

enum { MOST_LISTED_RUNS = 8 };

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_PASS] = "pass",
                                        [VERDICT_NOISY] = "noisy",
                                        [VERDICT_FAIL] = "fail",
                                        [VERDICT_ERROR] = "error"};
    return names[verdict];
}

static void write_runs(FILE *out, const char *label, const struct run_costs *runs, enum unit unit)
{
    const uint64_t *costs = runs->subjects ? runs->subjects : runs->totals;
    uint64_t least = UINT64_MAX, most = 0;
    fprintf(out, "%-5s", label);
    for (uint32_t i = 0; i < runs->count; i++) {
        least = MINIMUM(least, costs[i]);
        most = MAXIMUM(most, costs[i]);
        if (runs->count <= MOST_LISTED_RUNS)
            fprintf(out, "%s %s", i ? "," : "", figure_of(costs[i], unit).text);
    }
    if (runs->count > MOST_LISTED_RUNS)
        fprintf(out, " %u runs, from %s to %s", runs->count, figure_of(least, unit).text,
                figure_of(most, unit).text);
    putc('\n', out);
}

/* With the digits that it takes to tell it from the limit. */
static void write_percent(FILE *out, double percent, double limit)
{
    int digits = 1;
    while (digits < 6 && percent != limit &&
           MINIMUM(fabs(percent - limit), fabs(percent)) < pow(10, -digits))
        digits++;
    fprintf(out, "%.*f%%", digits, fabs(percent));
}

static void write_change(FILE *out, const struct answer *answer)
{
    const struct gate *gate = &answer->gate;
    write_clean(out, answer->metric.name);
    if (answer->subject.name) {
        fputs(" of ", out);
        write_clean(out, answer->subject.name);
    }
    if (gate->change == 0) {
        fputs(" did not change", out);
    } else if (isinf(gate->change)) {
        fprintf(out, " grew from nothing to %s", figure_of(gate->after, answer->metric.unit).text);
    } else {
        fputs(gate->change > 0 ? " grew by " : " fell by ", out);
        write_percent(out, gate->change, gate->limit);
    }
    if (gate->noise > 0 && !isinf(gate->noise))
        fprintf(out, ", %s the noise of %.1f%%", gate->is_beyond_noise ? "beyond" : "within",
                gate->noise);
    fprintf(out, ". The limit is %g%%.\n", gate->limit);
}

void write_verdict(FILE *out, const struct answer *answer)
{
    const struct gate *gate = &answer->gate;
    if (gate->verdict == VERDICT_ERROR) {
        fprintf(out, "%s: the two sides cannot be compared. %s\n", verdict_name(gate->verdict),
                gate->obstacle);
        return;
    }
    if (answer->runs[BASE].count > 1 || answer->runs[CURRENT].count > 1) {
        write_runs(out, "base:", &answer->runs[BASE], answer->metric.unit);
        write_runs(out, "now:", &answer->runs[CURRENT], answer->metric.unit);
    }
    if (gate->lacks_spread)
        fputs("Each side is one run, so how much runs differ is not known. Use --repeat 5.\n", out);
    if (gate->verdict == VERDICT_NOISY)
        fputs("The runs are too noisy to tell. Use more or longer runs, a quieter machine, or\n"
              "an exact metric such as calls, or alloc-count with --alloc-interval 1.\n",
              out);
    fprintf(out, "%s: ", verdict_name(gate->verdict));
    write_change(out, answer);
}
