#include "live/heap/heaps.h"

#include "live/heap/managed.h"
#include "model/runtime.h"

/* No allocator has given out more. */
#define LARGEST_BLOCK (UINT64_C(1) << 48)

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

static uint32_t heap_of(struct heaps *heaps, int32_t pid)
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
static int64_t unexplained_bytes(struct heaps *heaps, uint32_t heap, int64_t unsampled)
{
    struct process_heap *process = &heaps->list.items[heap];
    process->has_unseen_blocks |= unsampled != UNKNOWN_BYTES && unsampled < -SUM_TOLERANCE;
    if (unsampled == UNKNOWN_BYTES || process->has_unseen_blocks)
        return UNKNOWN_BYTES;
    const uint64_t held = (uint64_t)MAXIMUM(unsampled, 0);
    return (int64_t)(held - MINIMUM(held, tracker_others(heaps->tracker, heap)));
}

/* A child's sum includes what it has inherited. */
static uint64_t hidden_leaks(struct heaps *heaps, uint32_t heap)
{
    const struct process_heap *process = &heaps->list.items[heap];
    const int64_t exact = unexplained_bytes(heaps, heap, process->unsampled_at_end);
    const uint64_t likely = HIDING_INTERVALS * process->widest_interval;
    if (exact == UNKNOWN_BYTES)
        return likely;
    return process->is_forked ? MINIMUM((uint64_t)exact, likely)
                              : MINIMUM((uint64_t)exact, LARGEST_BLOCK);
}

static void end_heap(struct heaps *heaps, uint32_t heap, enum heap_ending ending)
{
    struct process_heap *process = &heaps->list.items[heap];
    if (process->is_open && ending != HEAP_REPLACED)
        heaps->hidden_leaks += hidden_leaks(heaps, heap);
    if (process->is_open)
        tracker_end_heap(heaps->tracker, heap, ending);
    code_free(&process->code);
    idmap_free(&process->site_of_key);
    *process = (struct process_heap){0};
}

static void map_region(void *state, int32_t pid, const struct region *region)
{
    struct heaps *heaps = state;
    const uint32_t heap = heap_of(heaps, pid);
    code_map(&heaps->list.items[heap].code, heaps->native, pid, region);
    managed_notice(heaps, region->path);
}

/* Without the agent's own frames. */
static stack_id stack_of(struct heaps *heaps, struct process_code *code, int32_t pid,
                         const struct site_record *record, size_t depth, struct site_view *view)
{
    struct native *native = heaps->native;
    const char *agent = profile_string(native->profile, preload_library_path(heaps->preload));
    const uint64_t *addresses = (const uint64_t *)(record + 1);
    native->stack.cut = record->ending == STACK_IS_WHOLE      ? CUT_NOT
                        : record->ending == STACK_IS_TOO_DEEP ? CUT_BY_DEPTH
                                                              : CUT_BY_UNWINDING;
    for (size_t i = 0; i < depth; i++) {
        const struct mapping *mapping = code_find(code, native, pid, addresses[i] - 1);
        if (!mapping) {
            native->stack.cut = CUT_BY_UNWINDING;
            break;
        }
        if (mapping->image->path == agent)
            continue;
        native_add_address(native, tasks_process(&native->tasks, pid)->space, addresses[i], true);
        if (view->shown == NO_ID && !is_runtime_module(mapping->image->name))
            view->shown = ARRAY_LAST(native->stack.frames);
    }
    view->cut = native->stack.cut;
    return stack_finish(&native->stack, 0);
}

/* Asking for its own name would take the thread a system call. One that has ended by now has the
 * name that its process started with. */
