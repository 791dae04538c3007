#include "live/process_tracker.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "live/pace.h"
#include "live/rank.h"

#define SEARCH_INTERVAL (5 * MILLISECOND)
#define UPDATE_INTERVAL (100 * MILLISECOND)
#define EARLY_TIME (2 * SECOND)

/* The parts of a core, as 1/N, that each job may take. A short run cannot cost much. */
enum { SEARCH_SHARE = 100, UPDATE_SHARE = 200, EARLY_SHARE = 8 };

struct tracker_entry {
    struct tracked_process process;
    bool is_reaped;
    int32_t rank;
    bool has_changed_privileges, has_environment;
    uint64_t identity_hash;    /* of what was last sent */
    uint64_t found, next_look; /* a young process is looked at often, since it may soon exec */
    uint64_t last_seen;        /* when its state was last read */
    uint64_t searched_clock;   /* its CPU time when its children were last listed */
};

struct process_tracker {
    pid_t keeper;
    _Atomic uint32_t found_count;

    pthread_mutex_t lock;                /* over the rest */
    ARRAY(struct tracker_entry) entries; /* parents before their children */
    struct idmap pids;                   /* to places in `entries` */
    struct event_buffer events;
    struct cpu_time cpu, first_cpu;
    struct cpu_time reaped_outside_cpu; /* of processes that no tracked one has reaped */
    uint64_t start;
    long latest_pid;         /* on this host */
    unsigned searches_to_go; /* a new pid is given out a moment before its process is listed */
    struct pace searching, updating;
};

/* ---- One process ---- */

/* An ordinary user is not even shown the file of a process that has gained privileges. */
static bool has_changed_privileges(const char *executable)
{
    struct stat status;
    if (stat(executable, &status) != 0)
        return errno == EACCES;
    return (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getegid());
}

static void notice_exec(struct tracker_entry *entry)
{
    struct tracked_process *process = &entry->process;
    char *path = format_string("/proc/%d/exe", process->pid);
    const uint64_t version = file_version(path);
    /* In the middle of an exec the environment is empty, and is asked for again. */
    if (version != process->executable_version || !entry->has_environment) {
        struct text environment = {0};
        entry->has_environment =
            procfs_read(process->pid, "environ", &environment) && environment.length;
        entry->rank = entry->has_environment ? rank_in_environment(&environment) : entry->rank;
        entry->has_changed_privileges = has_changed_privileges(path);
        text_free(&environment);
    }
    process->executable_version = version;
    free(path);
}

static void send_identity(struct process_tracker *tracker, struct tracker_entry *entry)
{
    const struct tracked_process *process = &entry->process;
    char *command = procfs_command(process->pid);
    if (!command)
        return;
    const uint64_t hash =
        hash_pair(hash_pair(hash_string(command), hash_string(process->state.name)),
                  hash_pair(process->executable_version, (uint64_t)entry->rank));
    if (hash != entry->identity_hash) {
        struct identity_event identity = {.rank = entry->rank,
                                          .has_changed_privileges = entry->has_changed_privileges};
        memcpy(identity.name, process->state.name, sizeof identity.name);
        event_add_with_string(
            &tracker->events,
            (struct live_event){EVENT_IDENTITY, .pid = process->pid, .time = monotonic_now()},
            &identity, offsetof(struct identity_event, command), command);
    }
    entry->identity_hash = hash;
    free(command);
}

static void look_at(struct process_tracker *tracker, struct tracker_entry *entry)
{
    struct tracked_process *process = &entry->process;
    const bool had_ended = process->state.has_ended;
    struct process_state state;
    entry->is_reaped = !procfs_state(process->pid, &state) || state.start != process->state.start;
    const uint64_t now = monotonic_now(), delay = MILLISECOND + (now - entry->found) / 2;
    if (entry->is_reaped) {
        process->state.has_ended = true;
    } else {
        process->state = state;
        entry->last_seen = now;
    }
    entry->next_look =
        process->state.has_ended || delay > UPDATE_INTERVAL ? UINT64_MAX : now + delay;
    if (!process->state.has_ended) {
        notice_exec(entry);
        send_identity(tracker, entry);
    } else if (!had_ended) {
        event_add(&tracker->events,
                  (struct live_event){EVENT_PROCESS_END, .pid = process->pid, .time = now}, NULL,
                  0);
    }
}

/* ---- Finding them ---- */

