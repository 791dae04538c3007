#include "query/arcs/reach.h"

#include <limits.h>

#include "base/sort.h"

enum { WORDS = 4, BYTES = WORDS * 8, COSTLIEST = BYTES * CHAR_BIT };

struct reach {
    uint64_t costliest[WORDS];
    double rest;
    uint32_t added_to; /* the latest caller's component, plus one */
};

/* For each byte of a set, the cost of each of its values. */
struct byte_costs {
    double of[BYTES][UCHAR_MAX + 1];
};

static void add_reach(struct reach *sum, const struct reach *more)
{
    for (size_t i = 0; i < WORDS; i++)
        sum->costliest[i] |= more->costliest[i];
    sum->rest += more->rest;
}

static double cost_of_costliest(const struct byte_costs *costs, const struct reach *reach)
{
    double cost = 0;
    for (size_t i = 0; i < WORDS; i++) {
        size_t byte = i * sizeof(uint64_t);
        for (uint64_t bits = reach->costliest[i]; bits; bits >>= CHAR_BIT)
            cost += costs->of[byte++][bits & UCHAR_MAX];
    }
    return cost;
}

/* Moves the costliest components' own costs from `rest` to their bits. */
static struct byte_costs *give_out_bits(struct reach *reaches, uint32_t count)
{
    ARRAY(struct keyed) costly = {0};
    for (uint32_t c = 0; c < count; c++)
        if (reaches[c].rest > 0)
            ARRAY_PUSH(costly, (struct keyed){~rounded(reaches[c].rest), c});
    sort_by_key(costly.items, costly.count);
    struct byte_costs *costs = allocate_zeroed(1, sizeof *costs);
    for (size_t bit = 0; bit < MINIMUM(costly.count, COSTLIEST); bit++) {
        struct reach *reach = &reaches[costly.items[bit].index];
        double *of_byte = costs->of[bit / CHAR_BIT];
        const unsigned mask = 1U << bit % CHAR_BIT;
        for (unsigned lower = 0; lower < mask; lower++)
            of_byte[mask | lower] = of_byte[lower] + reach->rest;
        reach->costliest[bit / 64] = UINT64_C(1) << bit % 64;
        reach->rest = 0;
    }
    ARRAY_FREE(costly);
    return costs;
}

static void add_callees(const struct graph *graph, struct reach *reaches, uint32_t c)
{
    const struct component *component = &graph->components.items[c];
    struct reach sum = reaches[c];
    reaches[c].added_to = c + 1;
    for (uint32_t m = component->first_member; m < component[1].first_member; m++) {
        const struct vertex *vertex = &graph->vertices[graph->members[m]];
        for (uint32_t i = vertex->first_out; i < vertex[1].first_out; i++) {
            struct reach *callee = &reaches[graph->edges.items[i].into];
            if (callee->added_to != c + 1)
                add_reach(&sum, callee);
            callee->added_to = c + 1;
        }
    }
    reaches[c] = sum;
}

double *find_reachable_costs(const struct graph *graph, const bool *is_callback)
{
    const uint32_t count = (uint32_t)graph->components.count - 1;
    struct reach *reaches = allocate_zeroed(count, sizeof *reaches);
    for (label_id label = 0; label < graph->count; label++)
        reaches[graph->vertices[label].component].rest += graph->vertices[label].self;
    struct byte_costs *byte_costs = give_out_bits(reaches, count);

    struct reach callbacks = {0};
    double rest_so_far = 0; /* callees come first, so no component reaches more of it */
    for (uint32_t c = 0; c < count; c++) {
        rest_so_far += reaches[c].rest;
        add_callees(graph, reaches, c);
        reaches[c].rest = MINIMUM(reaches[c].rest, rest_so_far);
        if (is_callback[c])
            add_reach(&callbacks, &reaches[c]);
    }
    double *costs = reallocate(NULL, count, sizeof *costs);
    for (uint32_t c = 0; c < count; c++) {
        add_reach(&reaches[c], &callbacks);
        costs[c] =
            cost_of_costliest(byte_costs, &reaches[c]) + MINIMUM(reaches[c].rest, rest_so_far);
    }
    free(byte_costs);
    free(reaches);
    return costs;
}
