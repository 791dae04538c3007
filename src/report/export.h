/* export.h - a whole call tree in other tools' formats.
 *
 * Each takes the answer to export_request: a tree with every row open, in pre-order, so that a
 * row's stack is the nearest earlier row at each smaller depth. The caller checks the stream. */
#ifndef PROFTUI_EXPORT_H
#define PROFTUI_EXPORT_H

#include <stdio.h>

#include "query/answer.h"

/* By row: the cost of exactly that stack, with the cost of any rows left out below it, so that they
 * add up to the total. `samples` is 0 where unknown. The caller frees it. */
struct stack_cost {
    uint64_t value, samples;
};
RETURNS_MEMORY struct stack_cost *export_stack_costs(const struct answer *tree);

void write_folded(FILE *out, const struct answer *tree);
void write_svg(FILE *out, const struct answer *tree);
void write_pprof(FILE *out, const struct answer *tree);

#endif