static bool is_tracked(const struct process_tracker *tracker, pid_t pid)
{
    return idmap_get(&tracker->pids, (uint64_t)pid) != NO_ID;
}

static bool add_process(struct process_tracker *tracker, pid_t pid)
{
    struct tracker_entry entry = {.process = {pid, .number = tracker->found_count},
                                  .rank = NO_RANK,
                                  .found = monotonic_now()};
    if (!procfs_state(pid, &entry.process.state))
        return false;
    look_at(tracker, &entry);
    idmap_put(&tracker->pids, (uint64_t)pid, (uint32_t)tracker->entries.count);
    ARRAY_PUSH(tracker->entries, entry);
    tracker->found_count++;
    return !entry.process.state.has_ended;
}

static void add_children(struct process_tracker *tracker, pid_t parent)
{
    struct pid_list children = procfs_children(parent);
    /* The shell that started us has us among its children. */
    ARRAY_EACH (child, children.pids)
        if (*child != getpid() && !is_tracked(tracker, *child))
            add_process(tracker, *child);
    ARRAY_FREE(children.pids);
}

/* Only a process that has run can have made another. */
static bool has_run_since_search(struct tracker_entry *entry)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(entry->process.pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return true;
    const uint64_t before = entry->searched_clock;
    entry->searched_clock = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    return !before || entry->searched_clock != before;
}

static void search(struct process_tracker *tracker)
{
    if (tracker->keeper)
        add_children(tracker, tracker->keeper);
    for (size_t i = 0; i < tracker->entries.count; i++) {
        struct tracker_entry *entry = &tracker->entries.items[i];
        if (!entry->process.state.has_ended && has_run_since_search(entry))
            add_children(tracker, entry->process.pid);
    }
}

/* ---- All of them ---- */

static void add_time(struct cpu_time *sum, struct cpu_time more)
{
    sum->user += more.user;
    sum->system += more.system;
}

/* Whether a reaped process's time is in the total that we have of an ancestor. It is not if the
 * ancestor has been reaped too, and was last read while the process was still there. */
static bool is_counted_in_ancestor(const struct process_tracker *tracker,
                                   const struct tracker_entry *entry)
{
    const struct tracker_entry *ancestor = entry;
    /* Bounded, since pids that are used again could make a loop. */
    for (size_t depth = 0; depth < tracker->entries.count; depth++) {
        const uint32_t place = idmap_get(&tracker->pids, (uint64_t)ancestor->process.state.parent);
        if (place == NO_ID)
            break;
        ancestor = &tracker->entries.items[place];
        if (!ancestor->is_reaped || ancestor->last_seen > entry->last_seen)
            return true;
    }
    return false;
}

static void drop_reaped(struct process_tracker *tracker)
{
    ARRAY_EACH (entry, tracker->entries)
        if (entry->is_reaped && !tracker->keeper && !is_counted_in_ancestor(tracker, entry))
            add_time(&tracker->reaped_outside_cpu, entry->process.state.cpu);
    uint32_t kept = 0;
    ARRAY_EACH (entry, tracker->entries) {
        if (entry->is_reaped) {
            idmap_remove(&tracker->pids, (uint64_t)entry->process.pid);
        } else {
            idmap_put(&tracker->pids, (uint64_t)entry->process.pid, kept);
            tracker->entries.items[kept++] = *entry;
        }
    }
    tracker->entries.count = kept;
}

/* A process's time moves to its parent when it is reaped. Reading parents first can miss it for a
 * round, but never counts it twice. */
static void update_all(struct process_tracker *tracker)
{
    const uint64_t now = monotonic_now();
    struct process_state keeper;
    struct cpu_time cpu = {0};
    if (tracker->keeper && procfs_state(tracker->keeper, &keeper))
        cpu = keeper.cpu;
    ARRAY_EACH (entry, tracker->entries) {
        if (!entry->is_reaped)
            look_at(tracker, entry);
        if (!entry->is_reaped)
            add_time(&cpu, entry->process.state.cpu);
    }
    drop_reaped(tracker);
    search(tracker);

    add_time(&cpu, tracker->reaped_outside_cpu);
    tracker->cpu = (struct cpu_time){MAXIMUM(cpu.user, tracker->cpu.user),
                                     MAXIMUM(cpu.system, tracker->cpu.system)};
    const struct cpu_time watched = {tracker->cpu.user - tracker->first_cpu.user,
                                     tracker->cpu.system - tracker->first_cpu.system};
    if (tracker->start)
        event_add(&tracker->events, (struct live_event){EVENT_CPU_TIME, .time = now}, &watched,
                  sizeof watched);
}

