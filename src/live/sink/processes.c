#include <string.h>

#include "live/rank.h"
#include "live/sink/mapped_files.h"
#include "live/sink/state.h"

/* Reading mappings in vain takes no more than this part of a core, as 1/N. */
enum { READING_SHARE = 200 };

struct live_process *find_process(struct live_processes *processes, int32_t pid)
{
    const uint32_t id = idmap_get(&processes->by_pid, (uint32_t)pid);
    if (id != NO_ID)
        return &processes->list.items[id];
    if (pid > 0) {
        ARRAY_EXTEND(processes->past_pids, (size_t)pid / CHAR_BIT + 1);
        processes->past_pids.items[pid / CHAR_BIT] |= (uint8_t)(1U << pid % CHAR_BIT);
    }
    idmap_put(&processes->by_pid, (uint32_t)pid, (uint32_t)processes->list.count);
    ARRAY_PUSH(processes->list, (struct live_process){.pid = pid, .rank = NO_RANK});
    return &ARRAY_LAST(processes->list);
}

bool processes_have_had(const struct live_processes *processes, int32_t pid)
{
    return pid > 0 && (size_t)pid / CHAR_BIT < processes->past_pids.count &&
           processes->past_pids.items[pid / CHAR_BIT] >> pid % CHAR_BIT & 1;
}

static void begin_thread(struct live_processes *processes, struct live_thread *thread, int32_t pid,
                         int32_t tid)
{
    /* A look at a new thread can come before the news of its fork. */
    processes->thread_count += !thread->tid;
    ARRAY_FREE(thread->known_frames);
    *thread = (struct live_thread){.pid = pid, .tid = tid};
    find_process(processes, pid);
}

struct live_thread *find_thread(struct live_processes *processes, int32_t pid, int32_t tid)
{
    uint32_t id = idmap_get(&processes->by_tid, (uint32_t)tid);
    if (id == NO_ID) {
        idmap_put(&processes->by_tid, (uint32_t)tid, id = (uint32_t)processes->threads.count);
        ARRAY_PUSH(processes->threads, (struct live_thread){0});
    }
    struct live_thread *thread = &processes->threads.items[id];
    if (thread->pid != pid)
        begin_thread(processes, thread, pid, tid);
    return thread;
}

/* ---- Mappings ---- */

static void add_mapping(struct sink *sink, const struct live_event *event, struct mapped mapped)
{
    /* Our own library may be in a file that has no path. The other name is perf's. */
    if (sink->plan->agent_path && starts_with(mapped.path, "/memfd:" AGENT_FILE_NAME))
        mapped.path = sink->plan->agent_path;
    else if (!*mapped.path)
        mapped.path = "//anon";
    mapped_files_add(sink, event->time, mapped);
    if (sink->heap)
        managed_heaps_notice(&sink->heap->managed, sink->native->images.context,
                             sink->options.target, mapped.path);
}

static void take_mapping(struct sink *sink, const struct live_event *event)
{
    const struct mapping_event *mapping = event_body(event);
    add_mapping(sink, event,
                (struct mapped){mapping->path, event->pid == UNKNOWN_NUMBER, event->pid,
                                mapping->start, mapping->end, mapping->offset, mapping->id});
}

/* Adds the code that the process's last list lacked, and returns whether there was any. */
static bool take_maps(struct sink *sink, const struct live_event *event, const char *maps)
{
    struct live_process *process = find_process(&sink->processes, event->pid);
    struct idmap listed = {0};
    bool has_new_code = false;
    char *const copy = copy_string(maps), *rest = copy;
    for (struct region region; procfs_next_region(&rest, &region);) {
        if (!region.is_code)
            continue;
        const uint64_t key = hash_pair(hash_pair(region.start, region.end) + region.offset,
                                       hash_string(region.path));
        idmap_put(&listed, key, 0);
        if (idmap_get(&process->mappings, key) != NO_ID)
            continue;
        has_new_code = true;
        add_mapping(sink, event,
                    (struct mapped){region.path, false, event->pid, region.start, region.end,
                                    .offset = region.offset});
    }
    free(copy);
    idmap_free(&process->mappings);
    process->mappings = listed;
    return has_new_code;
}

bool processes_read_maps(struct sink *sink, const struct live_event *event, bool is_urgent)
{
    struct live_processes *processes = &sink->processes;
    struct live_process *process = find_process(processes, event->pid);
    if (sink->plan->method == METHOD_PERF || process->maps_round == processes->round + 1 ||
        (!is_urgent && monotonic_now() < processes->reading_maps.due))
        return false;
    pace_begin(&processes->reading_maps);
    struct text maps = {0};
    const bool has_new_code =
        procfs_read(event->tid, "maps", &maps) && maps.length && take_maps(sink, event, maps.data);
    text_free(&maps);
    if (has_new_code)
        return true;
    process->maps_round = processes->round + 1;
    pace_end(&processes->reading_maps, 0, READING_SHARE);
    return false;
}

