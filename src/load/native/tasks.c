#include "load/native/tasks.h"

#include <string.h>

/* Of code alone. Linux allows a process 65,530 mappings of all kinds by default. */
enum { MOST_MAPPINGS_IN_SPACE = 1 << 16, MOST_MAPPINGS = 1 << 24 };

static struct space *new_space(struct tasks *tasks)
{
    struct space *space = allocate(sizeof *space);
    *space = (struct space){.version = ++tasks->last_version, .users = 1};
    return space;
}

static void leave_space(struct tasks *tasks, struct space *space)
{
    if (--space->users)
        return;
    tasks->mapping_count -= space->mappings.count;
    ARRAY_FREE(space->mappings);
    free(space);
}

void tasks_init(struct tasks *tasks, struct profile *profile, const char *file)
{
    *tasks = (struct tasks){.profile = profile, .file = file};
    tasks->kernel = new_space(tasks);
}

void tasks_free(struct tasks *tasks)
{
    ARRAY_EACH (process, tasks->processes)
        leave_space(tasks, process->space);
    leave_space(tasks, tasks->kernel);
    ARRAY_FREE(tasks->list);
    ARRAY_FREE(tasks->processes);
    idmap_free(&tasks->by_tid);
    idmap_free(&tasks->by_pid);
    pool_free(&tasks->names);
}

struct process *tasks_process(struct tasks *tasks, int32_t pid)
{
    uint32_t id = idmap_get(&tasks->by_pid, (uint32_t)pid);
    if (id == NO_ID) {
        id = (uint32_t)tasks->processes.count;
        ARRAY_PUSH(tasks->processes, (struct process){.pid = pid, .space = new_space(tasks)});
        idmap_put(&tasks->by_pid, (uint32_t)pid, id);
    }
    return &tasks->processes.items[id];
}

static struct task new_task(struct tasks *tasks, int32_t pid, int32_t tid)
{
    const struct process *process = tasks_process(tasks, pid);
    return (struct task){.pid = pid,
                         .tid = tid,
                         .process = (uint32_t)(process - tasks->processes.items),
                         .name = tid ? NULL : "swapper",
                         .thread = NO_ID,
                         .last_metric = NO_ID};
}

static void end_task(const struct tasks *tasks, const struct task *task)
{
    if (task->thread != NO_ID)
        tasks->profile->threads.items[task->thread].has_ended = true;
}

/* For an id that is used again. */
static void replace_task(struct tasks *tasks, struct task *task, int32_t pid, int32_t tid)
{
    end_task(tasks, task);
    *task = new_task(tasks, pid, tid);
}

struct task *tasks_find(struct tasks *tasks, int32_t pid, int32_t tid)
{
    const uint32_t id = idmap_get(&tasks->by_tid, (uint32_t)tid);
    if (id == NO_ID) {
        idmap_put(&tasks->by_tid, (uint32_t)tid, (uint32_t)tasks->list.count);
        ARRAY_PUSH(tasks->list, new_task(tasks, pid, tid));
        return &ARRAY_LAST(tasks->list);
    }
    /* A thread that is exiting has lost its pid. */
    struct task *task = &tasks->list.items[id];
    if (task->pid != pid && pid != UNKNOWN_NUMBER && tid != UNKNOWN_NUMBER)
        replace_task(tasks, task, pid, tid);
    task->found_gone = 0;
    return task;
}

void tasks_rename(struct tasks *tasks, int32_t pid, int32_t tid, const char *name)
{
    struct task *task = tasks_find(tasks, pid, tid);
    task->name = pool_string(&tasks->names, name);
    if (task->thread != NO_ID)
        tasks->profile->threads.items[task->thread].name = thread_string(tasks->profile, name);
}

void tasks_fork(struct tasks *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                int32_t parent_tid, bool inherits)
{
    const char *name = tasks_find(tasks, parent_pid, parent_tid)->name;
    struct task *child = tasks_find(tasks, pid, tid);
    replace_task(tasks, child, pid, tid);
    child->name = name;
    /* For a thread that was already running, perf names the process's parent as its own. */
    if (pid == parent_pid || pid != tid)
        return;
    struct process start = *tasks_process(tasks, parent_pid);
    if (inherits)
        start.space->users++;
    else
        start = (struct process){.space = new_space(tasks)};
    struct process *process = tasks_process(tasks, pid);
    leave_space(tasks, process->space);
    *process = start;
    process->pid = pid;
}

void tasks_set_life(struct tasks *tasks, struct task *task, uint64_t start, uint64_t end,
                    int32_t parent)
{
    task->start = task->start ? task->start : start;
    task->end = task->end ? task->end : end;
    task->parent = task->parent ? task->parent : MAXIMUM(parent, 0);
    if (task->thread == NO_ID)
        return;
    struct thread *thread = &tasks->profile->threads.items[task->thread];
    thread->start = task->start;
    thread->end = task->end;
    thread->parent = task->parent;
}

