#include <string.h>

#include "live/sink/state.h"
#include "model/runtime.h"

/* No allocator has given out more. */
#define LARGEST_BLOCK (UINT64_C(1) << 48)

/* The agent dates a release by the kernel's last tick. */
#define COARSE_CLOCK_LAG (20 * MILLISECOND)

enum {
    /* Threads are summed one after another, so the total can be off by a little. */
    SUM_TOLERANCE = 64 << 10,
    /* 19 times in 20, this many intervals of bytes have a sample. */
    HIDING_INTERVALS = 3,
    /* A site churns if it holds less than this part of what it has allocated, as 1/N. */
    CHURNING_SHARE = 8,
    /* A sample is heavy if it stands for more than this part of all that is held. */
    HEAVY_SHARE = 16,
};

static uint32_t heap_of(struct heap_accounting *heaps, int32_t pid)
{
    uint32_t heap = idmap_get(&heaps->heap_of_pid, (uint32_t)pid);
    if (heap == NO_ID) {
        heap = heaps->vacant.count ? heaps->vacant.items[--heaps->vacant.count]
                                   : (uint32_t)heaps->list.count;
        idmap_put(&heaps->heap_of_pid, (uint32_t)pid, heap);
        ARRAY_EXTEND(heaps->list, (size_t)heap + 1);
    }
    return heap;
}

/* The bytes that a process holds and no sample stands for, or UNKNOWN_BYTES. */
static int64_t unexplained_bytes(struct heap_accounting *heaps, uint32_t heap, int64_t unsampled)
{
    struct process_heap *process = &heaps->list.items[heap];
    process->has_unseen_blocks |= unsampled != UNKNOWN_BYTES && unsampled < -SUM_TOLERANCE;
    if (unsampled == UNKNOWN_BYTES || process->has_unseen_blocks)
        return UNKNOWN_BYTES;
    const uint64_t held = (uint64_t)MAXIMUM(unsampled, 0);
    return (int64_t)(held - MINIMUM(held, tracker_others(heaps->tracker, heap)));
}

static uint64_t hidden_leaks(struct heap_accounting *heaps, uint32_t heap)
{
    const struct process_heap *process = &heaps->list.items[heap];
    const int64_t exact = unexplained_bytes(heaps, heap, process->unsampled_at_end);
    return exact == UNKNOWN_BYTES ? HIDING_INTERVALS * process->widest_interval
                                  : MINIMUM((uint64_t)exact, LARGEST_BLOCK);
}

static void end_heap(struct heap_accounting *heaps, uint32_t heap, enum heap_ending ending)
{
    struct process_heap *process = &heaps->list.items[heap];
    if (process->is_open && ending != HEAP_REPLACED)
        heaps->hidden_leaks += hidden_leaks(heaps, heap);
    if (process->is_open)
        tracker_end_heap(heaps->tracker, heap, ending);
    idmap_free(&process->site_of_key);
    *process = (struct process_heap){0};
}

static void begin_heap(struct heap_accounting *heaps, uint32_t heap, bool is_forked)
{
    end_heap(heaps, heap, is_forked ? HEAP_EXITED : HEAP_REPLACED);
    heaps->list.items[heap] =
        (struct process_heap){.is_open = true, .unsampled_at_end = UNKNOWN_BYTES};
}

static struct site_leaf leaf_of_stack(const struct native *native)
{
    const struct profile *profile = native->profile;
    ARRAY_EACH (frame, native->stack.frames) {
        const function_id function = profile->frames.items[*frame].function;
        if (!is_runtime_module(
                profile->modules.items[profile->functions.items[function].module].name))
            return (struct site_leaf){*frame, native->stack.cut};
    }
    return (struct site_leaf){NO_ID, native->stack.cut};
}

