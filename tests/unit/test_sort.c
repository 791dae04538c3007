/* The fast sorts and walks, against the plain way of doing the same. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "base/sort.h"
#include "model/stacks.h"
#include "query/views/view.h"

#include <cmocka.h>

enum { MOST = 3000 };

static uint64_t roll(void)
{
    static uint64_t rolls;
    return hash_pair(++rolls, 1);
}

static void keys_rise_and_equals_keep_their_order(void **state)
{
    (void)state;
    static const uint64_t masks[] = {0, 7, 0x8000000000000001U, 0xff00ff000, UINT64_MAX};
    static struct keyed items[MOST];
    static uint64_t keys[MOST];
    for (size_t m = 0; m < COUNT_OF(masks); m++)
        for (uint32_t count = 0; count < MOST; count = count * 3 + 1) {
            for (uint32_t i = 0; i < count; i++)
                items[i] = (struct keyed){keys[i] = roll() & masks[m], i};
            sort_by_key(items, count);
            for (uint32_t i = 0; i < count; i++) {
                assert_int_equal(items[i].key, keys[items[i].index]);
                assert_true(
                    !i || items[i - 1].key < items[i].key ||
                    (items[i - 1].key == items[i].key && items[i - 1].index < items[i].index));
            }
        }
}

static void ranks_go_by_their_figures_and_then_by_name(void **state)
{
    (void)state;
    static const int shared_lengths[] = {0, 7, 8, 15, 600};
    static const char *const endings[] = {"", "a", "ab", "é", "B"};
    static struct rank ranks[MOST], given[MOST];
    struct arena names = {0};
    for (uint32_t i = 0; i < MOST; i++) {
        const char *name =
            arena_format(&names, "%*s%s", shared_lengths[roll() % 5], "", endings[roll() % 5]);
        ranks[i] = given[i] = (struct rank){roll() % 3 << 62, roll() % 2, name, i};
    }
    sort_ranks(ranks, MOST);
    for (size_t i = 1; i < MOST; i++) {
        const struct rank a = given[ranks[i - 1].index], b = given[ranks[i].index];
        int order = COMPARE(b.first, a.first);
        order = order ? order : COMPARE(b.second, a.second);
        order = order ? order : strcmp(a.name, b.name);
        assert_true(order < 0 || (!order && a.index < b.index));
    }
    arena_free(&names);
}

static void walks_find_the_stacks_that_are_there(void **state)
{
    (void)state;
    enum { DEPTH = 9 };
    static frame_id frames[MOST][DEPTH];
    static stack_id found[MOST][DEPTH];
    static struct stack_walk walks[MOST];
    struct stacks stacks;
    stacks_init(&stacks);
    for (size_t i = 0; i < MOST; i++) {
        stack_id stack = STACK_ROOT;
        for (size_t depth = 0; depth < DEPTH; depth++) {
            frames[i][depth] = (frame_id)(roll() % 3);
            stack = i % 2 ? stacks_intern(&stacks, stack, frames[i][depth]) : stack;
        }
        walks[i] = (struct stack_walk){STACK_ROOT, DEPTH, frames[i], found[i]};
    }
    const size_t known = stacks.nodes.count;
    stacks_follow(&stacks, walks, MOST);
    for (size_t i = 0; i < MOST; i++) {
        stack_id stack = STACK_ROOT;
        size_t depth = 0;
        for (; depth < DEPTH && (stack = stacks_intern(&stacks, stack, frames[i][depth])) < known;
             depth++)
            assert_int_equal(found[i][depth], stack);
        assert_int_equal(walks[i].steps_left, DEPTH - depth);
    }
    stacks_free(&stacks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_rise_and_equals_keep_their_order),
        cmocka_unit_test(ranks_go_by_their_figures_and_then_by_name),
        cmocka_unit_test(walks_find_the_stacks_that_are_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
