#include "live/preload/agent_records.h"

#include <string.h>

#include "live/procfs.h"
#include "load/perf/callchain.h"

enum { MOST_NAMED_THREADS = 4096, MOST_ENDED_THREADS = 256, PID_LIMIT = 1 << 22 };

static void advance_clock(struct agent_process *process, uint64_t time)
{
    process->time = MAXIMUM(process->time, MINIMUM(time, process->now));
}

static void find_new_threads(struct agent_process *process)
{
    struct pid_list threads = procfs_threads(process->pid);
    if (process->outer_tids.count > threads.pids.count + MOST_ENDED_THREADS) {
        idmap_free(&process->outer_tids);
        idmap_free(&process->outer_set);
    }
    ARRAY_EACH (tid, threads.pids) {
        if (idmap_get(&process->outer_set, (uint32_t)*tid) != NO_ID)
            continue;
        idmap_put(&process->outer_set, (uint32_t)*tid, 0);
        idmap_put(&process->outer_tids, (uint32_t)procfs_own_tid(*tid), (uint32_t)*tid);
    }
    ARRAY_FREE(threads.pids);
    process->search_time = process->now;
}

/* The number that the other sources know it by. One that has ended unseen gets one that no thread
 * can have. */
static int32_t outer_tid(struct agent_process *process, int32_t own_tid)
{
    if (own_tid == process->own_pid)
        return process->pid;
    if (process->pid == process->own_pid)
        return own_tid;
    static _Atomic uint32_t unseen_threads;
    const uint32_t key = (uint32_t)own_tid;
    if (process->search_time != process->now && idmap_get(&process->outer_tids, key) == NO_ID)
        find_new_threads(process);
    if (idmap_get(&process->outer_tids, key) == NO_ID)
        idmap_put(&process->outer_tids, key, PID_LIMIT + unseen_threads++ % PID_LIMIT);
    return (int32_t)idmap_get(&process->outer_tids, key);
}

static struct live_event next_event(struct agent_process *process, enum event_kind kind,
                                    int32_t own_tid, uint64_t time)
{
    advance_clock(process, time);
    return (struct live_event){kind, .pid = process->pid, .tid = outer_tid(process, own_tid),
                               .time = process->time};
}

void add_agent_greeting(struct agent_process *process, const struct greeting *greeting,
                        struct event_buffer *events)
{
    const struct live_event event = next_event(process, greeting->parent ? EVENT_FORK : EVENT_EXEC,
                                               process->own_pid, greeting->time);
    /* In a namespace of its own, it knows its parent by another number than we do. */
    const int32_t parent = process->pid == process->own_pid ? greeting->parent : UNKNOWN_NUMBER;
    event_add(events, event, &(struct fork_event){parent, parent},
              greeting->parent ? sizeof(struct fork_event) : 0);
}

static void mark_active(struct agent_process *process, int32_t tid)
{
    if (idmap_get(&process->active_set, (uint32_t)tid) == NO_ID)
        ARRAY_PUSH(process->active_tids, tid);
    idmap_put(&process->active_set, (uint32_t)tid, 0);
}

void agent_process_clear_active(struct agent_process *process)
{
    ARRAY_FREE(process->active_tids);
    idmap_free(&process->active_set);
}

static void add_name(struct live_event event, const char given[THREAD_NAME_SIZE],
                     struct event_buffer *events)
{
    char name[THREAD_NAME_SIZE + 1] = {0};
    memcpy(name, given, THREAD_NAME_SIZE);
    event.kind = EVENT_NAME;
    if (*name)
        event_add_with_string(events, event, NULL, 0, name);
}

/* ---- Mappings ---- */

void add_agent_maps(struct agent_process *process, const char *maps, struct event_buffer *events)
{
    struct live_event event = next_event(process, EVENT_MAPS, process->own_pid, 0);
    event.time = process->first_unmapped ? process->first_unmapped - 1 : event.time;
    process->first_unmapped = 0;
    event_add_with_string(events, event, NULL, 0, maps);
}

static void add_own_maps(struct agent_process *process, const char *text, size_t size,
                         struct event_buffer *events)
{
    char *const maps = copy_string_n(text, size), *rest = maps;
    add_agent_maps(process, maps, events);
    for (struct region region; procfs_next_region(&rest, &region);)
        idmap_put(&process->code_starts, region.start, 0);
    free(maps);
}

