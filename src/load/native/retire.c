#include "load/native/retire.h"

#include "model/thread_merge.h"

#define ENDED_NAME "[ended threads]"

enum { ENDED_KEPT = 4096, RETIRED_AT_ONCE = 1024 };

void tasks_end(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct task *task = tasks_find(tasks, pid, tid);
    if (!task->end_number)
        task->end_number = ++tasks->ends;
}

static void merge_threads(struct tasks *tasks, size_t first_spare)
{
    struct profile *profile = tasks->profile;
    if (tasks->ended_thread == NO_ID)
        tasks->ended_thread =
            profile_add_thread(profile, UNKNOWN_NUMBER, UNKNOWN_NUMBER, ENDED_NAME, tasks->file);
    bool *is_merged = allocate_zeroed(profile->threads.count, sizeof *is_merged);
    for (size_t i = first_spare; i < tasks->spare_threads.count; i++) {
        is_merged[tasks->spare_threads.items[i]] = true;
        profile->threads.items[tasks->spare_threads.items[i]] =
            profile->threads.items[tasks->ended_thread];
    }
    profile_merge_threads(profile, is_merged, tasks->ended_thread);
    free(is_merged);
}

/* Keeps the processes that still have a task. */
static void drop_processes(struct tasks *tasks)
{
    ARRAY(struct process) kept = {0};
    idmap_free(&tasks->by_pid);
    ARRAY_EACH (task, tasks->list) {
        if (idmap_get(&tasks->by_pid, (uint32_t)task->pid) == NO_ID) {
            idmap_put(&tasks->by_pid, (uint32_t)task->pid, (uint32_t)kept.count);
            ARRAY_PUSH(kept, tasks->processes.items[task->process]);
            ARRAY_LAST(kept).space->users++;
        }
        task->process = idmap_get(&tasks->by_pid, (uint32_t)task->pid);
    }
    ARRAY_EACH (process, tasks->processes)
        tasks_leave_space(tasks, process->space);
    tasks->processes.count = 0;
    ARRAY_EACH (process, kept)
        ARRAY_PUSH(tasks->processes, *process);
    ARRAY_FREE(kept);
}

bool tasks_retire(struct tasks *tasks)
{
    if (tasks->ends < tasks->retired + ENDED_KEPT + RETIRED_AT_ONCE ||
        !profile_can_merge_threads(tasks->profile))
        return false;
    tasks->retired = tasks->ends - ENDED_KEPT;
    const size_t first_spare = tasks->spare_threads.count;
    uint32_t kept = 0;
    idmap_free(&tasks->by_tid);
    ARRAY_EACH (task, tasks->list) {
        if (!task->end_number || task->end_number > tasks->retired) {
            idmap_put(&tasks->by_tid, (uint32_t)task->tid, kept);
            tasks->list.items[kept++] = *task;
        } else if (task->thread != NO_ID) {
            ARRAY_PUSH(tasks->spare_threads, task->thread);
        }
    }
    tasks->list.count = kept;
    drop_processes(tasks);
    merge_threads(tasks, first_spare);
    return true;
}