static void look_for_new_processes(struct process_tracker *tracker, uint64_t now)
{
    const long latest_pid = procfs_latest_pid();
    /* A clock can lag by a tick, so the searches go on for longer than that. */
    if (latest_pid != tracker->latest_pid)
        tracker->searches_to_go = 3;
    tracker->latest_pid = latest_pid;
    ARRAY_EACH (entry, tracker->entries)
        if (entry->next_look <= now)
            look_at(tracker, entry);
    if (tracker->searches_to_go) {
        tracker->searches_to_go--;
        search(tracker);
    }
}

static void collect(void *state, struct event_buffer *events)
{
    struct process_tracker *tracker = state;
    pthread_mutex_lock(&tracker->lock);
    const uint64_t now = monotonic_now(), age = now - tracker->start;
    if (now >= tracker->updating.due) {
        pace_begin(&tracker->updating);
        update_all(tracker);
        pace_end(&tracker->updating, MINIMUM(SEARCH_INTERVAL + age / 4, UPDATE_INTERVAL),
                 age < EARLY_TIME ? EARLY_SHARE : UPDATE_SHARE);
    } else if (now >= tracker->searching.due) {
        pace_begin(&tracker->searching);
        look_for_new_processes(tracker, now);
        pace_end(&tracker->searching, MINIMUM(MILLISECOND + age / 32, SEARCH_INTERVAL),
                 age < EARLY_TIME ? EARLY_SHARE : SEARCH_SHARE);
    }
    event_buffer_move(events, &tracker->events);
    pthread_mutex_unlock(&tracker->lock);
}

static uint64_t pause_until_due(void *state)
{
    const struct process_tracker *tracker = state;
    const uint64_t due = MINIMUM(tracker->searching.due, tracker->updating.due);
    const uint64_t now = monotonic_now();
    return due - MINIMUM(due, now);
}

struct process_tracker *process_tracker_new(pid_t keeper)
{
    struct process_tracker *tracker = allocate_zeroed(1, sizeof *tracker);
    tracker->keeper = keeper;
    pthread_mutex_init(&tracker->lock, NULL);
    return tracker;
}

bool process_tracker_add_root(struct process_tracker *tracker, pid_t pid)
{
    if (is_tracked(tracker, pid))
        return true;
    const bool runs = add_process(tracker, pid);
    search(tracker);
    return runs;
}

struct recorder_job process_tracker_job(struct process_tracker *tracker)
{
    pthread_mutex_lock(&tracker->lock);
    if (!tracker->keeper)
        update_all(tracker);
    tracker->first_cpu = tracker->cpu;
    tracker->start = monotonic_now();
    pthread_mutex_unlock(&tracker->lock);
    return (struct recorder_job){.state = tracker, .collect = collect, .pause = pause_until_due};
}

void process_tracker_free(struct process_tracker *tracker)
{
    if (!tracker)
        return;
    ARRAY_FREE(tracker->entries);
    ARRAY_FREE(tracker->events.words);
    idmap_free(&tracker->pids);
    pthread_mutex_destroy(&tracker->lock);
    free(tracker);
}

void process_tracker_update(struct process_tracker *tracker)
{
    pthread_mutex_lock(&tracker->lock);
    ARRAY_EACH (entry, tracker->entries)
        entry->searched_clock = 0;
    update_all(tracker);
    pthread_mutex_unlock(&tracker->lock);
}

void process_tracker_list(struct process_tracker *tracker, struct process_list *processes)
{
    processes->list.count = 0;
    pthread_mutex_lock(&tracker->lock);
    ARRAY_EACH (entry, tracker->entries)
        if (!entry->process.state.has_ended)
            ARRAY_PUSH(processes->list, entry->process);
    processes->found_count = tracker->found_count;
    processes->cpu = tracker->cpu;
    pthread_mutex_unlock(&tracker->lock);
}

uint32_t process_tracker_found_count(const struct process_tracker *tracker)
{
    return tracker->found_count;
}

const struct tracked_process *process_in_list(const struct process_list *processes, pid_t pid)
{
    ARRAY_EACH (process, processes->list)
        if (process->pid == pid)
            return process;
    return NULL;
}