static void take_site(struct heap_accounting *heaps, uint32_t heap, const struct live_event *event)
{
    const struct allocation_site_event *site = event_body(event);
    struct idmap *sites = &heaps->list.items[heap].site_of_key;
    struct sink *sink = heaps->sink;
    struct native *native = sink->native;
    if (idmap_get(sites, site->key) != NO_ID)
        return;
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    resolve_stack(sink, thread, event->time, &site->stack);
    /* The agent cannot describe JIT code. */
    if (native->stack.cut == CUT_BY_UNWINDING && processes_read_maps(sink, event, false))
        resolve_stack(sink, thread, event->time, &site->stack);
    const struct site_leaf leaf = leaf_of_stack(native);
    struct task *task = tasks_find(&native->tasks, event->pid, event->tid);
    tasks_series(&native->tasks, task, heaps->metrics.allocated);
    const site_id id = tracker_site(heaps->tracker, task->thread, stack_finish(&native->stack, 0));
    idmap_put(sites, site->key, id);
    ARRAY_EXTEND(heaps->leaves, (size_t)id + 1);
    heaps->leaves.items[id] = leaf;
}

/* How many other held blocks a sample stands for. At a site that frees most of its blocks, the
 * estimate rises and falls by chance, and the peak would record its highest error. So it is capped
 * by what the process really holds. At a site that keeps its blocks, a cap would only bias it. */
static double others_held(struct heap_accounting *heaps, uint32_t heap, site_id site,
                          const struct allocation_record *record, double others)
{
    const int64_t unexplained = unexplained_bytes(heaps, heap, record->unsampled);
    if (unexplained == UNKNOWN_BYTES)
        return others;
    const double room = (double)MAXIMUM(record->size + record->padding, 1);
    const struct site_totals totals = tracker_site_totals(heaps->tracker, site);
    /* Sampled by call site, only a busy one can be heavy, even if this stack of it is new. */
    const bool is_heavy = !heaps->sink->options.target->alloc_interval &&
                          others * room * HEAVY_SHARE >
                              (double)record->unsampled + (double)tracker_held(heaps->tracker);
    const bool is_limited = is_heavy || totals.held < totals.allocated / CHURNING_SHARE;
    return is_limited ? MINIMUM(others, (double)unexplained / room) : others;
}

/* A block that had one chance in ten stands for ten. */
static void take_allocation(struct heap_accounting *heaps, uint32_t heap,
                            const struct allocation_record *record)
{
    struct process_heap *process = &heaps->list.items[heap];
    const site_id site = idmap_get(&process->site_of_key, record->site_key);
    const double size = (double)record->size, count = 0x1p32 / (0x1p32 - record->miss_chance);
    const double bytes = size * count;
    if (site == NO_ID || (size + record->padding) * count > (double)LARGEST_BLOCK)
        return;
    const double others = others_held(heaps, heap, site, record, count - 1);
    tracker_allocate_at(
        heaps->tracker, heap,
        (struct sampled_block){.address = record->address,
                               .site = site,
                               .allocated = (uint64_t)(bytes + 0.5),
                               .count = count,
                               .held = (uint64_t)(size * (1 + others) + 0.5),
                               .others = (uint64_t)((size + record->padding) * others)});
    heaps->samples++;
    heaps->bytes += bytes;
    heaps->variance += bytes * (bytes - size);
    if (record->miss_chance)
        process->widest_interval = MAXIMUM(process->widest_interval, (uint64_t)(bytes + 0.5));
    heaps->widest_interval = MAXIMUM(heaps->widest_interval, process->widest_interval);
}

static void move_to(struct heap_accounting *heaps, uint64_t time)
{
    time = heaps->cutoff ? MINIMUM(time, heaps->cutoff) : time;
    if (time > heaps->time)
        tracker_set_time(heaps->tracker, heaps->time = time);
}

