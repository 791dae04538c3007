/* export.h - a whole call tree in other tools' formats.
 *
 * Each has the answer to export_request: a tree with every row open, in pre-order, so that a
 * row's stack is the nearest earlier row at each smaller depth. The caller checks the stream. */
#ifndef PROFTUI_EXPORT_H
#define PROFTUI_EXPORT_H

#include <stdio.h>

#include "model/profile.h"
#include "query/answer.h"

/* What a stored file may hold beside the figures. */
struct export_options {
    bool without_source, all_arguments;
};

struct export
{
    const struct profile *profile;
    const struct profile *other_side; /* where the input was itself a comparison; or NULL */
    const struct request *request;
    const struct answer *tree; /* for a snapshot, any answer */
    struct export_options options;
};

/* By row: the cost of exactly that stack, with the cost of any rows left out below it, so that they
 * add up to the total. `samples` is 0 where unknown. The caller frees it. */
struct stack_cost {
    uint64_t value, samples;
};
RETURNS_MEMORY struct stack_cost *export_stack_costs(const struct answer *tree);

void write_folded(FILE *out, const struct export *export);
void write_trace_events(FILE *out, const struct export *export); /* its rows are the Timeline's */
void write_svg(FILE *out, const struct export *export);
void write_pprof(FILE *out, const struct export *export);

#endif
