#include "live/turnover.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system.h"
#include "live/sampler/recording.h"
#include "model/ended_threads.h"

/* Records about a thread may be dated this long after its end. */
#define LONGEST_ECHO SECOND
#define SWEEP_INTERVAL SECOND

enum { LEAST_NEW_TASKS = 256 };

void label_threads(const struct watched *watched)
{
    ARRAY_EACH (thread, watched->profile->threads) {
        /* The pid of one that has ended may be another process's by now. */
        const struct identity *known = thread->has_ended && (thread->command || thread->merged)
                                           ? NULL
                                           : family_identity(&watched->family, (pid_t)thread->pid);
        if (!known)
            continue;
        if (known->rank != NO_RANK)
            thread->rank = known->rank;
        /* It may have run another program since we last looked. */
        const bool is_outdated =
            thread->tid == thread->pid && thread->name && strcmp(thread->name, known->name) != 0;
        thread->command = is_outdated ? NULL : thread_string(watched->profile, known->command);
    }
}

/* The agent in such a process gives its threads the numbers that they have there. */
static bool has_own_numbers(pid_t pid)
{
    char *path = format_string("/proc/%d/ns/pid", pid);
    struct stat own, other;
    const bool is_apart = stat(path, &other) == 0 && stat("/proc/self/ns/pid", &own) == 0 &&
                          own.st_ino != other.st_ino;
    free(path);
    return is_apart;
}

/* Signal 0 is never sent. */
static bool is_gone(const struct watched *watched, const struct task *task)
{
    if (syscall(SYS_tgkill, task->pid, task->tid, 0) == 0 || errno != ESRCH)
        return false;
    const bool is_told_by_agent = watched->coverage.is_preloaded || !watched->recording;
    return !is_told_by_agent || !has_own_numbers(task->pid);
}

static void merge(struct profile *profile, const struct idmap *running_pids,
                  struct departures *gone)
{
    gone->heirs = profile_merge_ended_threads(profile, running_pids);
    if (!gone->heirs)
        return;
    uint64_t merged = 0;
    ARRAY_EACH (thread, profile->threads)
        merged += thread->merged;
    fact_text(&profile->facts, "run", "ended_threads",
              "%s share rows by name, with exact totals; the %s costliest and the latest have "
              "their own",
              figure_exact(merged).text, figure_exact(KEPT_ENDED_THREADS).text);
}

bool turnover_sweep(struct turnover *turnover, struct watched *watched, struct departures *gone)
{
    struct tasks none = {0}, *tasks = watched->tasks ? watched->tasks : &none;
    const uint64_t now = monotonic_now();
    const size_t known = MAXIMUM(tasks->list.count, watched->family.identities.count);
    if (known < 2 * turnover->survivors + LEAST_NEW_TASKS || now < turnover->swept + SWEEP_INTERVAL)
        return false;
    struct profile *profile = watched->profile;
    label_threads(watched);
    /* Its records may still be waiting in a recorder, so a task stays until they have been read. */
    const uint64_t read =
        watched->recording ? watched->recording->time : profile->samples.clock.last;
    if (watched->tasks)
        tasks_drop_gone(tasks, read - MINIMUM(read, LONGEST_ECHO), &gone->pids);
    *turnover = (struct turnover){.swept = now};
    ARRAY_EACH (task, tasks->list) {
        if (!task->found_gone && is_gone(watched, task))
            task->found_gone = monotonic_now();
        turnover->survivors += !task->found_gone;
    }
    turnover->survivors = MAXIMUM(turnover->survivors, watched->family.members.count);
    family_forget(&watched->family, &tasks->by_pid);
    merge(profile, &tasks->by_pid, gone);
    return true;
}

bool turnover_finish(struct watched *watched, struct departures *gone)
{
    if (!watched->tasks || watched->profile->threads.count < (size_t)2 * KEPT_ENDED_THREADS)
        return false;
    label_threads(watched);
    ARRAY_EACH (task, watched->tasks->list)
        if (task->thread != NO_ID && task->tid != watched->pid && is_gone(watched, task))
            watched->profile->threads.items[task->thread].has_ended = true;
    merge(watched->profile, &(struct idmap){0}, gone);
    return true;
}

void departures_free(struct departures *gone)
{
    ARRAY_FREE(gone->pids);
    free(gone->heirs);
}
