#include "report/export.h"

#include <inttypes.h>

#include "report/fields.h"

#include "base/text.h"

/* Estimates come in fractions of a sample. Rounding their running sum keeps the total. */
static void count_estimated_samples(const struct answer *tree, struct stack_cost *costs)
{
    const double per_value = (double)tree->metric.samples / (double)MAXIMUM(tree->metric.total, 1);
    uint64_t value = 0, samples = 0;
    for (size_t i = 0; i < tree->rows.count; i++) {
        value += costs[i].value;
        const double due = (double)value * per_value + 0.5;
        costs[i].samples = due < 0x1p63 ? (uint64_t)due - samples : 0;
        samples += costs[i].samples;
    }
}

struct stack_cost *export_stack_costs(const struct answer *tree)
{
    struct stack_cost *costs = allocate_zeroed(tree->rows.count, sizeof *costs);
    size_t *above = allocate_zeroed(tree->rows.count, sizeof *above);
    for (size_t i = 0; i < tree->rows.count; i++) {
        const struct row *row = &tree->rows.items[i];
        const bool has_total = row->cost.total != UNKNOWN;
        costs[i].value = known_or_zero(has_total ? row->cost.total : row->cost.self);
        costs[i].samples = known_or_zero(row->cost.total_samples);
        above[row->depth] = i;
        if (row->depth) {
            struct stack_cost *parent = &costs[above[row->depth - 1]];
            parent->value -= MINIMUM(parent->value, costs[i].value);
            parent->samples -= MINIMUM(parent->samples, costs[i].samples);
        }
    }
    free(above);
    if (!tree->has_stacks && tree->metric.samples != UNKNOWN)
        count_estimated_samples(tree, costs);
    return costs;
}

/* The format has no escapes, so a semicolon becomes a colon, as other tools make it. A line that
 * starts with a blank or a '#' would not be read back as it is. */
static void add_frame(struct text *stack, const char *name)
{
    const size_t start = stack->length;
    if (!start && (*name == '#' || *name == ' '))
        text_add(stack, "_");
    text_add_clean(stack, name);
    for (size_t i = start; i < stack->length; i++)
        if (stack->data[i] == ';')
            stack->data[i] = ':';
}

/* Folded counts are whole numbers: samples where a time was sampled, or else the metric's values,
 * which for a time are nanoseconds. */
void write_folded(FILE *out, const struct export *export)
{
    const struct answer *tree = export->tree;
    const bool in_samples = tree->metric.unit == UNIT_SECONDS && tree->metric.samples != UNKNOWN;
    struct stack_cost *costs = export_stack_costs(tree);
    size_t *ends = allocate_zeroed(tree->rows.count, sizeof *ends);
    struct text stack = {0};
    for (size_t i = 0; i < tree->rows.count && !ferror(out); i++) {
        const struct row *row = &tree->rows.items[i];
        stack.length = row->depth ? ends[row->depth - 1] : 0;
        text_add(&stack, row->depth ? ";" : "");
        add_frame(&stack, row->name);
        ends[row->depth] = stack.length;
        const uint64_t count = in_samples ? costs[i].samples : costs[i].value;
        if (count && tree->metric.unit == UNIT_FRACTIONAL)
            fprintf(out, "%s %s\n", text_string(&stack),
                    amount_field("", count, UNIT_FRACTIONAL).literal.text);
        else if (count)
            fprintf(out, "%s %" PRIu64 "\n", text_string(&stack), count);
    }
    text_free(&stack);
    free(ends);
    free(costs);
}
