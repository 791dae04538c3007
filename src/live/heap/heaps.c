#include "live/heap/heaps.h"

#include <math.h>

#include "model/runtime.h"

/* No allocator has given out more. */
#define LARGEST_BLOCK (UINT64_C(1) << 48)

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

static void end_heap(struct heaps *heaps, uint32_t heap, enum heap_ending ending)
{
    struct process_heap *process = &heaps->list.items[heap];
    if (process->is_open)
        tracker_end_heap(heaps->tracker, heap, ending);
    process->is_open = false;
    idmap_free(&process->regions);
    idmap_free(&process->site_of_key);
}

static void map_region(void *native, int32_t pid, const struct region *region)
{
    native_map(native, &(struct mapped){.path = region->path,
                                        .pid = pid,
                                        .start = region->start,
                                        .end = region->end,
                                        .offset = region->offset});
}

/* Without the agent's own frames. */
static stack_id stack_of(struct heaps *heaps, int32_t pid, const struct site_record *record,
                         size_t depth, struct site_view *view)
{
    struct native *native = heaps->native;
    const struct space *space = tasks_process(&native->tasks, pid)->space;
    const char *agent = profile_string(native->profile, preload_library_path(heaps->preload));
    const uint64_t *addresses = (const uint64_t *)(record + 1);
    native->stack.cut = record->ending == STACK_IS_WHOLE      ? CUT_NOT
                        : record->ending == STACK_IS_TOO_DEEP ? CUT_BY_DEPTH
                                                              : CUT_BY_UNWINDING;
    for (size_t i = 0; i < depth; i++) {
        const struct mapping *mapping = space_find(space, addresses[i] - 1);
        if (!mapping) {
            native->stack.cut = CUT_BY_UNWINDING;
            break;
        }
        if (mapping->image->path == agent)
            continue;
        native_add_address(native, space, addresses[i], true);
        if (view->shown == NO_ID && !is_runtime_module(mapping->image->name))
            view->shown = ARRAY_LAST(native->stack.frames);
    }
    view->cut = native->stack.cut;
    return stack_finish(&native->stack, 0);
}

static void take_site(struct heaps *heaps, uint32_t heap, const struct agent_message *message)
{
    const struct site_record *record = (const void *)(message + 1);
    struct idmap *sites = &heaps->list.items[heap].site_of_key;
    if (message->size < sizeof *record || idmap_get(sites, record->key) != NO_ID)
        return;
    const int32_t pid = message->pid, tid = record->tid == message->own_pid ? pid : record->tid;
    struct tasks *tasks = &heaps->native->tasks;
    char name[THREAD_NAME_SIZE + 1] = {0};
    memcpy(name, record->name, THREAD_NAME_SIZE);
    tasks_rename(tasks, pid, tid, name);
    struct task *task = tasks_find(tasks, pid, tid);
    tasks_series(tasks, task, heaps->metrics.allocated);
    const thread_id thread = task->thread;
    struct site_view view = {.shown = NO_ID};
    const stack_id stack =
        stack_of(heaps, pid, record, (message->size - sizeof *record) / sizeof(uint64_t), &view);
    const site_id site = tracker_site(heaps->tracker, thread, stack);
    idmap_put(sites, record->key, site);
    ARRAY_EXTEND(heaps->views, (size_t)site + 1);
    heaps->views.items[site] = view;
}

/* A block that had one chance in ten stands for ten. */
static void take_allocation(struct heaps *heaps, uint32_t heap,
                            const struct allocation_record *record)
{
    const site_id site = idmap_get(&heaps->list.items[heap].site_of_key, record->site_key);
    if (site == NO_ID || record->size > LARGEST_BLOCK || record->interval - 1 >= INT32_MAX)
        return;
    const double size = (double)record->size;
    const double count =
        record->interval == 1 ? 1 : -1 / expm1(-MAXIMUM(size, 1) / (double)record->interval);
    const double bytes = size * count;
    tracker_allocate_at(heaps->tracker, heap, record->address, site, (uint64_t)(bytes + 0.5),
                        count);
    const struct site_view view = heaps->views.items[site];
    /* Notes give only shares, so a count is in thousandths: it may well be 1.5. */
    const double weight = heaps->notes_count_blocks ? 1000 * count : bytes;
    if (view.shown != NO_ID)
        stack_count(&heaps->native->stack, view.shown, view.cut, (uint64_t)(weight + 0.5));
    heaps->samples++;
    heaps->bytes += bytes;
    heaps->variance += bytes * (bytes - size);
    heaps->widest_interval = MAXIMUM(heaps->widest_interval, record->interval);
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
        preload_take_mappings(heaps->preload, message, &heaps->list.items[heap].regions, map_region,
                              heaps->native);
        break;
    case MESSAGE_GREETING:
        heaps->list.items[heap].is_open = true;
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
            heaps->list.items[heap] = (struct process_heap){0};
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

uint64_t heaps_mean_interval(const struct heaps *heaps)
{
    const uint32_t chosen = heaps->watched->options->alloc_interval;
    return chosen ? chosen : (uint64_t)MAXIMUM(heaps->variance / MAXIMUM(heaps->bytes, 1), 2);
}

void heaps_free(struct heaps *heaps)
{
    ARRAY_EACH (process, heaps->list) {
        idmap_free(&process->regions);
        idmap_free(&process->site_of_key);
    }
    ARRAY_FREE(heaps->list);
    ARRAY_FREE(heaps->views);
    ARRAY_FREE(heaps->vacant);
    idmap_free(&heaps->heap_of_pid);
    tracker_free(heaps->tracker);
    native_free(heaps->native);
}
