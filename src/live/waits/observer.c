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
#define SHORTEST_TIMESLICE (MILLISECOND / 10)
#define EARLY_TIME (2 * SECOND)
#define LONGEST_DELAY (MILLISECOND / 5)
#define NAME_INTERVAL (200 * MILLISECOND)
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
    uint64_t due, name_due;
    bool has_run; /* since the last search */
};

struct observed_process {
    pid_t pid;
    ARRAY(struct observed_thread) threads; /* with those that have ended but are still listed */
};

struct observer {
    struct process_tracker *tracker;
    struct process_list tracked;
    pid_t first_pid;
    bool reads_names;
    uint64_t period, start;
    ARRAY(struct observed_process) processes;
    uint32_t account_count, thread_count, spare_files;
    size_t next_process, next_thread; /* where the last round stopped */
    struct event_buffer first_events;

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

static void send_name(const struct thread_probe *probe, const char *name,
                      struct event_buffer *events)
{
    const struct live_event event = {EVENT_NAME, .pid = probe->pid, .tid = probe->tid,
                                     .time = monotonic_now()};
    event_add_with_string(events, event, NULL, 0, name);
}

/* Its first observation is of a thread that has done nothing yet, or of one as we found it. */
static void add_thread(struct observer *observer, struct observed_process *process, pid_t tid,
                       bool may_be_new, struct event_buffer *events)
{
    struct thread_probe probe = {.pid = process->pid, .tid = tid, .time = monotonic_now()};
    struct schedule *schedule = &probe.last.schedule;
    struct process_state state;
    if (!probe_schedule(probe.pid, tid, schedule) || !procfs_thread_state(probe.pid, tid, &state))
        return;
    if (may_be_new) {
        /* The kernel gives its start in steps, and it has lived for at least its totals. */
        const uint64_t start = probe.time - procfs_age(&state),
                       earliest = MAXIMUM(start, observer->search_time),
                       latest = MINIMUM(start + START_TIME_STEP,
                                        probe.time - schedule->running - schedule->ready);
        /* One that is older has been adopted. */
        if (start + 2 * SECOND > observer->search_time) {
            probe.time = MINIMUM(earliest / 2 + latest / 2, latest);
            *schedule = (struct schedule){0};
        }
    }
    probe.last.account = ++observer->account_count;
    observer->thread_count++;
    probe_send_last(&probe, events);
    send_name(&probe, state.name, events);
    ARRAY_PUSH(process->threads, (struct observed_thread){.probe = probe, .has_run = true});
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
    const struct thread_probe *probe = &thread->probe;
    struct process_state state;
    return has_ended(thread) && probe->tid == probe->pid &&
           procfs_thread_state(probe->pid, probe->tid, &state) && !state.is_zombie;
}

static void update_threads(struct observer *observer, struct observed_process *process,
                           struct event_buffer *events)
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
        const uint32_t place = idmap_get(&places, (uint64_t)thread->probe.tid);
        if (place != NO_ID)
            listed.pids.items[place] = 0;
        if (is_taken_over(thread))
            has_heir = true;
        else if (place != NO_ID || !has_ended(thread))
            process->threads.items[kept++] = *thread;
    }
    process->threads.count = kept;
    if (has_heir)
        add_thread(observer, process, process->pid, false, events);
    ARRAY_EACH (tid, listed.pids)
        if (*tid)
            add_thread(observer, process, *tid, observer->search_time != 0, events);
    idmap_free(&places);
    ARRAY_FREE(listed.pids);
}

static void add_new_processes(struct observer *observer)
{
    const uint32_t known_count = observer->tracked.found_count;
    if (process_tracker_found_count(observer->tracker) == known_count)
        return;
    process_tracker_list(observer->tracker, &observer->tracked);
    /* Only the first can be here before the tracker has found it. */
    ARRAY_EACH (process, observer->tracked.list)
        if (process->number >= known_count && (known_count || process->pid != observer->first_pid))
            ARRAY_PUSH(observer->processes, (struct observed_process){.pid = process->pid});
}

static void search(struct observer *observer, struct event_buffer *events)
{
    add_new_processes(observer);
    size_t kept = 0;
    ARRAY_EACH (process, observer->processes) {
        /* Only a thread that has run can have made another. */
        bool has_run = !process->threads.count;
        ARRAY_EACH (thread, process->threads) {
            has_run |= thread->has_run || has_ended(thread);
            thread->has_run = thread->probe.last.sight == SEEN_RUNNING;
        }
        if (has_run)
            update_threads(observer, process, events);
        if (process->threads.count)
            observer->processes.items[kept++] = *process;
        else
            ARRAY_FREE(process->threads);
    }
    observer->processes.count = kept;
}

/* ---- Looking at them ---- */

