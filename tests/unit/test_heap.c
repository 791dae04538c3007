#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "query/heap/heap.h"

#include <cmocka.h>

static const char *const names[] = {"A", "B", "C", "A"};
static const struct heap_cancel never = {0};
static struct heap_cache cache; /* of the profile made last */

/* Types 0 and 3 have one name. */
static struct profile *new_profile(void)
{
    struct profile *profile = profile_new();
    heap_cache_free(&cache);
    cache = (struct heap_cache){.profile = profile};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        profile_add_type(profile, names[i]);
    return profile;
}

static uint64_t address_of(uint64_t object)
{
    return 0x7f0000000000 + (object ^ 5) * 48;
}

static void add_root(struct heap_shot *shot, uint64_t object, const char *kind,
                     enum root_strength strength)
{
    ARRAY_PUSH(shot->roots, (struct heap_root){address_of(object), kind, NO_ID, strength, NULL});
}

static const struct heap_row *row_of(const struct heap_rows *types, const char *name)
{
    static const struct heap_row none;
    ARRAY_EACH (row, types->rows)
        if (strcmp(row->name, name) == 0)
            return row;
    return &none;
}

/* ---- Random graphs against the definition ---- */

enum { MOST_OBJECTS = 48 };

struct small_graph {
    unsigned count;
    uint64_t roots, references[MOST_OBJECTS]; /* sets of objects */
    type_id type[MOST_OBJECTS];
};

static uint64_t bit(unsigned object)
{
    return UINT64_C(1) << object;
}

static unsigned roll(uint64_t *dice, unsigned sides)
{
    return (unsigned)(hash_number(hash_number(++*dice)) % sides);
}

static uint64_t size_of(unsigned object)
{
    return 16 + 8 * (uint64_t)object;
}

static uint64_t reachable_without(const struct small_graph *graph, uint64_t removed)
{
    uint64_t reached = graph->roots & ~removed;
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (unsigned object = 0; object < graph->count; object++)
            if (reached & bit(object))
                reached |= graph->references[object] & ~removed;
    }
    return reached;
}

static struct small_graph add_random_shot(struct profile *profile, uint64_t *dice)
{
    struct small_graph graph = {.count = 1 + roll(dice, MOST_OBJECTS), .roots = 1};
    for (unsigned object = 0; object < graph.count; object++) {
        graph.type[object] = roll(dice, COUNT_OF(names));
        if (object)
            graph.references[object - 1 - roll(dice, MINIMUM(object, 3))] |= bit(object);
        graph.roots |= roll(dice, 30) ? 0 : bit(object);
    }
    for (unsigned extra = roll(dice, graph.count); extra; extra--)
        graph.references[roll(dice, graph.count)] |= bit(roll(dice, graph.count));

    struct heap_shot shot = {0};
    for (unsigned object = 0; object < graph.count; object++) {
        heap_shot_add_object(&shot, address_of(object), graph.type[object], size_of(object));
        for (unsigned to = 0; to < graph.count; to++)
            if (graph.references[object] & bit(to))
                heap_shot_add_reference(&shot, address_of(to));
        heap_shot_add_reference(&shot, address_of(1000));
        if (graph.roots & bit(object))
            add_root(&shot, object, "root", object % 2 ? ROOT_PASSING : ROOT_LASTING);
    }
    add_root(&shot, 1000, "stray", ROOT_LASTING);
    heap_add_shot(&profile->heap, &shot);
    return graph;
}

static uint64_t retained_by(const struct small_graph *graph, const char *name)
{
    uint64_t freed = 0, bytes = 0;
    for (unsigned object = 0; object < graph->count; object++)
        if (strcmp(names[graph->type[object]], name) == 0)
            freed |= ~reachable_without(graph, bit(object));
    for (unsigned object = 0; object < graph->count; object++)
        bytes += freed & bit(object) ? size_of(object) : 0;
    return bytes;
}

static void retained_is_what_each_instance_alone_keeps(void **state)
{
    (void)state;
    struct profile *profile = new_profile();
    uint64_t dice = 0;
    for (size_t shot = 0; shot < 2000; shot++) {
        const struct small_graph graph = add_random_shot(profile, &dice);
        struct heap_rows *types = heap_types(&cache, shot, NO_SHOT, never);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            assert_int_equal(row_of(types, names[i])->retained, retained_by(&graph, names[i]));
        heap_rows_free(types);
    }
    profile_free(profile);
}

