#include "live/waits/observer.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/table.h"
#include "live/pace.h"

/* A sleeper is left alone for this long at most, or for longer among many. */
#define LONGEST_REST (10 * MILLISECOND)
#define REST_FOR_EACH_THREAD (MILLISECOND / 2)
/* The longer we hold a processor, the less the program is as it would be without us. */
#define LONGEST_ROUND (MILLISECOND / 5)
#define SHORTEST_TURN (MILLISECOND / 10)
#define EARLY_TIME (2 * SECOND)
#define LONGEST_DELAY (MILLISECOND / 5)
#define START_TIME_STEP (10 * MILLISECOND)

enum {
    /* It takes no more than this part of a core, as 1/N. */
    CORE_SHARE = 60,
    /* A short run needs more looks, and cannot cost much. */
    EARLY_CORE_SHARE = 8,
    SEARCH_SHARE = 100,
    /* A sleeper's rest is this part of its sleep so far, which bounds the error in its length. */
    REST_SHARE = 16,
    ROUNDS_AVERAGED = 16,
    MOST_MISSED_ROUNDS = 4,
    MOST_OPEN_FILES = 256,
};

struct observed_thread {
    struct thread_probe probe;
    uint64_t due;
    bool has_run; /* since the last search */
};

struct observed_process {
    pid_t pid;
    ARRAY(struct observed_thread) threads; /* with those that have ended but are still listed */
};

struct observer {
    pid_t keeper;
    uint64_t period, start;
    ARRAY(struct observed_process) processes;
    ARRAY(uint32_t) free_slots;
    uint32_t slot_count, spare_files;
    size_t next_process, next_thread; /* where the last round stopped */
    struct text first_observations;

    uint64_t search_time;    /* whatever is found next began after this */
    long latest_pid;         /* on this host, as of then */
    unsigned searches_to_go; /* a new pid is given out a moment before its thread is listed */
    bool has_run;            /* any thread, in this round */
    struct pace searching;
    uint64_t due, random;
    unsigned missed_rounds; /* in a row */
    uint64_t cpu_time, round_cost;
};

static bool has_ended(const struct observed_thread *thread)
{
    return thread->probe.last.sight == SEEN_ENDED;
}

/* From half of it to one and a half times it. */
static uint64_t around(struct observer *observer, uint64_t time)
{
    return time / 2 + hash_number(++observer->random) % (time + 1);
}

/* ---- Finding threads ---- */

/* Its first observation is of a thread that has done nothing yet, or of one as we found it. */
static void add_thread(struct observer *observer, struct observed_process *process, pid_t tid,
                       bool may_be_new, struct text *observations)
{
    struct observation first = {.pid = process->pid, .tid = tid, .time = monotonic_now()};
    struct process_state state;
    if (!probe_schedule(first.pid, tid, &first.schedule) ||
        !procfs_thread_state(first.pid, tid, &state))
        return;
    if (may_be_new) {
        const uint64_t start = first.time - procfs_age(&state),
                       earliest = MAXIMUM(start, observer->search_time),
                       latest = MINIMUM(start + START_TIME_STEP,
                                        first.time - first.schedule.running - first.schedule.ready);
        /* One that is older has been adopted. */
        if (start + SECOND > observer->search_time) {
            first.time = MINIMUM(earliest / 2 + latest / 2, latest);
            first.schedule = (struct schedule){0};
        }
    }
    memcpy(first.name, state.name, sizeof first.name - 1);
    first.slot = observer->free_slots.count
                     ? observer->free_slots.items[--observer->free_slots.count]
                     : observer->slot_count++;
    text_add_n(observations, (const char *)&first, sizeof first);
    ARRAY_PUSH(process->threads, (struct observed_thread){.probe.last = first, .has_run = true});
}

/* The folder has a link for each, which spares listing it. */
static bool knows_all_threads(const struct observed_process *process)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    ARRAY_EACH (thread, process->threads)
        if (has_ended(thread))
            return false;
    return stat(path, &status) == 0 && status.st_nlink == process->threads.count + 2;
}

/* A thread that calls exec gets the number of the first, which ends. */
static bool is_taken_over(const struct observed_thread *thread)
{
    const struct observation *last = &thread->probe.last;
    struct process_state state;
    return has_ended(thread) && last->tid == last->pid &&
           procfs_thread_state(last->pid, last->tid, &state) && !state.is_zombie;
}