/* As the kernel would give it. The caller frees it. */
static char *resolved_path(int32_t pid, const struct code_record *record, const char *path)
{
    /* Such a path means something else to us. */
    const bool is_private = starts_with(path, "/proc/") || starts_with(path, "/dev/fd/");
    char *found = is_private ? NULL : realpath(path, NULL);
    if (found && !record->path_is_guess)
        return found;
    struct text maps = {0};
    procfs_read(pid, "maps", &maps);
    char *rest = maps.data;
    for (struct region now; procfs_next_region(&rest, &now);) {
        /* Another file may have taken its place since. */
        if (now.is_code && now.start <= record->start && now.end == record->end && *now.path &&
            (is_private || starts_with(base_name(now.path), base_name(path)))) {
            free(found);
            found = copy_string(now.path);
        }
    }
    text_free(&maps);
    return found ? found : copy_string(is_private ? "//anon" : path);
}

static void add_code(struct agent_process *process, const void *body, size_t size,
                     struct event_buffer *events)
{
    if (size <= sizeof(struct code_record) ||
        size > sizeof(struct code_record) + (size_t)2 * PATH_MAX)
        return;
    const struct code_record record = *(const struct code_record *)body;
    if (record.start >= record.end ||
        (!record.may_replace && idmap_get(&process->code_starts, record.start) != NO_ID))
        return;
    idmap_put(&process->code_starts, record.start, 0);
    char *given = copy_string_n((const char *)body + sizeof record, size - sizeof record);
    char *path = resolved_path(process->pid, &record, given);
    event_add_with_string(
        events, next_event(process, EVENT_MAPPING, process->own_pid, 0),
        &(struct mapping_event){record.start, record.end, .offset = record.offset},
        offsetof(struct mapping_event, path), path);
    free(path);
    free(given);
}

/* ---- CPU time ---- */

static bool returns_from_system_call(const uint64_t *registers)
{
#if defined(__x86_64__)
    /* `syscall` leaves its return address in rcx. If the call is to restart, the kernel has moved
     * the pc back to the instruction. */
    enum { RCX = 2, INSTRUCTION_SIZE = 2 };
    return registers[RCX] - registers[live_machine->pc] <= INSTRUCTION_SIZE;
#else
    /* Here the registers cannot tell, so any sample may be in a call. */
    return registers;
#endif
}

static void add_sample(struct agent_process *process, const struct cpu_record *record,
                       const void *rest, size_t size, struct event_buffer *events)
{
    if (size < sizeof(struct stack_copy) || !live_machine)
        return;
    const struct stack_copy copy = *(const struct stack_copy *)rest;
    uint64_t registers[UNWIND_REGISTERS] = {0};
    const struct python_frame *python = (const void *)((const char *)rest + sizeof copy);
    if (copy.python_depth > MOST_PYTHON_FRAMES || copy.size > size ||
        copy.size + copy.python_depth * sizeof *python > size - sizeof copy)
        return;
    callchain_load_registers(
        REGISTER_MASK, cursor_over(copy.registers, sizeof copy.registers, NATIVE_ORDER), registers);
    /* This leaves a free nanosecond before the sample, at which add_agent_maps dates mappings. */
    process->time += 2;
    const struct live_event event = next_event(process, EVENT_SAMPLE, record->tid, record->time);
    process->first_unmapped = process->first_unmapped ? process->first_unmapped : event.time;
    mark_active(process, event.tid);
    add_name(event, record->name, events);
    const struct sample_event sample = {record->weight,
                                        {record->routine, record->clock, !record->earlier_samples,
                                         returns_from_system_call(registers)},
                                        {.register_count = live_machine->register_count,
                                         .copy_size = (uint32_t)copy.size,
                                         .python_depth = (uint32_t)copy.python_depth}};
    event_add_with_stack(events, event, &sample, sizeof sample,
                         (struct capture_parts){.registers = registers,
                                                .copy = python + copy.python_depth,
                                                .python = python});
}