/* ---- Forks, execs and names ---- */

static void take_fork(struct sink *sink, const struct live_event *event)
{
    const struct fork_event *fork = event_body(event);
    struct live_processes *processes = &sink->processes;
    tasks_fork(&sink->native->tasks, event->pid, event->tid, fork->parent_pid, fork->parent_tid,
               true);
    const uint32_t id = idmap_get(&processes->by_tid, (uint32_t)event->tid);
    if (id == NO_ID)
        find_thread(processes, event->pid, event->tid);
    else
        begin_thread(processes, &processes->threads.items[id], event->pid, event->tid);
    if (event->pid == event->tid) {
        struct live_process *process = find_process(processes, event->pid);
        idmap_free(&process->mappings);
        /* The pid has been used before. */
        if (process->has_ended) {
            free(process->command);
            *process = (struct live_process){.pid = event->pid, .rank = NO_RANK};
        }
    }
}

/* The old mappings stay: the exec itself is sampled, with callers in the old program. */
static void take_exec(struct sink *sink, const struct live_event *event)
{
    tasks_process(&sink->native->tasks, event->pid)->program = NULL;
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->pid);
    thread->has_python_samples = thread->has_python_name = false;
    idmap_free(&find_process(&sink->processes, event->pid)->mappings);
}

static void take_identity(struct live_processes *processes, const struct live_event *event)
{
    const struct identity_event *identity = event_body(event);
    struct live_process *process = find_process(processes, event->pid);
    free(process->command);
    process->command = copy_string(identity->command);
    process->rank = identity->rank;
    process->has_ended = false;
    memcpy(process->name, identity->name, PROCESS_NAME_SIZE);
    if (identity->has_changed_privileges)
        memcpy(processes->privileged_name, identity->name, PROCESS_NAME_SIZE);
    find_thread(processes, event->pid, event->pid);
}

/* False if it had that name already. */
static bool take_name(struct sink *sink, const struct live_event *event)
{
    struct tasks *tasks = &sink->native->tasks;
    if (event->kind == EVENT_PYTHON_NAME) {
        find_thread(&sink->processes, event->pid, event->tid)->has_python_name = true;
    } else {
        const uint32_t id = idmap_get(&sink->processes.by_tid, (uint32_t)event->tid);
        if (id != NO_ID && sink->processes.threads.items[id].pid == event->pid &&
            sink->processes.threads.items[id].has_python_name)
            return false;
    }
    const char *known = tasks_find(tasks, event->pid, event->tid)->name;
    if (known && strcmp(known, event_body(event)) == 0)
        return false;
    tasks_rename(tasks, event->pid, event->tid, event_body(event));
    return true;
}

void processes_take(struct sink *sink, const struct live_event *event)
{
    if (event->kind == EVENT_FORK)
        take_fork(sink, event);
    else if (event->kind == EVENT_EXEC)
        take_exec(sink, event);
    else if (event->kind == EVENT_PROCESS_END)
        find_process(&sink->processes, event->pid)->has_ended = true;
    else if (event->kind == EVENT_IDENTITY)
        take_identity(&sink->processes, event);
    else if (event->kind == EVENT_MAPPING)
        take_mapping(sink, event);
    else if (event->kind == EVENT_MAPS)
        take_maps(sink, event, event_body(event));
    else if ((event->kind == EVENT_NAME || event->kind == EVENT_PYTHON_NAME) &&
             !take_name(sink, event))
        return;
    if (sink->writer)
        perf_write_event(sink->writer, event);
}

void processes_label_threads(struct sink *sink)
{
    ARRAY_EACH (thread, sink->profile->threads) {
        const uint32_t id = idmap_get(&sink->processes.by_pid, (uint32_t)thread->pid);
        /* The pid of one that has ended may be another process's by now. */
        if (id == NO_ID || (thread->has_ended && (thread->command || thread->merged)))
            continue;
        const struct live_process *process = &sink->processes.list.items[id];
        if (process->rank != NO_RANK)
            thread->rank = process->rank;
        /* It may have run another program since the tracker last looked. */
        const bool is_outdated =
            thread->tid == thread->pid && thread->name && strcmp(thread->name, process->name) != 0;
        thread->command = is_outdated ? NULL : thread_string(sink->profile, process->command);
    }
}

void processes_free(struct live_processes *processes)
{
    ARRAY_EACH (process, processes->list) {
        free(process->command);
        idmap_free(&process->mappings);
    }
    ARRAY_EACH (thread, processes->threads)
        ARRAY_FREE(thread->known_frames);
    ARRAY_FREE(processes->list);
    ARRAY_FREE(processes->threads);
    ARRAY_FREE(processes->past_pids);
    idmap_free(&processes->by_pid);
    idmap_free(&processes->by_tid);
}