static void update_threads(struct observer *observer, struct observed_process *process,
                           struct text *observations)
{
    if (knows_all_threads(process))
        return;
    struct pid_list listed = procfs_threads(process->pid);
    struct idmap places = {0};
    for (uint32_t i = 0; i < listed.pids.count; i++)
        idmap_put(&places, (uint64_t)listed.pids.items[i], i);
    size_t kept = 0;
    bool has_heir = false;
    ARRAY_EACH (thread, process->threads) {
        const uint32_t place = idmap_get(&places, (uint64_t)thread->probe.last.tid);
        if (place != NO_ID)
            listed.pids.items[place] = 0;
        if (is_taken_over(thread))
            has_heir = true;
        else if (place != NO_ID || !has_ended(thread))
            process->threads.items[kept++] = *thread;
    }
    process->threads.count = kept;
    if (has_heir)
        add_thread(observer, process, process->pid, false, observations);
    ARRAY_EACH (tid, listed.pids)
        if (*tid)
            add_thread(observer, process, *tid, observer->search_time != 0, observations);
    idmap_free(&places);
    ARRAY_FREE(listed.pids);
}

/* Only a thread that has run can have made a thread or a process. */
static void search_process(struct observer *observer, struct observed_process *process,
                           struct pid_list *children, struct text *observations)
{
    bool has_run = !process->threads.count;
    ARRAY_EACH (thread, process->threads)
        has_run |= thread->has_run || has_ended(thread);
    if (has_run)
        update_threads(observer, process, observations);
    ARRAY_EACH (thread, process->threads) {
        if (thread->has_run && !has_ended(thread))
            procfs_children_of_thread(process->pid, thread->probe.last.tid, children);
        thread->has_run = thread->probe.last.sight == SEEN_RUNNING;
    }
}

static void search(struct observer *observer, struct text *observations)
{
    struct idmap known = {0};
    struct pid_list children = {0};
    /* The shell that started us has us among its children. */
    idmap_put(&known, (uint64_t)getpid(), 0);
    ARRAY_EACH (process, observer->processes)
        idmap_put(&known, (uint64_t)process->pid, 0);
    if (observer->keeper)
        procfs_children_of_thread(observer->keeper, observer->keeper, &children);
    size_t kept = 0;
    for (size_t i = 0; i < observer->processes.count; i++) {
        struct observed_process *process = &observer->processes.items[i];
        search_process(observer, process, &children, observations);
        if (process->threads.count)
            observer->processes.items[kept++] = *process;
        else
            ARRAY_FREE(process->threads);
        ARRAY_EACH (child, children.pids) {
            if (idmap_get(&known, (uint64_t)*child) == NO_ID)
                ARRAY_PUSH(observer->processes, (struct observed_process){.pid = *child});
            idmap_put(&known, (uint64_t)*child, 0);
        }
        children.pids.count = 0;
    }
    observer->processes.count = kept;
    ARRAY_FREE(children.pids);
    idmap_free(&known);
}

/* ---- Looking at them ---- */

static void look_at(struct observer *observer, struct observed_thread *thread,
                    struct text *observations)
{
    probe_thread(&thread->probe, &observer->spare_files, observations);
    const struct observation *seen = &thread->probe.last;
    const uint64_t threads = observer->slot_count - observer->free_slots.count;
    const uint64_t rest = MINIMUM((seen->time - thread->probe.woken) / REST_SHARE,
                                  MAXIMUM(LONGEST_REST, threads * REST_FOR_EACH_THREAD));
    thread->due = seen->time + around(observer, rest);
    thread->has_run |= seen->sight != SEEN_STILL_WAITING;
    observer->has_run |= seen->sight != SEEN_STILL_WAITING;
    if (seen->sight == SEEN_ENDED) {
        ARRAY_PUSH(observer->free_slots, seen->slot);
        /* It may have been taken over, which uses up no pid. */
        observer->searches_to_go = MAXIMUM(observer->searches_to_go, 1);
    }
}

static void pass_on_first_observations(struct observer *observer, struct text *observations)
{
    if (observer->first_observations.length)
        text_add_n(observations, observer->first_observations.data,
                   observer->first_observations.length);
    text_free(&observer->first_observations);
}

/* Goes on from where the last round stopped. A thread's first look is never put off. */
static void look_around(struct observer *observer, uint64_t now, struct text *observations)
{
    for (; observer->next_process < observer->processes.count; observer->next_process++) {
        const struct observed_process *process = &observer->processes.items[observer->next_process];
        for (; observer->next_thread < process->threads.count; observer->next_thread++) {
            struct observed_thread *thread = &process->threads.items[observer->next_thread];
            if (has_ended(thread) || thread->due > now)
                continue;
            if (thread->probe.woken && monotonic_now() > now + LONGEST_ROUND)
                return;
            look_at(observer, thread, observations);
        }
        observer->next_thread = 0;
    }
    observer->next_process = 0;
}

