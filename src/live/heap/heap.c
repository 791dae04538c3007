/* The live heap: with a heap metric chosen, the agent tells us what a launched command allocates
 * and frees. It takes the place of the CPU sampler. */
#include "live/heap/resident.h"
#include "live/preload/preload.h"
#include "load/advice.h"

struct live_heap {
    struct watched *watched;
    struct preload *preload;
    struct resident_sizes resident;
};

static bool is_go_program(const struct watched *watched)
{
    struct error ignored;
    struct binary *binary = binaries_open(watched->context->binaries, watched->program, &ignored);
    return binary && binary_has_runtime(binary, RUNTIME_GO);
}

static bool is_possible(const struct watched *watched, struct error *error)
{
    if (watched->options->save_folder)
        return fail(error, "--save has no file for a native heap. To keep it, write a snapshot "
                           "with -o FILE.proftui.");
    const enum obstacle obstacle = obstacle_of(watched->program);
    if (obstacle && is_go_program(watched))
        return fail(error, "The heap of %s cannot be seen, because Go does not use malloc. %s",
                    watched->program, runtime_table[RUNTIME_GO]->heap_remedy);
    if (obstacle)
        preload_explain(&watched->plan, obstacle, watched->program, error);
    return !obstacle;
}

static bool open_heap(struct watched *watched, void **state, struct error *error)
{
    struct live_heap *heap = *state = allocate_zeroed(1, sizeof *heap);
    heap->watched = watched;
    return is_possible(watched, error) &&
           (heap->preload =
                preload_open(watched, JOB_HEAP, watched->options->alloc_interval, error));
}

static bool start(void *state, struct error *error)
{
    return preload_start(((struct live_heap *)state)->preload, error);
}

static void look(void *state)
{
    struct live_heap *heap = state;
    preload_look(heap->preload);
    resident_look(&heap->resident, &heap->watched->processes,
                  sink_heap_size(heap->watched->sink).held);
}

static bool finish(void *state, struct error *error)
{
    return preload_finish(((struct live_heap *)state)->preload, error);
}

static void settle(void *state)
{
    struct live_heap *heap = state;
    resident_describe(&heap->resident, heap->watched->profile,
                      sink_heap_size(heap->watched->sink).peak);
}

static void close_heap(void *state)
{
    preload_close(((struct live_heap *)state)->preload);
    free(state);
}

const struct live_source heap_source = {
    .open = open_heap,
    .start = start,
    .look = look,
    .finish = finish,
    .settle = settle,
    .close = close_heap,
};
