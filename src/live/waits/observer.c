#include "live/waits/observer.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/table.h"
#include "base/thread.h"
#include "live/pace.h"

/* A sleeper is left alone for this long at most, or for longer among many. */
#define LONGEST_REST (10 * MILLISECOND)
#define REST_FOR_EACH_THREAD (MILLISECOND / 2)
/* The longer we hold a processor, the less the program is as it would be without us. */
#define LONGEST_ROUND (MILLISECOND / 5)
#define EARLY_TIME (2 * SECOND)
#define EARLY_CONTENTION (4 * SECOND)
#define LONGEST_LULL (200 * MILLISECOND)
#define LONGEST_DELAY (MILLISECOND / 5)
#define NAME_INTERVAL (200 * MILLISECOND)
#define PYTHON_NAME_INTERVAL SECOND
#define LONGEST_CALL_SITE_INTERVAL (10 * MILLISECOND)
#define START_TIME_STEP (10 * MILLISECOND)

enum {
    /* It takes no more than this part of a core, as 1/N. */
    CORE_DIVISOR = 60,
    /* A short run needs more looks, and cannot cost much. */
    EARLY_CORE_DIVISOR = 8,
    SEARCH_DIVISOR = 100,
    /* A sleeper's rest is this part of its sleep so far, which bounds the error in its length. */
    REST_SHARE = 16,
    /* Call sites are read at intervals of this part of the run so far. */
    CALL_SITE_SHARE = 500,
    ROUNDS_AVERAGED = 16,
    MOST_MISSED_ROUNDS = 4,
    MOST_OPEN_FILES = 384,
};

struct observed_thread {
    struct thread_probe probe;
    uint64_t due, name_due, call_sites_due;
    uint64_t named_timeslices; /* when its name was read, if it was asleep then */
    uint64_t python_name_due, python_name_interval, offer_due;
    bool has_python_name;
    bool has_run;  /* since the last search */
    pid_t own_tid; /* in its pid namespace; 0 until that is needed */
};

struct observed_process {
    pid_t pid;
    ARRAY(struct observed_thread) threads; /* with those that have ended but are still listed */
    struct python_process python;
};

struct observer {
    struct process_tracker *tracker;
    struct process_list tracked;
    pid_t first_pid;
    bool reads_names;
    uint64_t period, start;
    ARRAY(struct observed_process) processes;
    uint32_t account_count, thread_count;
    struct probe_resources resources;
    struct python_sampler *python_sampler;     /* or NULL */
    struct call_site_reader *call_site_reader; /* or NULL */
    size_t next_process, next_thread;          /* where the last round stopped */

    uint64_t search_time;    /* whatever is found next began after this */
    long latest_pid;         /* on this host, as of then */
    unsigned searches_to_go; /* a new pid is given out a moment before its thread is listed */
    bool has_run;            /* any thread, in this round */
    struct pace searching;
    pid_t sought_holder; /* the last for which a search did not wait its turn */
    uint64_t due, random;
    unsigned missed_rounds; /* in a row */
    uint64_t cpu_time, round_cost;
    /* When a running thread was last seen to hold another up, and for how long that has gone on. */
    uint64_t last_contention, contended_time;
};

static bool has_ended(const struct observed_thread *thread)
{
    return thread->probe.last.observed == SEEN_ENDED;
}

/* From half of it to one and a half times it. */
static uint64_t around(struct observer *observer, uint64_t time)
{
    return time / 2 + hash_number(++observer->random) % (time + 1);
}

/* ---- Finding threads ---- */

/* It is dated before the reading, so that it cannot replace a name that came after. */
static void send_name(const struct thread_probe *probe, const char *name,
                      struct event_buffer *events)
{
    const struct live_event event = {EVENT_NAME, .pid = probe->pid, .tid = probe->tid,
                                     .time = probe->time};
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
    send_name(&probe, state.name, events);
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
            probe.last.is_new = true;
        }
    }
    probe.last.account = ++observer->account_count;
    probe.last.parent = tid == probe.pid ? state.parent : probe.pid;
    if (!probe.last.is_new)
        probe_start_io(&probe);
    observer->thread_count++;
    probe_send_last(&probe, events);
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