static void look_at(struct observer *observer, struct observed_thread *thread,
                    struct event_buffer *events)
{
    probe_thread(&thread->probe, &observer->spare_files, events);
    const struct observation_event *seen = &thread->probe.last;
    const uint64_t now = thread->probe.time;
    const uint64_t rest =
        MINIMUM((now - thread->probe.woken) / REST_SHARE,
                MAXIMUM(LONGEST_REST, observer->thread_count * REST_FOR_EACH_THREAD));
    thread->due = now + around(observer, rest);
    thread->has_run |= seen->sight != SEEN_STILL_WAITING;
    observer->has_run |= seen->sight != SEEN_STILL_WAITING;
    struct process_state state;
    if (observer->reads_names && seen->sight != SEEN_STILL_WAITING && now >= thread->name_due &&
        procfs_thread_state(thread->probe.pid, thread->probe.tid, &state)) {
        send_name(&thread->probe, state.name, events);
        /* Threads name themselves, and processes exec, soon after they start. */
        thread->name_due = now + MINIMUM(procfs_age(&state) / 2, NAME_INTERVAL);
    }
    if (seen->sight == SEEN_ENDED) {
        observer->thread_count--;
        /* It may have been taken over, which uses up no pid. */
        observer->searches_to_go = MAXIMUM(observer->searches_to_go, 1);
    }
}

/* Goes on from where the last round stopped. A thread's first look is never put off. */
static void look_around(struct observer *observer, uint64_t now, struct event_buffer *events)
{
    for (; observer->next_process < observer->processes.count; observer->next_process++) {
        const struct observed_process *process = &observer->processes.items[observer->next_process];
        for (; observer->next_thread < process->threads.count; observer->next_thread++) {
            struct observed_thread *thread = &process->threads.items[observer->next_thread];
            if (has_ended(thread) || thread->due > now)
                continue;
            if (thread->probe.woken && monotonic_now() > now + LONGEST_ROUND)
                return;
            look_at(observer, thread, events);
        }
        observer->next_thread = 0;
    }
    observer->next_process = 0;
}

static void collect(void *state, struct event_buffer *events)
{
    struct observer *observer = state;
    const uint64_t now = monotonic_now();
    event_buffer_move(events, &observer->first_events);
    /* On a busy machine we tend to get a processor just as a thread blocks, which would bias the
     * reading. */
    if (now > observer->due + LONGEST_DELAY && ++observer->missed_rounds <= MOST_MISSED_ROUNDS)
        return;
    observer->missed_rounds = 0;
    look_around(observer, now, events);
    const long latest_pid = observer->has_run ? procfs_latest_pid() : observer->latest_pid;
    if (latest_pid != observer->latest_pid)
        observer->searches_to_go = 2;
    observer->latest_pid = latest_pid;
    observer->has_run = false;
    if (process_tracker_found_count(observer->tracker) != observer->tracked.found_count)
        observer->searches_to_go = MAXIMUM(observer->searches_to_go, 1);
    if (observer->searches_to_go && now >= observer->searching.due) {
        observer->searches_to_go--;
        pace_begin(&observer->searching);
        search(observer, events);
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
 * only when the program sleeps. Linux has taken the wish for short timeslices since 6.12. */
static void ask_for_punctual_waking(void)
{
    enum { KEEP_POLICY = 0x08 };
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t timeslice, deadline, period;
    } wish = {.size = sizeof wish,
              .flags = KEEP_POLICY,
              .nice = getpriority(PRIO_PROCESS, 0),
              .timeslice = SHORTEST_TIMESLICE};
    syscall(SYS_sched_setattr, 0, &wish, 0);
    prctl(PR_SET_TIMERSLACK, 1UL);
}

static uint64_t choose_pause(void *state)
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

/* Ends the account of every thread, at `end` if it is gone. */
static void end_all_threads(void *state, uint64_t end, struct event_buffer *events)
{
    struct observer *observer = state;
    event_buffer_move(events, &observer->first_events);
    ARRAY_EACH (process, observer->processes) {
        ARRAY_EACH (thread, process->threads) {
            struct thread_probe *probe = &thread->probe;
            if (!has_ended(thread) && probe_schedule(probe->pid, probe->tid, &(struct schedule){0}))
                probe_thread(probe, &observer->spare_files, events);
            if (has_ended(thread))
                continue;
            probe->last.sight = SEEN_ENDED;
            probe->time = MAXIMUM(probe->time, end);
            probe_send_last(probe, events);
        }
    }
}

struct observer *observer_new(struct process_tracker *tracker, pid_t pid, uint64_t period,
                              bool reads_names)
{
    struct observer *observer = allocate(sizeof *observer);
    *observer = (struct observer){.tracker = tracker,
                                  .first_pid = pid,
                                  .reads_names = reads_names,
                                  .period = period,
                                  .random = monotonic_now(),
                                  .searches_to_go = 1,
                                  .spare_files = MOST_OPEN_FILES};
    ARRAY_PUSH(observer->processes, (struct observed_process){.pid = pid});
    search(observer, &observer->first_events);
    observer->start = observer->search_time = monotonic_now();
    return observer;
}

struct recorder_job observer_job(struct observer *observer)
{
    return (struct recorder_job){observer, collect, choose_pause, .is_sampling = true,
                                 .finish = end_all_threads};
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
    ARRAY_FREE(observer->first_events.words);
    ARRAY_FREE(observer->tracked.list);
    free(observer);
}