static void name_thread(struct heaps *heaps, struct process_heap *process,
                        const struct agent_message *message, int32_t tid)
{
    const struct site_record *record = (const void *)(message + 1);
    struct tasks *tasks = &heaps->native->tasks;
    const int32_t pid = message->pid;
    const bool is_new =
        tid == pid ? !process->is_named : tasks_find(tasks, pid, tid)->thread == NO_ID;
    const uint64_t now = preload_time(heaps->preload);
    if (!is_new && process->named_tid == tid && process->naming_time == now)
        return;
    process->is_named |= tid == pid;
    process->named_tid = tid;
    process->naming_time = now;
    char name[THREAD_NAME_SIZE + 1] = {0};
    memcpy(name, record->name, THREAD_NAME_SIZE);
    struct process_state state;
    if ((tid == pid || pid == message->own_pid) && procfs_thread_state(pid, tid, &state))
        tasks_rename(tasks, pid, tid, state.name);
    else if (is_new)
        tasks_rename(tasks, pid, tid, name);
}

static void take_site(struct heaps *heaps, uint32_t heap, const struct agent_message *message)
{
    const struct site_record *record = (const void *)(message + 1);
    struct process_heap *process = &heaps->list.items[heap];
    struct idmap *sites = &process->site_of_key;
    if (message->size < sizeof *record || idmap_get(sites, record->key) != NO_ID)
        return;
    const int32_t pid = message->pid, tid = record->tid == message->own_pid ? pid : record->tid;
    struct tasks *tasks = &heaps->native->tasks;
    name_thread(heaps, process, message, tid);
    struct task *task = tasks_find(tasks, pid, tid);
    tasks_series(tasks, task, heaps->metrics.allocated);
    const thread_id thread = task->thread;
    struct site_view view = {.shown = NO_ID};
    const stack_id stack = stack_of(heaps, &process->code, pid, record,
                                    (message->size - sizeof *record) / sizeof(uint64_t), &view);
    const site_id site = tracker_site(heaps->tracker, thread, stack);
    idmap_put(sites, record->key, site);
    ARRAY_EXTEND(heaps->views, (size_t)site + 1);
    heaps->views.items[site] = view;
}

/* How many other blocks a sample stands for among those that are held. A busy site's samples come
 * and go, and the peak would be the luckiest of them, so those are kept within what the process
 * really holds. A site that keeps its blocks has no such luck, and a limit would only bias it. */
static double others_held(struct heaps *heaps, uint32_t heap, site_id site,
                          const struct allocation_record *record, double others)
{
    const int64_t unexplained = unexplained_bytes(heaps, heap, record->unsampled);
    if (unexplained == UNKNOWN_BYTES)
        return others;
    const double room = (double)MAXIMUM(record->size + record->padding, 1);
    const struct site_totals totals = tracker_site_totals(heaps->tracker, site);
    /* Sampled by call site, only a busy one can be heavy, even if this stack of it is new. */
    const bool is_heavy = !heaps->watched->options->alloc_interval &&
                          others * room * HEAVY_SHARE >
                              (double)record->unsampled + (double)tracker_held(heaps->tracker);
    const bool is_limited = is_heavy || totals.held < totals.allocated / CHURNING_SHARE;
    return is_limited ? MINIMUM(others, (double)unexplained / room) : others;
}