static void drilling_keeps_the_sum_and_ends_at_a_root(void **state)
{
    (void)state;
    struct profile *profile = new_profile();
    uint64_t dice = 1 << 30;
    for (size_t shot = 0; shot < 500; shot++) {
        add_random_shot(profile, &dice);
        struct heap_rows *types = heap_types(&cache, shot, NO_SHOT, never);
        const char *path[COUNT_OF(names)] = {types->rows.items[0].name};
        struct heap_row row = {.bytes = types->rows.items[0].bytes};
        for (size_t length = 1; !row.is_root; length++) {
            assert_true(length < COUNT_OF(path));
            struct heap_rows *holders = heap_holders(&cache, shot, path, length, never);
            assert_int_equal(holders->bytes, row.bytes);
            row = holders->rows.items[roll(&dice, (unsigned)holders->rows.count)];
            path[length] = profile_string(profile, row.name);
            assert_true(!row.is_root || strcmp(row.name, "[root]") == 0);
            heap_rows_free(holders);
        }
        heap_rows_free(types);
    }
    profile_free(profile);
}

/* ---- Particular shapes ---- */

static void assert_only_holder(const char *const *path, size_t length, const char *name,
                               uint64_t count)
{
    struct heap_rows *holders = heap_holders(&cache, 0, path, length, never);
    assert_int_equal(holders->rows.count, 1);
    assert_string_equal(holders->rows.items[0].name, name);
    assert_int_equal(holders->rows.items[0].count, count);
    heap_rows_free(holders);
}

/* A list of A and B in turn, linked both ways, whose last link refers to as many C. Those
 * are all in one array too. */
static struct profile *long_list(uint64_t length)
{
    struct profile *profile = new_profile();
    struct heap_shot shot = {0};
    for (uint64_t link = 0; link < length; link++) {
        heap_shot_add_object(&shot, address_of(link), link % 2, 32);
        heap_shot_add_reference(&shot, address_of(link ? link - 1 : 0));
        heap_shot_add_reference(&shot, address_of(MINIMUM(link + 1, length - 1)));
    }
    for (uint64_t item = 0; item < length; item++)
        heap_shot_add_reference(&shot, address_of(length + item));
    heap_shot_add_object(&shot, address_of(2 * length), profile_add_type(profile, "C[]"), 64);
    for (uint64_t item = 0; item < length; item++)
        heap_shot_add_reference(&shot, address_of(length + item));
    for (uint64_t item = 0; item < length; item++)
        heap_shot_add_object(&shot, address_of(length + item), 2, 16);
    add_root(&shot, 0, "static", ROOT_LASTING);
    add_root(&shot, 2 * length, "static", ROOT_LASTING);
    add_root(&shot, length - 1, "weak handle", ROOT_WEAK);
    heap_add_shot(&profile->heap, &shot);
    return profile;
}

static void a_long_list_needs_neither_stack_nor_quadratic_time(void **state)
{
    (void)state;
    enum { LENGTH = 500000 };
    struct profile *profile = long_list(LENGTH);
    struct heap_rows *types = heap_types(&cache, 0, NO_SHOT, never);
    assert_int_equal(row_of(types, "A")->retained, 32 * LENGTH);
    assert_int_equal(row_of(types, "B")->retained, 32 * (LENGTH - 1));
    assert_int_equal(row_of(types, "C[]")->retained, 64);
    heap_rows_free(types);
    assert_only_holder((const char *[]){"B"}, 1, "A", LENGTH / 2);
    assert_only_holder((const char *[]){"B", "A"}, 2, "[static]", LENGTH / 2);
    assert_only_holder((const char *[]){"C"}, 1, "C[]", LENGTH);
    profile_free(profile);
}

static bool stops_at_zero(void *asks_left)
{
    return (*(int *)asks_left)-- <= 0;
}