void observer_collect(void *state, struct text *observations)
{
    struct observer *observer = state;
    const uint64_t now = monotonic_now();
    pass_on_first_observations(observer, observations);
    /* What makes way for us at last is often that a thread begins to wait. */
    if (now > observer->due + LONGEST_DELAY && ++observer->missed_rounds <= MOST_MISSED_ROUNDS)
        return;
    observer->missed_rounds = 0;
    look_around(observer, now, observations);
    const long latest_pid = observer->has_run ? procfs_latest_pid() : observer->latest_pid;
    if (latest_pid != observer->latest_pid)
        observer->searches_to_go = 2;
    observer->latest_pid = latest_pid;
    observer->has_run = false;
    if (observer->searches_to_go && now >= observer->searching.due) {
        observer->searches_to_go--;
        pace_begin(&observer->searching);
        search(observer, observations);
        pace_end(&observer->searching, 0,
                 now - observer->start < EARLY_TIME ? EARLY_CORE_SHARE : SEARCH_SHARE);
        observer->search_time = now;
    } else if (!observer->searches_to_go) {
        observer->search_time = now;
    }
}

static uint64_t next_due(const struct observer *observer, uint64_t now)
{
    uint64_t due = observer->searches_to_go ? now : now + LONGEST_REST;
    ARRAY_EACH (process, observer->processes)
        ARRAY_EACH (thread, process->threads)
            if (!has_ended(thread) && (due = MINIMUM(due, thread->due)) <= now)
                return now;
    return due;
}

/* Or the kernel would wake us together with the program's own timers, and on a busy machine run us
 * only when the program sleeps. Linux has taken the wish for short turns since 6.12. */
static void ask_for_punctual_waking(void)
{
    enum { KEEP_POLICY = 0x08 };
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t turn, deadline, period;
    } wish = {.size = sizeof wish,
              .flags = KEEP_POLICY,
              .nice = getpriority(PRIO_PROCESS, 0),
              .turn = SHORTEST_TURN};
    syscall(SYS_sched_setattr, 0, &wish, 0);
    prctl(PR_SET_TIMERSLACK, 1UL);
}

uint64_t observer_pause(void *state)
{
    struct observer *observer = state;
    if (!observer->cpu_time)
        ask_for_punctual_waking();
    /* An average, so that the pause does not depend on what has just been seen. */
    const uint64_t cpu_time = own_thread_time(), now = monotonic_now();
    if (!observer->missed_rounds) {
        observer->round_cost =
            (observer->round_cost * (ROUNDS_AVERAGED - 1) + cpu_time - observer->cpu_time) /
            ROUNDS_AVERAGED;
        observer->cpu_time = cpu_time;
    }
    const uint64_t share = now - observer->start < EARLY_TIME ? EARLY_CORE_SHARE : CORE_SHARE;
    const uint64_t rest = observer->missed_rounds ? 0 : observer->round_cost * share;
    const uint64_t pause = around(observer, MAXIMUM(observer->period, rest));
    observer->due = MAXIMUM(now + pause, next_due(observer, now));
    return observer->due - now;
}

struct observer *observer_new(pid_t pid, pid_t keeper, uint64_t period)
{
    struct observer *observer = allocate(sizeof *observer);
    *observer = (struct observer){.keeper = keeper,
                                  .period = period,
                                  .random = monotonic_now(),
                                  .searches_to_go = 1,
                                  .spare_files = MOST_OPEN_FILES};
    ARRAY_PUSH(observer->processes, (struct observed_process){.pid = pid});
    search(observer, &observer->first_observations);
    observer->start = observer->search_time = monotonic_now();
    return observer;
}

void observer_finish(struct observer *observer, uint64_t end, struct text *observations)
{
    pass_on_first_observations(observer, observations);
    ARRAY_EACH (process, observer->processes) {
        ARRAY_EACH (thread, process->threads) {
            if (has_ended(thread))
                continue;
            struct observation last = thread->probe.last;
            if (probe_schedule(last.pid, last.tid, &(struct schedule){0})) {
                probe_thread(&thread->probe, &observer->spare_files, observations);
                if (has_ended(thread))
                    continue;
                last = thread->probe.last;
            }
            last.sight = SEEN_ENDED;
            last.time = MAXIMUM(last.time, end);
            last.stack_size = 0;
            text_add_n(observations, (const char *)&last, sizeof last);
        }
    }
}

void observer_free(struct observer *observer)
{
    if (!observer)
        return;
    ARRAY_EACH (process, observer->processes) {
        ARRAY_EACH (thread, process->threads)
            probe_close(&thread->probe, &observer->spare_files);
        ARRAY_FREE(process->threads);
    }
    ARRAY_FREE(observer->processes);
    ARRAY_FREE(observer->free_slots);
    text_free(&observer->first_observations);
    free(observer);
}