/* A block that had one chance in ten stands for ten. */
static void take_allocation(struct heaps *heaps, uint32_t heap,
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

static void take_message(struct heaps *heaps, uint32_t heap, const struct agent_message *message)
{
    const void *body = message + 1;
    const int32_t pid = message->pid;
    switch (message->kind) {
    case AGENT_ALLOCATION:
        if (message->size == sizeof(struct allocation_record))
            take_allocation(heaps, heap, body);
        break;
    case AGENT_RELEASE:
        if (message->size == sizeof(uint64_t))
            tracker_release_at(heaps->tracker, heap, *(const uint64_t *)body);
        break;
    case AGENT_SITE:
        take_site(heaps, heap, message);
        break;
    case AGENT_MAPPINGS:
        preload_take_mappings(heaps->preload, message, &heaps->list.items[heap].code.regions,
                              map_region, heaps);
        break;
    case AGENT_CODE:
        code_take(&heaps->list.items[heap].code, message, map_region, heaps);
        break;
    case AGENT_UNSAMPLED:
        if (message->size == sizeof(int64_t))
            heaps->list.items[heap].unsampled_at_end = *(const int64_t *)body;
        break;
    case MESSAGE_GREETING:
        heaps->list.items[heap].is_open = true;
        heaps->list.items[heap].is_forked = ((const struct greeting *)body)->parent;
        heaps->list.items[heap].unsampled_at_end = UNKNOWN_BYTES;
        tasks_process(&heaps->native->tasks, pid)->program = NULL;
        break;
    case MESSAGE_LOSS:
        heaps->lost_records += *(const uint64_t *)body;
        break;
    case MESSAGE_EXEC:
        end_heap(heaps, heap, HEAP_REPLACED);
        break;
    case MESSAGE_END:
        end_heap(heaps, heap, pid == heaps->watched->pid ? HEAP_EXITED_LAST : HEAP_EXITED);
        break;
    default:
        break;
    }
}

void heaps_take(struct heaps *heaps, const struct turn *turn)
{
    const uint32_t heap = heap_of(heaps, turn->first->pid);
    for (const struct agent_message *message = turn->first; message != turn->end;
         message = message_after(message))
        take_message(heaps, heap, message);
}

void heaps_forget(struct heaps *heaps, const struct departures *gone)
{
    ARRAY_EACH (pid, gone->pids) {
        const uint32_t heap = idmap_remove(&heaps->heap_of_pid, (uint32_t)*pid);
        if (heap != NO_ID) {
            end_heap(heaps, heap, HEAP_EXITED);
            ARRAY_PUSH(heaps->vacant, heap);
        }
    }
    if (!gone->heirs)
        return;
    site_id *moved = tracker_move_threads(heaps->tracker, gone->heirs);
    ARRAY_EACH (process, heaps->list)
        idmap_renumber(&process->site_of_key, moved);
    size_t kept = 0;
    for (site_id old = 0; old < heaps->views.count; old++) {
        if (moved[old] != NO_ID) {
            heaps->views.items[moved[old]] = heaps->views.items[old];
            kept = (size_t)moved[old] + 1;
        }
    }
    heaps->views.count = kept;
    free(moved);
}

void heaps_finish(struct heaps *heaps)
{
    for (uint32_t heap = 0; heap < heaps->list.count; heap++)
        end_heap(heaps, heap, HEAP_EXITED_LAST);
}

static uint64_t weight_in(const struct heaps *heaps, metric_id metric, struct site_totals totals)
{
    const struct heap_metrics ids = heaps->metrics;
    /* Notes give only shares, so a count is in thousandths: it may well be 1.5. */
    if (metric == ids.allocations)
        return (uint64_t)MINIMUM(1000 * totals.allocations + 0.5, 0x1p62);
    return metric == ids.held     ? totals.held
           : metric == ids.peak   ? totals.at_peak
           : metric == ids.leaked ? totals.leaked
                                  : totals.allocated;
}

void heaps_count_stacks(struct heaps *heaps, metric_id metric)
{
    struct stack_builder *stack = &heaps->native->stack;
    stack->samples = 0;
    memset(stack->cut_samples, 0, sizeof stack->cut_samples);
    ARRAY_EACH (samples, stack->self_samples)
        *samples = 0;
    for (site_id site = 0; site < heaps->views.count; site++) {
        const struct site_view view = heaps->views.items[site];
        if (view.shown != NO_ID)
            stack_count(stack, view.shown, view.cut,
                        weight_in(heaps, metric, tracker_site_totals(heaps->tracker, site)));
    }
}

uint64_t heaps_mean_interval(const struct heaps *heaps)
{
    const uint32_t chosen = heaps->watched->options->alloc_interval;
    return chosen ? chosen : (uint64_t)MAXIMUM(heaps->variance / MAXIMUM(heaps->bytes, 1), 2);
}

void heaps_free(struct heaps *heaps)
{
    ARRAY_EACH (process, heaps->list) {
        code_free(&process->code);
        idmap_free(&process->site_of_key);
    }
    ARRAY_FREE(heaps->list);
    ARRAY_FREE(heaps->views);
    ARRAY_FREE(heaps->vacant);
    pool_free(&heaps->seen_files);
    pool_free(&heaps->seen_runtimes);
    idmap_free(&heaps->heap_of_pid);
    tracker_free(heaps->tracker);
    native_free(heaps->native);
}