void heap_take(struct heap_accounting *heaps, const struct live_event *event)
{
    const void *body = event_body(event);
    if (heaps->cutoff && event->time >= heaps->cutoff)
        return;
    const uint32_t heap = heap_of(heaps, event->pid);
    move_to(heaps, event->time);
    if (event->kind == EVENT_ALLOCATION)
        take_allocation(heaps, heap, body);
    else if (event->kind == EVENT_RELEASE)
        tracker_release_at(heaps->tracker, heap, *(const uint64_t *)body);
    else if (event->kind == EVENT_ALLOCATION_SITE)
        take_site(heaps, heap, event);
    else if (event->kind == EVENT_HEAP_AT_EXIT)
        heaps->list.items[heap].unsampled_at_end = *(const int64_t *)body;
    else if (event->kind == EVENT_FORK || event->kind == EVENT_EXEC)
        begin_heap(heaps, heap, event->kind == EVENT_FORK);
    else if (event->kind == EVENT_EXIT)
        end_heap(heaps, heap,
                 event->pid == heaps->sink->options.first_pid ? HEAP_EXITED_LAST : HEAP_EXITED);
    else if (event->kind == EVENT_LOSS)
        heaps->lost_records += ((const struct loss_event *)body)->records;
}

void heap_end_round(struct heap_accounting *heaps, uint64_t time)
{
    move_to(heaps, time);
}

/* A server frees everything as it shuts down, and that would be all that heap-bytes showed. */
void heap_note_stop(struct heap_accounting *heaps, uint64_t time)
{
    if (strcmp(heaps->sink->options.target->metric, "leak-bytes") != 0)
        heaps->cutoff = time - COARSE_CLOCK_LAG;
}

void heap_forget_process(struct heap_accounting *heaps, int32_t pid)
{
    const uint32_t heap = idmap_remove(&heaps->heap_of_pid, (uint32_t)pid);
    if (heap != NO_ID) {
        end_heap(heaps, heap, HEAP_EXITED);
        ARRAY_PUSH(heaps->vacant, heap);
    }
}

void heap_move_threads(struct heap_accounting *heaps, const thread_id *new_ids)
{
    site_id *moved = tracker_move_threads(heaps->tracker, new_ids);
    ARRAY_EACH (process, heaps->list)
        idmap_renumber(&process->site_of_key, moved);
    size_t kept = 0;
    for (site_id old = 0; old < heaps->leaves.count; old++) {
        if (moved[old] != NO_ID) {
            heaps->leaves.items[moved[old]] = heaps->leaves.items[old];
            kept = (size_t)moved[old] + 1;
        }
    }
    heaps->leaves.count = kept;
    free(moved);
}

void heap_finish(struct heap_accounting *heaps)
{
    heaps->is_finished = true;
    ARRAY_EACH (process, heaps->sink->processes.list) {
        const uint32_t heap = idmap_get(&heaps->heap_of_pid, (uint32_t)process->pid);
        if (heaps->cutoff || heap == NO_ID || !heaps->list.items[heap].is_open)
            continue;
        if (process->command && !process->has_ended)
            heaps->has_running_processes = true;
        else
            end_heap(heaps, heap, HEAP_EXITED_LAST);
    }
}

struct heap_accounting *heap_accounting_new(struct sink *sink)
{
    struct heap_accounting *heaps = allocate(sizeof *heaps);
    const struct heap_metrics metrics = profile_heap_metrics(sink->profile);
    heap_metrics_fold_runtime(sink->profile, metrics);
    *heaps =
        (struct heap_accounting){sink, metrics, .tracker = tracker_new(sink->profile, metrics)};
    sink->native->stack.heap_measure =
        strcmp(sink->options.target->metric, "alloc-count") == 0 ? "allocations" : "bytes";
    profile_origin(sink->profile)->format = "heap";
    move_to(heaps, sink->start);
    return heaps;
}

void heap_accounting_free(struct heap_accounting *heaps)
{
    if (!heaps)
        return;
    ARRAY_EACH (process, heaps->list)
        idmap_free(&process->site_of_key);
    ARRAY_FREE(heaps->list);
    ARRAY_FREE(heaps->leaves);
    ARRAY_FREE(heaps->vacant);
    managed_heaps_free(&heaps->managed);
    idmap_free(&heaps->heap_of_pid);
    tracker_free(heaps->tracker);
    free(heaps);
}