/* Its number may be a new thread's. One that calls exec gets that of the first, which ends. */
static bool is_tid_reused(const struct observed_thread *thread)
{
    const struct thread_probe *probe = &thread->probe;
    struct process_state state;
    return has_ended(thread) && procfs_thread_state(probe->pid, probe->tid, &state) &&
           !state.is_zombie;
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
    bool has_new_leader = false;
    ARRAY_EACH (thread, process->threads) {
        const uint32_t place = idmap_get(&places, (uint64_t)thread->probe.tid);
        const bool is_replaced = place != NO_ID && is_tid_reused(thread);
        const bool is_leader = thread->probe.tid == process->pid;
        if (place != NO_ID && (is_leader || !is_replaced))
            listed.pids.items[place] = 0;
        has_new_leader |= is_replaced && is_leader;
        if (!is_replaced && (place != NO_ID || !has_ended(thread)))
            process->threads.items[kept++] = *thread;
    }
    process->threads.count = kept;
    if (has_new_leader)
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
            thread->has_run = thread->probe.last.observed == SEEN_RUNNING;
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

static pid_t own_tid_of(struct observed_thread *thread)
{
    if (!thread->own_tid)
        thread->own_tid = procfs_own_tid(thread->probe.tid);
    return thread->own_tid;
}

/* NULL unless it is one of ours. A file lock is a process's, which tells the thread only if there
 * is one. */
static struct observed_thread *find_holder(const struct observer *observer,
                                           struct observed_thread *waiter)
{
    const struct awaited_lock *lock = &waiter->probe.lock;
    const bool is_of_file = lock->type == LOCK_OF_FILE;
    /* Outside a container, a lock in shared memory may be another process's. */
    const bool may_be_apart =
        lock->holder && !is_of_file && own_tid_of(waiter) == waiter->probe.tid;
    ARRAY_EACH (process, observer->processes) {
        if (is_of_file && process->pid == lock->holder && process->threads.count == 1 &&
            !has_ended(process->threads.items))
            return process->threads.items;
        ARRAY_EACH (thread, process->threads)
            if (!is_of_file && lock->holder && !has_ended(thread) &&
                (may_be_apart
                     ? thread->probe.tid == lock->holder
                     : process->pid == waiter->probe.pid && own_tid_of(thread) == lock->holder))
                return thread;
    }
    return NULL;
}

static struct python_process *python_of(const struct observer *observer, pid_t pid)
{
    ARRAY_EACH (process, observer->processes)
        if (process->pid == pid && python_is_readable(&process->python))
            return &process->python;
    return NULL;
}

static struct observed_thread *find_gil_holder(struct observed_process *process, uint64_t state)
{
    ARRAY_EACH (thread, process->threads) {
        if (!state || has_ended(thread))
            continue;
        python_identify(&thread->probe.python, thread->probe.tid);
        if (interpreter_thread_has(&process->python.interpreter, &thread->probe.python, state))
            return thread;
    }
    return NULL;
}

static void look_at_holder(struct observer *observer, struct observed_process *process,
                           struct observed_thread *waiter, struct event_buffer *events)
{
    const struct thread_probe *probe = &waiter->probe;
    struct observed_thread *holder = probe->lock.type == LOCK_OF_GIL
                                         ? find_gil_holder(process, probe->lock.python_holder)
                                         : find_holder(observer, waiter);
    /* It has been handed the GIL, and has yet to wake. */
    holder = holder == waiter && probe->lock.type == LOCK_OF_GIL ? NULL : holder;
    /* It may be a new process, which the next look will know. */
    if (!holder && probe->lock.type == LOCK_OF_FILE && probe->last.observed == SEEN_WAITING &&
        process_tracker_found_count(observer->tracker) != observer->tracked.found_count) {
        if (probe->lock.holder != observer->sought_holder)
            observer->searching.due = 0;
        observer->sought_holder = probe->lock.holder;
        return;
    }
    /* Its own time may be long in coming, if it has slept for long. */
    if (holder && probe->lock.type != LOCK_OF_THREAD_END &&
        holder->probe.time + LONGEST_ROUND < probe->time) {
        probe_thread(&holder->probe, python_of(observer, holder->probe.pid), &observer->resources,
                     events);
        holder->has_run |= holder->probe.last.observed != SEEN_STILL_WAITING;
        observer->has_run |= holder->has_run;
        observer->thread_count -= has_ended(holder);
    }
    if (holder && holder->probe.last.observed == SEEN_RUNNING &&
        (probe->lock.type == LOCK_OF_MUTEX || probe->lock.type == LOCK_OF_RWLOCK)) {
        observer->contended_time += MINIMUM(probe->time - observer->last_contention, LONGEST_LULL);
        observer->last_contention = probe->time;
    }
    struct holder_event body = {probe->last.account,
                                .holder_account = holder ? holder->probe.last.account : 0,
                                .is_same_hold = probe->lock.is_same_hold};
    struct process_state state;
    if (!holder && probe->lock.type == LOCK_OF_FILE && probe->lock.holder &&
        procfs_state(probe->lock.holder, &state)) {
        body.holder_pid = probe->lock.holder;
        send_name(&(struct thread_probe){.pid = body.holder_pid,
                                         .tid = body.holder_pid,
                                         .time = probe->time},
                  state.name, events);
    }
    event_add(events,
              (struct live_event){EVENT_HOLDER, .pid = probe->pid, .tid = probe->tid,
                                  .time = monotonic_now()},
              &body, sizeof body);
}

/* NULL unless the process has a Python that we can read. */
static struct python_process *update_python(struct observer *observer,
                                            struct observed_process *process, pid_t tid,
                                            struct event_buffer *events)
{
    const struct live_event event = {.pid = process->pid, .tid = tid, .time = monotonic_now()};
    if (python_update(&process->python, observer->resources.python, event, events))
        ARRAY_EACH (thread, process->threads)
            probe_forget_place(&thread->probe);
    return python_is_readable(&process->python) ? &process->python : NULL;
}

/* For a thread that has run. The first keeps the name of its program, as in any process. */
static void follow_python_thread(struct observer *observer, struct python_process *python,
                                 struct observed_thread *thread, struct event_buffer *events)
{
    struct thread_probe *probe = &thread->probe;
    if (observer->python_sampler && probe->time >= thread->offer_due) {
        python_sampler_follow(observer->python_sampler, python, probe->pid, probe->tid);
        thread->offer_due = probe->time + NAME_INTERVAL;
    }
    if (probe->tid == probe->pid || probe->time < thread->python_name_due)
        return;
    const struct live_event event = {.pid = probe->pid, .tid = probe->tid, .time = probe->time};
    const uint64_t state =
        python_begin(python, observer->resources.python, &probe->python, probe->tid);
    thread->has_python_name |= state && python_send_name(python, state, event, events);
    thread->python_name_interval =
        MINIMUM(2 * thread->python_name_interval + MILLISECOND, PYTHON_NAME_INTERVAL);
    thread->python_name_due = probe->time + thread->python_name_interval;
}

static void read_call_sites(struct observer *observer, struct observed_thread *thread,
                            struct event_buffer *events)
{
    const struct thread_probe *probe = &thread->probe;
    if (!observer->call_site_reader || probe->last.observed != SEEN_RUNNING ||
        probe->time < thread->call_sites_due)
        return;
    const uint64_t rest =
        call_site_reader_read(observer->call_site_reader, probe, &observer->resources, events);
    const uint64_t interval =
        MINIMUM((probe->time - observer->start) / CALL_SITE_SHARE, LONGEST_CALL_SITE_INTERVAL);
    thread->call_sites_due = probe->time + around(observer, MAXIMUM(interval, rest));
}

static void look_at(struct observer *observer, struct observed_process *process,
                    struct observed_thread *thread, struct event_buffer *events)
{
    struct python_process *python = update_python(observer, process, thread->probe.tid, events);
    probe_thread(&thread->probe, python, &observer->resources, events);
    read_call_sites(observer, thread, events);
    if (thread->probe.lock.type != NO_LOCK)
        look_at_holder(observer, process, thread, events);
    /* One that goes to sleep at once may have had no name at its first look. */
    if (python && !has_ended(thread) &&
        (thread->probe.last.observed != SEEN_STILL_WAITING ||
         (!thread->has_python_name && thread->python_name_interval < NAME_INTERVAL)))
        follow_python_thread(observer, python, thread, events);
    const struct observation_event *seen = &thread->probe.last;
    const uint64_t now = thread->probe.time;
    const uint64_t rest =
        MINIMUM((now - thread->probe.woken) / REST_SHARE,
                MAXIMUM(LONGEST_REST, observer->thread_count * REST_FOR_EACH_THREAD));
    thread->due = now + around(observer, rest);
    thread->has_run |= seen->observed != SEEN_STILL_WAITING;
    observer->has_run |= seen->observed != SEEN_STILL_WAITING;
    struct process_state state;
    const bool may_be_renamed = seen->observed != SEEN_STILL_WAITING ||
                                seen->schedule.timeslices != thread->named_timeslices;
    if (observer->reads_names && may_be_renamed && now >= thread->name_due &&
        procfs_thread_state(thread->probe.pid, thread->probe.tid, &state)) {
        send_name(&thread->probe, state.name, events);
        thread->named_timeslices = seen->observed == SEEN_RUNNING ? 0 : seen->schedule.timeslices;
        /* Threads name themselves, and processes exec, soon after they start. */
        thread->name_due = now + MINIMUM(procfs_age(&state) / 2, NAME_INTERVAL);
    }
    if (seen->observed == SEEN_ENDED) {
        observer->thread_count--;
        /* It may have been taken over, which uses up no pid. */
        observer->searches_to_go = MAXIMUM(observer->searches_to_go, 1);
    }
}

/* Goes on from where the last round stopped. A thread's first look is never put off. */
static void observe_due_threads(struct observer *observer, uint64_t now,
                                struct event_buffer *events)
{
    for (; observer->next_process < observer->processes.count; observer->next_process++) {
        struct observed_process *process = &observer->processes.items[observer->next_process];
        for (; observer->next_thread < process->threads.count; observer->next_thread++) {
            struct observed_thread *thread = &process->threads.items[observer->next_thread];
            if (has_ended(thread) || thread->due > now)
                continue;
            if (thread->probe.woken && monotonic_now() > now + LONGEST_ROUND)
                return;
            look_at(observer, process, thread, events);
        }
        observer->next_thread = 0;
    }
    observer->next_process = 0;
}

static void collect(void *state, struct event_buffer *events)
{
    struct observer *observer = state;
    const uint64_t now = monotonic_now();
    if (observer->call_site_reader)
        call_site_reader_begin_round(observer->call_site_reader, &observer->resources);
    /* On a busy machine we tend to get a processor just as a thread blocks, which would bias the
     * reading. */
    if (now > observer->due + LONGEST_DELAY && ++observer->missed_rounds <= MOST_MISSED_ROUNDS)
        return;
    observer->missed_rounds = 0;
    observe_due_threads(observer, now, events);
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
                 now - observer->start < EARLY_TIME ? EARLY_CORE_DIVISOR : SEARCH_DIVISOR);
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

/* A running holder's sample counts only between two looks that saw the hold, so if looks are far
 * apart, few samples count. They become rarer only as the evidence grows. */
static uint64_t core_divisor(const struct observer *observer, uint64_t now)
{
    if (now - observer->start < EARLY_TIME)
        return EARLY_CORE_DIVISOR;
    if (now - observer->last_contention > LONGEST_LULL)
        return CORE_DIVISOR;
    const uint64_t contended_time = MAXIMUM(observer->contended_time, EARLY_CONTENTION);
    return MINIMUM(EARLY_CORE_DIVISOR * contended_time / EARLY_CONTENTION, CORE_DIVISOR);
}

static uint64_t choose_pause(void *state)
{
    struct observer *observer = state;
    if (!observer->cpu_time)
        thread_ask_for_punctual_waking();
    /* An average, so that the pause does not depend on what has just been seen. The searches for
     * far ends have a budget of their own, and one of them would thin the looks for a second. */
    const uint64_t cpu_time = own_thread_time() - observer->resources.far_ends.cpu_time,
                   now = monotonic_now();
    if (!observer->missed_rounds) {
        observer->round_cost =
            (observer->round_cost * (ROUNDS_AVERAGED - 1) + cpu_time - observer->cpu_time) /
            ROUNDS_AVERAGED;
        observer->cpu_time = cpu_time;
    }
    const uint64_t rest =
        observer->missed_rounds ? 0 : observer->round_cost * core_divisor(observer, now);
    const uint64_t pause = around(observer, MAXIMUM(observer->period, rest));
    observer->due = MAXIMUM(now + pause, next_due(observer, now));
    return observer->due - now;
}

/* Ends the account of every thread, at `end` if it is gone. */
static void end_all_threads(void *state, uint64_t end, struct event_buffer *events)
{
    struct observer *observer = state;
    ARRAY_EACH (process, observer->processes) {
        ARRAY_EACH (thread, process->threads) {
            struct thread_probe *probe = &thread->probe;
            if (!has_ended(thread) && probe_schedule(probe->pid, probe->tid, &(struct schedule){0}))
                probe_thread(probe, python_of(observer, probe->pid), &observer->resources, events);
            if (has_ended(thread))
                continue;
            const bool is_gone = probe->time < end;
            probe_send_io(probe, is_gone, events);
            probe->last.goes_on = !is_gone;
            probe->last.observed = SEEN_ENDED;
            probe->time = MAXIMUM(probe->time, end);
            probe_send_last(probe, events);
        }
    }
}

struct observer *observer_new(struct process_tracker *tracker, pid_t pid, uint64_t period,
                              bool reads_names, struct python_sampler *python_sampler,
                              struct call_site_reader *call_site_reader,
                              struct event_buffer *first_events)
{
    struct observer *observer = allocate(sizeof *observer);
    *observer = (struct observer){.tracker = tracker,
                                  .first_pid = pid,
                                  .reads_names = reads_names,
                                  .period = period,
                                  .python_sampler = python_sampler,
                                  .call_site_reader = call_site_reader,
                                  .random = monotonic_now(),
                                  .searches_to_go = 1,
                                  .resources = {MOST_OPEN_FILES,
                                                {.processes = &observer->tracked},
                                                allocate_zeroed(1, sizeof(struct python_readers))}};
    ARRAY_PUSH(observer->processes, (struct observed_process){.pid = pid});
    search(observer, first_events);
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
            probe_close(&thread->probe, &observer->resources.spare_files);
        ARRAY_FREE(process->threads);
    }
    ARRAY_FREE(observer->processes);
    far_ends_free(&observer->resources.far_ends);
    free(observer->resources.python);
    ARRAY_FREE(observer->tracked.list);
    free(observer);
}
