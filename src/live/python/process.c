#include "live/python/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/python/thread_names.h"
#include "model/runtime.h"

#define EXEC_CHECK_INTERVAL (10 * MILLISECOND)
/* A program takes a moment to load its libraries, and seldom loads Python much later. */
#define FIRST_SEARCH_DELAY (2 * MILLISECOND)
#define LONGEST_SEARCH_INTERVAL (8 * SECOND)
#define NAME_SEARCH_INTERVAL (20 * MILLISECOND)

enum { SEARCH_BACKOFF = 3, LONGEST_FIRST_LINE = 256 };

/* ---- Finding it ---- */

static bool is_python_file(const char *path)
{
    char *real = strchr(path, '/') ? realpath(path, NULL) : NULL;
    const bool is_python = runtime_of_file(base_name(path)) == RUNTIME_PYTHON ||
                           (real && runtime_of_file(base_name(real)) == RUNTIME_PYTHON);
    free(real);
    return is_python;
}

bool python_is_command(const char *program)
{
    char line[LONGEST_FIRST_LINE + 1] = "";
    const int fd = open_regular(program, NULL);
    const bool is_script =
        fd >= 0 && read(fd, line, LONGEST_FIRST_LINE) > 0 && starts_with(line, "#!");
    if (fd >= 0)
        close(fd);
    line[strcspn(line, "\r\n")] = '\0';
    for (char *rest = line + 2, *word; is_script && (word = strsep(&rest, " \t"));)
        if (is_python_file(word))
            return true;
    return is_python_file(program);
}

static bool search(struct python_interpreter *python, struct remote_memory *remote, pid_t tid)
{
    enum { PROGRAM, LIBRARY };
    uint64_t images[2] = {0};
    struct text maps = {0};
    char *program = procfs_link(tid, "exe");
    char *rest = program && procfs_read(tid, "maps", &maps) ? maps.data : NULL;
    for (struct region region; rest && procfs_next_region(&rest, &region);) {
        if (region.offset)
            continue;
        if (!images[PROGRAM] && strcmp(region.path, program) == 0)
            images[PROGRAM] = region.start;
        /* libpython3.so only forwards to the one with the whole version. */
        else if (!images[LIBRARY] && runtime_of_file(base_name(region.path)) == RUNTIME_PYTHON &&
                 !starts_with(base_name(region.path), "libpython3.so"))
            images[LIBRARY] = region.start;
    }
    free(program);
    text_free(&maps);
    *python = (struct python_interpreter){
        .memory = {.identity = monotonic_now(), .read = remote_read, .source = remote}};
    remote_begin(remote, tid);
    return interpreter_open(python, images, COUNT_OF(images));
}

bool python_runs_in(pid_t pid)
{
    struct python_interpreter python;
    struct remote_memory *remote = allocate_zeroed(1, sizeof *remote);
    const bool is_readable = search(&python, remote, pid) && python.memory.layout;
    free(remote);
    return is_readable;
}

/* An exec of the same file moves it, unless that has a fixed address. */
static bool has_moved(const struct python_process *process, struct remote_memory *remote, pid_t tid)
{
    remote_begin(remote, tid);
    return process->is_found &&
           !remote_read(remote, process->interpreter.memory.code_type, &(char){0}, 1);
}

bool python_update(struct python_process *process, struct python_readers *readers,
                   struct live_event thread, struct event_buffer *events)
{
    const uint64_t now = thread.time;
    if (now >= process->next_check) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/exe", thread.tid);
        const uint64_t version = file_version(path);
        const bool was_found = process->is_found;
        process->next_check = now + EXEC_CHECK_INTERVAL;
        /* A thread that has ended has no executable. */
        if (version && (version != process->executable_version ||
                        has_moved(process, &readers->remote, thread.tid))) {
            *process = (struct python_process){.executable_version = version,
                                               .next_check = process->next_check,
                                               .next_search = now + FIRST_SEARCH_DELAY,
                                               .search_interval = FIRST_SEARCH_DELAY};
            return was_found;
        }
    }
    if (process->is_found || !process->executable_version || now < process->next_search)
        return false;
    process->search_interval =
        MINIMUM(process->search_interval * SEARCH_BACKOFF, LONGEST_SEARCH_INTERVAL);
    process->next_search = now + process->search_interval;
    process->is_found = search(&process->interpreter, &readers->remote, thread.tid);
    thread.kind = EVENT_PYTHON;
    if (process->is_found)
        event_add(events, thread, &process->interpreter.build, sizeof(struct python_build));
    return process->is_found;
}

/* ---- Reading it ---- */

void python_identify(struct python_thread *thread, pid_t tid)
{
    /* glibc gives the kernel a list that lies in the thread's descriptor. */
    uintptr_t list = 0;
    if (!thread->descriptor && syscall(SYS_get_robust_list, tid, &list, &(size_t){0}) == 0)
        thread->descriptor = list;
    if (!thread->descriptor && !thread->own_tid)
        thread->own_tid = procfs_own_tid(tid);
}

uint64_t python_begin(struct python_process *process, struct python_readers *readers,
                      struct python_thread *thread, pid_t tid)
{
    /* An exec moves it. */
    thread->descriptor = 0;
    python_identify(thread, tid);
    process->interpreter.memory.source = &readers->remote;
    remote_begin(&readers->remote, tid);
    return interpreter_find_thread(&process->interpreter, thread);
}

static bool add_function(void *python_readers, const struct python_function *function, size_t size)
{
    const struct python_readers *readers = python_readers;
    event_add(readers->events, readers->event, function, size);
    return true;
}

uint32_t python_read_frames(const struct python_process *process, struct python_readers *readers,
                            uint64_t state, struct live_event thread, struct event_buffer *events)
{
    readers->frames.describe = add_function;
    readers->frames.receiver = readers;
    readers->events = events;
    readers->event = thread;
    readers->event.kind = EVENT_PYTHON_FUNCTION;
    return python_walk(&readers->frames, &process->interpreter.memory, state);
}

bool python_send_name(struct python_process *process, uint64_t state, struct live_event thread,
                      struct event_buffer *events)
{
    char name[PYTHON_THREAD_NAME_SIZE];
    if (!process->active_threads && thread.time >= process->next_name_search) {
        process->active_threads = find_active_threads(&process->interpreter);
        process->next_name_search = thread.time + NAME_SEARCH_INTERVAL;
    }
    if (!read_thread_name(&process->interpreter, process->active_threads, state, name)) {
        /* After a fork, threading may keep its threads in a new dictionary. */
        if (thread.time >= process->next_name_search)
            process->active_threads = 0;
        return false;
    }
    thread.kind = EVENT_PYTHON_NAME;
    event_add_with_string(events, thread, NULL, 0, name);
    return true;
}