thread_id tasks_thread(struct tasks *tasks, struct task *task)
{
    if (task->thread == NO_ID) {
        task->thread =
            profile_add_thread(tasks->profile, task->pid, task->tid, task->name, tasks->file);
        tasks_set_life(tasks, task, 0, 0, 0);
    }
    return task->thread;
}

series_id tasks_series(struct tasks *tasks, struct task *task, metric_id metric)
{
    if (task->last_metric == metric)
        return task->last_series;
    task->last_metric = metric;
    task->last_series = profile_series(tasks->profile, metric, tasks_thread(tasks, task));
    return task->last_series;
}

static void drop_empty_processes(struct tasks *tasks, dropped_pids *pids)
{
    bool *has_task = allocate_zeroed(tasks->processes.count, sizeof *has_task);
    ARRAY_EACH (task, tasks->list)
        has_task[task->process] = true;
    uint32_t kept = 0;
    ARRAY_EACH (process, tasks->processes) {
        if (has_task[process - tasks->processes.items]) {
            idmap_put(&tasks->by_pid, (uint32_t)process->pid, kept);
            tasks->processes.items[kept++] = *process;
        } else {
            idmap_remove(&tasks->by_pid, (uint32_t)process->pid);
            leave_space(tasks, process->space);
            ARRAY_PUSH(*pids, process->pid);
        }
    }
    tasks->processes.count = kept;
    free(has_task);
    ARRAY_EACH (task, tasks->list)
        task->process = idmap_get(&tasks->by_pid, (uint32_t)task->pid);
}

void tasks_drop_gone(struct tasks *tasks, uint64_t time, dropped_pids *pids)
{
    /* A process of which only the mappings are known is judged by its first thread. */
    for (size_t i = 0; i < tasks->processes.count; i++) {
        const int32_t pid = tasks->processes.items[i].pid;
        if (idmap_get(&tasks->by_tid, (uint32_t)pid) == NO_ID)
            tasks_find(tasks, pid, pid);
    }
    struct pool names = {0};
    uint32_t kept = 0;
    ARRAY_EACH (task, tasks->list) {
        if (task->found_gone && task->found_gone < time) {
            idmap_remove(&tasks->by_tid, (uint32_t)task->tid);
            end_task(tasks, task);
        } else {
            task->name = pool_string(&names, task->name);
            idmap_put(&tasks->by_tid, (uint32_t)task->tid, kept);
            tasks->list.items[kept++] = *task;
        }
    }
    tasks->list.count = kept;
    pool_free(&tasks->names);
    tasks->names = names;
    drop_empty_processes(tasks, pids);
}

/* The number of mappings that end at or below the address. */
static size_t count_below(const struct space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->mappings.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    const size_t at = count_below(space, address);
    return at < space->mappings.count && space->mappings.items[at].start <= address
               ? &space->mappings.items[at]
               : NULL;
}

static struct space *own_copy(struct tasks *tasks, struct space *shared)
{
    struct space *space = new_space(tasks);
    ARRAY_EACH (mapping, shared->mappings)
        ARRAY_PUSH(space->mappings, *mapping);
    tasks->mapping_count += space->mappings.count;
    shared->users--;
    return space;
}

bool tasks_map(struct tasks *tasks, struct space **slot, struct mapping mapping)
{
    if ((*slot)->mappings.count >= MOST_MAPPINGS_IN_SPACE || tasks->mapping_count >= MOST_MAPPINGS)
        return false;
    if (mapping.start >= mapping.end)
        return true;
    if ((*slot)->users > 1)
        *slot = own_copy(tasks, *slot);
    struct space *space = *slot;
    const size_t count = space->mappings.count;
    ARRAY_RESERVE(space->mappings, count + 2);
    struct mapping *mappings = space->mappings.items;

    const size_t first = count_below(space, mapping.start);
    size_t after = first;
    while (after < count && mappings[after].start < mapping.end)
        after++;
    struct mapping pieces[3];
    size_t piece_count = 0;
    if (first < after && mappings[first].start < mapping.start) {
        pieces[piece_count] = mappings[first];
        pieces[piece_count++].end = mapping.start;
    }
    pieces[piece_count++] = mapping;
    if (first < after && mappings[after - 1].end > mapping.end) {
        pieces[piece_count] = mappings[after - 1];
        pieces[piece_count++].start = mapping.end;
    }
    memmove(mappings + first + piece_count, mappings + after, (count - after) * sizeof *mappings);
    memcpy(mappings + first, pieces, piece_count * sizeof *mappings);
    space->mappings.count = first + piece_count + count - after;
    tasks->mapping_count += space->mappings.count - count;
    space->version = ++tasks->last_version;
    return true;
}
