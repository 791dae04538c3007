/* export.h - a whole call tree in other tools' formats.
 *
 * Each takes the answer to export_request: a tree with every row open, in pre-order, so that a
 * row's stack is the nearest earlier row at each smaller depth. The caller checks the stream. */
#ifndef PROFTUI_EXPORT_H
#define PROFTUI_EXPORT_H

#include <stdio.h>

#include "base/error.h"
#include "query/answer.h"

enum export_format { EXPORT_FOLDED, EXPORT_SVG, EXPORT_PPROF };
/* As the command line spells them. Ends in NULL. */
extern const char *const export_format_names[];

/* Keeps the request's scope, and whether it is inverted or compared where the format can show it.
 */
struct request export_request(const struct request *on_view, enum export_format format);
/* False for a tree that is not whole, and unless forced for stacks that arcs could only invent. */
bool export_is_honest(const struct answer *tree, enum export_format format, bool force,
                      struct error *error);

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
