#include "query/views/peers.h"

#include <ctype.h>

#include "model/runtime.h"
#include "query/labels/thread_choice.h"

struct thread_work {
    uint64_t cost, most;
    stack_id costliest; /* STACK_ROOT if it never ran */
};

static struct thread_work *find_work(const struct lens *lens)
{
    const struct profile *profile = lens->catalog->profile;
    struct thread_work *work = allocate_zeroed(profile->threads.count, sizeof *work);
    struct idmap places = {0};
    ARRAY(uint64_t) sums = {0};
    EACH_SELECTED_ROW (row, &lens->selection) {
        const struct series *series = &profile->samples.series.items[row->series];
        if (series->state != THREAD_RUNNING)
            continue;
        const uint64_t key = (uint64_t)series->thread << 32 | row->stack,
                       cost = selection_weigh(&lens->selection, row).value;
        uint32_t place = idmap_get(&places, key);
        if (place == NO_ID) {
            idmap_put(&places, key, place = (uint32_t)sums.count);
            ARRAY_PUSH(sums, 0);
        }
        struct thread_work *own = &work[series->thread];
        own->cost += cost;
        sums.items[place] += cost;
        /* A lone frame, such as that of unsampled time, says nothing of what the thread is for. */
        if (sums.items[place] > own->most &&
            profile->stacks.nodes.items[row->stack].parent != STACK_ROOT) {
            own->most = sums.items[place];
            own->costliest = row->stack;
        }
    }
    idmap_free(&places);
    ARRAY_FREE(sums);
    return work;
}

static const char *past_digits(const char *name)
{
    while (isdigit((unsigned char)*name))
        name++;
    return name;
}

static bool are_named_alike(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    for (; *(a = past_digits(a)) == *(b = past_digits(b)); a++, b++)
        if (!*a)
            return true;
    return false;
}

static function_id function_at(const struct profile *profile, stack_id stack)
{
    return profile->frames.items[profile->stacks.nodes.items[stack].frame].function;
}

static bool *own_functions_of(const struct profile *profile, stack_id stack)
{
    bool *is_on_stack = allocate_zeroed(profile->functions.count, sizeof *is_on_stack);
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const struct function *function = &profile->functions.items[function_at(profile, stack)];
        const char *module = profile->modules.items[function->module].name;
        is_on_stack[function_at(profile, stack)] =
            !is_runtime_module(module) && !starts_with(module, "[kernel");
    }
    return is_on_stack;
}

static bool has_any(const struct profile *profile, stack_id stack, const bool *functions)
{
    while (stack != STACK_ROOT && !functions[function_at(profile, stack)])
        stack = profile->stacks.nodes.items[stack].parent;
    return stack != STACK_ROOT;
}

static bool *find_alike(const struct profile *profile, const bool *listed,
                        const struct thread_work *work, thread_id model)
{
    const struct thread *threads = profile->threads.items;
    bool *functions = own_functions_of(profile, work[model].costliest);
    const bool has_stack = has_any(profile, work[model].costliest, functions);
    bool *is_alike = allocate_zeroed(profile->threads.count, sizeof *is_alike);
    for (thread_id id = 0; id < profile->threads.count; id++)
        is_alike[id] = listed[id] && are_named_alike(threads[id].name, threads[model].name) &&
                       (!has_stack || has_any(profile, work[id].costliest, functions));
    free(functions);
    return is_alike;
}

bool *find_peers(const struct lens *lens, const bool *listed)
{
    const struct profile *profile = lens->catalog->profile;
    struct thread_work *work = find_work(lens);
    thread_id model = NO_ID;
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (listed[id] && (model == NO_ID || work[id].cost > work[model].cost))
            model = id;
    bool *is_peer = model == NO_ID ? allocate_zeroed(profile->threads.count, sizeof *is_peer)
                                   : find_alike(profile, listed, work, model);
    free(work);

    bool all_are = true;
    for (thread_id id = 0; id < profile->threads.count; id++)
        all_are &= is_peer[id] || !listed[id];
    for (thread_id id = 0; !all_are && id < profile->threads.count; id++)
        is_peer[id] &=
            thread_group(profile, id, BY_PROCESS) == thread_group(profile, model, BY_PROCESS);
    return is_peer;
}