static void a_cancelled_query_leaves_no_trace(void **state)
{
    (void)state;
    enum { LENGTH = 70000 };
    struct profile *profile = long_list(LENGTH);
    struct heap_rows *types = NULL;
    int patience = 0;
    while (!types) {
        int asks_left = patience++;
        types = heap_types(&cache, 0, NO_SHOT, (struct heap_cancel){stops_at_zero, &asks_left});
    }
    assert_true(patience > 4);
    assert_int_equal(row_of(types, "A")->retained, 32 * LENGTH);
    heap_rows_free(types);
    assert_null(heap_holders(&cache, 0, (const char *[]){"A"}, 1,
                             (struct heap_cancel){stops_at_zero, &(int){0}}));
    profile_free(profile);
}

static void a_lasting_root_outranks_a_nearer_stack(void **state)
{
    (void)state;
    struct profile *profile = new_profile();
    struct heap_shot shot = {0};
    heap_shot_add_object(&shot, address_of(0), 0, 16);
    heap_shot_add_object(&shot, address_of(1), 1, 16);
    heap_shot_add_reference(&shot, address_of(0));
    heap_shot_add_object(&shot, address_of(2), 2, 16);
    heap_shot_add_reference(&shot, address_of(3));
    heap_shot_add_object(&shot, address_of(3), 2, 16);
    heap_shot_add_reference(&shot, address_of(2));
    add_root(&shot, 0, "stack", ROOT_PASSING);
    add_root(&shot, 1, "static", ROOT_LASTING);
    ARRAY_LAST(shot.roots).owner = 2;
    heap_add_shot(&profile->heap, &shot);
    assert_only_holder((const char *[]){"A"}, 1, "B", 1);
    assert_only_holder((const char *[]){"A", "B"}, 2, "[static] C", 1);
    assert_only_holder((const char *[]){"C"}, 1, "[no recorded root]", 2);

    /* A name that comes late changes what nests. */
    struct heap_rows *types = heap_types(&cache, 0, NO_SHOT, never);
    assert_int_equal(row_of(types, "C")->retained, 32);
    heap_rows_free(types);
    profile->types.items[1] = profile->types.items[0];
    types = heap_types(&cache, 0, NO_SHOT, never);
    assert_int_equal(row_of(types, "A")->count, 2);
    heap_rows_free(types);
    profile_free(profile);
}

static void growth_comes_first_and_lost_types_stay(void **state)
{
    (void)state;
    static const uint64_t sizes[2][3] = {{800, 16, 80}, {808, 96, 0}};
    struct profile *profile = new_profile();
    for (size_t number = 0; number < 2; number++) {
        struct heap_shot shot = {0};
        for (type_id type = 0; type < 3 && sizes[number][type]; type++)
            heap_shot_add_object(&shot, address_of(type), type, sizes[number][type]);
        heap_add_shot(&profile->heap, &shot);
    }
    struct heap_rows *types = heap_types(&cache, 1, 0, never);
    assert_int_equal(types->rows.count, 3);
    assert_string_equal(types->rows.items[0].name, "B");
    assert_string_equal(types->rows.items[2].name, "C");
    assert_int_equal(types->rows.items[2].base_bytes, 80);
    assert_int_equal(profile->heap.shots.items[0].bytes, 896);
    heap_rows_free(types);
    assert_null(heap_types(&cache, 2, NO_SHOT, never));
    profile_free(profile);
}

static void old_shots_keep_only_their_tallies_past_the_budget(void **state)
{
    (void)state;
    struct profile *profile = long_list(10);
    heap_rows_free(heap_types(&cache, 0, NO_SHOT, never));
    profile->heap.packed_size += HEAP_PACKED_BUDGET;
    heap_add_shot(&profile->heap, &(struct heap_shot){0});
    struct heap_rows *types = heap_types(&cache, 0, NO_SHOT, never);
    assert_false(types->has_references);
    assert_int_equal(row_of(types, "A")->count, 5);
    heap_rows_free(types);
    types = heap_types(&cache, 1, NO_SHOT, never);
    assert_true(types->has_references);
    heap_rows_free(types);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retained_is_what_each_instance_alone_keeps),
        cmocka_unit_test(drilling_keeps_the_sum_and_ends_at_a_root),
        cmocka_unit_test(a_long_list_needs_neither_stack_nor_quadratic_time),
        cmocka_unit_test(a_cancelled_query_leaves_no_trace),
        cmocka_unit_test(a_lasting_root_outranks_a_nearer_stack),
        cmocka_unit_test(growth_comes_first_and_lost_types_stay),
        cmocka_unit_test(old_shots_keep_only_their_tallies_past_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
