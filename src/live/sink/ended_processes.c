/* Freeing the state of threads and processes that have ended. No source reports every end, so a
 * sweep now and then asks the kernel which are gone. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/sink/state.h"
#include "model/ended_threads.h"

/* Events about a thread may be dated this long after its end. */
#define LONGEST_DELAY SECOND
#define SWEEP_INTERVAL SECOND

enum { LEAST_NEW_THREADS = 256 };

/* Signal 0 only asks whether the thread exists. */
static bool is_gone(const struct task *task)
{
    return syscall(SYS_tgkill, task->pid, task->tid, 0) != 0 && errno == ESRCH;
}

static void merge_ended_threads(struct sink *sink, const struct idmap *running_pids)
{
    struct profile *profile = sink->profile;
    thread_id *new_ids = profile_merge_ended_threads(profile, running_pids);
    if (!new_ids)
        return;
    if (sink->heap)
        heap_move_threads(sink->heap, new_ids);
    traced_calls_move_threads(&sink->calls, new_ids);
    free(new_ids);
    uint64_t merged = 0;
    ARRAY_EACH (thread, profile->threads)
        merged += thread->merged;
    fact_text(&profile->facts, "run", "ended_threads",
              "%s share rows by name, with exact totals; the %s costliest and the latest have "
              "their own",
              figure_exact(merged).text, figure_exact(KEPT_ENDED_THREADS).text);
}

static void drop_those_without_task(struct live_processes *processes, const struct tasks *tasks)
{
    uint32_t kept = 0;
    ARRAY_EACH (thread, processes->threads) {
        if (idmap_get(&tasks->by_tid, (uint32_t)thread->tid) == NO_ID) {
            idmap_remove(&processes->by_tid, (uint32_t)thread->tid);
            ARRAY_FREE(thread->known_frames);
        } else {
            idmap_put(&processes->by_tid, (uint32_t)thread->tid, kept);
            processes->threads.items[kept++] = *thread;
        }
    }
    processes->threads.count = kept;
    kept = 0;
    ARRAY_EACH (process, processes->list) {
        if (idmap_get(&tasks->by_pid, (uint32_t)process->pid) == NO_ID) {
            idmap_remove(&processes->by_pid, (uint32_t)process->pid);
            idmap_free(&process->mappings);
            free(process->command);
        } else {
            idmap_put(&processes->by_pid, (uint32_t)process->pid, kept);
            processes->list.items[kept++] = *process;
        }
    }
    processes->list.count = kept;
}

void processes_forget_ended(struct sink *sink, uint64_t time)
{
    struct live_processes *processes = &sink->processes;
    struct tasks *tasks = &sink->native->tasks;
    processes->round++;
    if (MAXIMUM(tasks->list.count, processes->threads.count) <
            2 * processes->threads_at_sweep + LEAST_NEW_THREADS ||
        time < processes->sweep_time + SWEEP_INTERVAL)
        return;
    processes_label_threads(sink);
    ticks_keep_threads(sink);
    waits_keep_threads(sink);
    ARRAY_EACH (thread, processes->threads)
        if (idmap_get(&tasks->by_tid, (uint32_t)thread->tid) == NO_ID)
            tasks_find(tasks, thread->pid, thread->tid);
    dropped_pids dropped = {0};
    tasks_drop_gone(tasks, time - MINIMUM(time, LONGEST_DELAY), &dropped);
    ARRAY_EACH (pid, dropped)
        if (sink->heap)
            heap_forget_process(sink->heap, *pid);
    ARRAY_FREE(dropped);
    drop_those_without_task(processes, tasks);

    processes->sweep_time = time;
    processes->threads_at_sweep = 0;
    ARRAY_EACH (task, tasks->list) {
        if (!task->found_gone && is_gone(task))
            task->found_gone = monotonic_now();
        processes->threads_at_sweep += !task->found_gone;
    }
    merge_ended_threads(sink, &tasks->by_pid);
}

void processes_finish(struct sink *sink)
{
    if (sink->profile->threads.count < (size_t)2 * KEPT_ENDED_THREADS)
        return;
    processes_label_threads(sink);
    ARRAY_EACH (task, sink->native->tasks.list)
        if (task->thread != NO_ID && task->tid != sink->options.first_pid && is_gone(task))
            sink->profile->threads.items[task->thread].has_ended = true;
    merge_ended_threads(sink, &(struct idmap){0});
}