static void add_cpu_time(struct agent_process *process, uint32_t kind, const void *body,
                         size_t size, struct event_buffer *events)
{
    if (size < sizeof(struct cpu_record))
        return;
    const struct cpu_record record = *(const struct cpu_record *)body;
    if (record.tid <= 0)
        return;
    if (kind == AGENT_SAMPLE) {
        add_sample(process, &record, (const char *)body + sizeof record, size - sizeof record,
                   events);
        return;
    }
    const struct live_event event = next_event(process, EVENT_UNSAMPLED, record.tid, record.time);
    const bool is_start_up = kind == AGENT_START_UP;
    add_name(event, record.name, events);
    event_add(events, event,
              &(struct unsampled_event){is_start_up ? record.clock : record.weight, record.routine,
                                        is_start_up},
              sizeof(struct unsampled_event));
}

/* ---- The heap ---- */

static void add_allocation_site(struct agent_process *process, const void *body, size_t size,
                                struct event_buffer *events)
{
    if (size < sizeof(struct site_record))
        return;
    const struct site_record record = *(const struct site_record *)body;
    const struct python_frame *python = (const void *)((const char *)body + sizeof record);
    if (record.tid <= 0 || record.python_depth > (size - sizeof record) / sizeof *python)
        return;
    const struct live_event event = next_event(process, EVENT_ALLOCATION_SITE, record.tid, 0);
    /* Asking for its own name would take the thread a system call. One that ends before we look has
     * the name that its process started with. */
    if (process->named_tids.count == MOST_NAMED_THREADS)
        idmap_free(&process->named_tids);
    if (idmap_get(&process->named_tids, (uint32_t)event.tid) == NO_ID)
        add_name(event, record.name, events);
    idmap_put(&process->named_tids, (uint32_t)event.tid, 0);
    mark_active(process, event.tid);
    const struct allocation_site_event site = {
        record.key,
        {.user_depth = (uint32_t)((size - sizeof record - record.python_depth * sizeof *python) /
                                  sizeof(uint64_t)),
         .python_depth = (uint32_t)record.python_depth,
         .cut = record.ending == STACK_IS_WHOLE      ? CUT_NOT
                : record.ending == STACK_IS_TOO_DEEP ? CUT_BY_DEPTH
                                                     : CUT_BY_UNWINDING}};
    event_add_with_stack(
        events, event, &site, sizeof site,
        (struct capture_parts){.user_chain = (const uint64_t *)(python + record.python_depth),
                               .python = python});
}

/* For a record whose body is that of the event. */
static inline void pass_on(const struct agent_process *process, enum event_kind kind,
                           const void *body, size_t size, size_t expected,
                           struct event_buffer *events)
{
    if (size == expected)
        memcpy(event_reserve(events, (struct live_event){kind, (uint32_t)expected, process->pid,
                                                         .time = process->time}),
               body, expected);
}

void add_agent_record(struct agent_process *process, uint32_t kind, const void *body, size_t size,
                      struct event_buffer *events)
{
    switch (kind) {
    case AGENT_ALLOCATION:
        pass_on(process, EVENT_ALLOCATION, body, size, sizeof(struct allocation_record), events);
        break;
    case AGENT_RELEASE:
        pass_on(process, EVENT_RELEASE, body, size, sizeof(uint64_t), events);
        break;
    case AGENT_UNSAMPLED:
        pass_on(process, EVENT_HEAP_AT_EXIT, body, size, sizeof(int64_t), events);
        break;
    case AGENT_PYTHON:
        pass_on(process, EVENT_PYTHON, body, size, sizeof(struct python_build), events);
        break;
    case AGENT_PYTHON_FUNCTION:
        pass_on(process, EVENT_PYTHON_FUNCTION, body, size, size, events);
        break;
    case AGENT_TIME:
        if (size == sizeof(uint64_t))
            advance_clock(process, *(const uint64_t *)body);
        break;
    case AGENT_SITE:
        add_allocation_site(process, body, size, events);
        break;
    case AGENT_CODE:
        add_code(process, body, size, events);
        break;
    case AGENT_MAPPINGS:
        add_own_maps(process, body, size, events);
        break;
    case AGENT_SAMPLE:
    case AGENT_START_UP:
    case AGENT_REMAINDER:
        add_cpu_time(process, kind, body, size, events);
        break;
    default:
        break;
    }
}

void agent_process_free(struct agent_process *process)
{
    idmap_free(&process->code_starts);
    idmap_free(&process->named_tids);
    idmap_free(&process->outer_tids);
    idmap_free(&process->outer_set);
    agent_process_clear_active(process);
}
