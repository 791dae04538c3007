#include "live/waits/probe.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/table.h"
#include "live/stack_top.h"
#include "live/waits/system_calls.h"
#include "load/wait_names.h"

/* A thread that has been woken has the same totals until it gets a processor. After a sleep this
 * long, that delay is not worth a second file. */
#define LONG_SLEEP SECOND
#define IO_INTERVAL (20 * MILLISECOND)

enum { LINE_SIZE = 256, PATH_SIZE = 64, USUAL_COPY = 32 * 1024, CALL_ARGUMENTS = 6, NO_CALL = -1 };

/* What /proc says of a thread that sleeps. All zeros if it does not, or we may not know. */
struct system_call {
    long number;
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp, pc;
};

/* It grows for a deep stack. */
struct copied_stack {
    char *bytes;
    char usual[USUAL_COPY];
    /* For Python's frames, unless the first is NULL. */
    struct python_process *python;
    struct python_readers *readers;
    struct event_buffer *events;
};

static const char *const file_names[PROBED_FILES] = {
    [SCHEDULE_FILE] = "schedstat", [CALL_FILE] = "syscall", [IO_FILE] = "io"};

/* ---- Files. They are read thousands of times a second, with as few calls as possible ---- */

static int open_file(pid_t pid, pid_t tid, const char *leaf)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, leaf);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_open(int fd, char line[LINE_SIZE])
{
    const ssize_t length = fd < 0 ? -1 : pread(fd, line, LINE_SIZE - 1, 0);
    line[MAXIMUM(length, 0)] = '\0';
    return length > 0;
}

static bool read_line(pid_t pid, pid_t tid, const char *leaf, char line[LINE_SIZE])
{
    const int fd = open_file(pid, tid, leaf);
    const bool is_read = read_open(fd, line);
    if (fd >= 0)
        close(fd);
    return is_read;
}

static bool read_probed(const struct thread_probe *probe, enum probed_file file,
                        char line[LINE_SIZE])
{
    return probe->keeps_files && probe->files[file] >= 0
               ? read_open(probe->files[file], line)
               : read_line(probe->pid, probe->tid, file_names[file], line);
}

static void keep_files(struct thread_probe *probe, uint32_t *spare_files)
{
    if (probe->keeps_files || *spare_files < PROBED_FILES)
        return;
    for (enum probed_file file = 0; file < PROBED_FILES; file++)
        probe->files[file] = open_file(probe->pid, probe->tid, file_names[file]);
    probe->keeps_files = true;
    *spare_files -= PROBED_FILES;
}

void probe_close(struct thread_probe *probe, uint32_t *spare_files)
{
    if (!probe->keeps_files)
        return;
    for (enum probed_file file = 0; file < PROBED_FILES; file++)
        if (probe->files[file] >= 0)
            close(probe->files[file]);
    probe->keeps_files = false;
    *spare_files += PROBED_FILES;
}

/* ---- Their contents ---- */

static bool read_schedule(const struct thread_probe *probe, struct schedule *schedule)
{
    char line[LINE_SIZE], *at = line;
    if (!read_probed(probe, SCHEDULE_FILE, line))
        return false;
    schedule->running = strtoull(at, &at, 10);
    schedule->ready = strtoull(at, &at, 10);
    schedule->timeslices = strtoull(at, &at, 10);
    return true;
}

bool probe_schedule(pid_t pid, pid_t tid, struct schedule *schedule)
{
    return read_schedule(&(struct thread_probe){.pid = pid, .tid = tid}, schedule);
}

bool probe_own_schedule(struct thread_probe *probe, uint32_t *spare_files)
{
    if (!probe->tid)
        *probe = (struct thread_probe){.pid = getpid(), .tid = gettid()};
    keep_files(probe, spare_files);
    return read_schedule(probe, &probe->last.schedule);
}

bool probe_is_allowed(pid_t pid)
{
    char line[LINE_SIZE];
    return read_line(pid, pid, file_names[CALL_FILE], line);
}

/* "rchar: N", and likewise wchar, syscr and syscw. */
static bool read_io(const struct thread_probe *probe, struct io_counts *io)
{
    char line[LINE_SIZE], *at = line;
    uint64_t *const fields[] = {&io->read_bytes, &io->written_bytes, &io->reads, &io->writes};
    if (!read_probed(probe, IO_FILE, line))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields) && (at = strchr(at, ':')); i++)
        *fields[i] = strtoull(at + 1, &at, 10);
    io->certainty = IO_EXACT;
    return at;
}

void probe_start_io(struct thread_probe *probe)
{
    read_io(probe, &probe->first_io);
}

void probe_send_io(struct thread_probe *probe, bool has_ended, struct event_buffer *events)
{
    const struct io_counts first = probe->first_io, last = probe->last_io;
    struct io_counts io = last;
    if (has_ended && last.certainty)
        io.certainty = IO_AT_LEAST;
    else if (has_ended || !read_io(probe, &io))
        return;
    probe->io_time = probe->time;
    probe->io_timeslices =
        probe->last.observed == SEEN_RUNNING ? 0 : probe->last.schedule.timeslices;
    if (io.reads == last.reads && io.writes == last.writes && io.certainty == last.certainty)
        return;
    probe->last_io = io;
    event_add(
        events,
        (struct live_event){EVENT_IO, .pid = probe->pid, .tid = probe->tid, .time = probe->time},
        &(struct io_counts){io.reads - first.reads, io.writes - first.writes,
                            io.read_bytes - first.read_bytes,
                            io.written_bytes - first.written_bytes, io.certainty},
        sizeof io);
}

/* "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside a call. */
static struct system_call parse_call(char *line)
{
    struct system_call call = {.number = strtol(line, &line, 10)};
    for (int i = 0; i < CALL_ARGUMENTS && call.number >= 0; i++)
        call.arguments[i] = strtoull(line, &line, 16);
    call.sp = strtoull(line, &line, 16);
    call.pc = strtoull(line, &line, 16);
    /* A 32-bit program has other numbers. */
    call.number = call.sp <= UINT32_MAX && call.pc <= UINT32_MAX ? NO_CALL : call.number;
    return call;
}

/* By the letter that ps shows, which anyone may see. */
static enum observed_state read_observed_state(const struct thread_probe *probe)
{
    char line[LINE_SIZE];
    const char *name_end =
        read_line(probe->pid, probe->tid, "stat", line) ? strrchr(line, ')') : NULL;
    if (!name_end || !name_end[1] || strchr("ZX", name_end[2]))
        return SEEN_ENDED;
    return name_end[2] == 'R' ? SEEN_RUNNING : SEEN_WAITING;
}

static size_t read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
    const struct iovec ours = {to, size}, theirs = {(void *)(uintptr_t)address, size};
    const ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    return (size_t)MAXIMUM(got, 0);
}

/* Returns the copy's size. */
static size_t copy_stack(const struct thread_probe *probe, uint64_t sp, struct copied_stack *copy)
{
    const size_t size = read_memory(probe->tid, sp, copy->usual, USUAL_COPY);
    const uint64_t top = size == USUAL_COPY ? stack_top_of(probe->pid, probe->tid, sp) : 0;
    if (top <= sp + size)
        return top ? (size_t)(top - sp) : size;
    copy->bytes = allocate((size_t)(top - sp));
    return read_memory(probe->tid, sp, copy->bytes, (size_t)(top - sp));
}

/* The descriptor that the call waits for, or -1. */
static int awaited_file(const struct thread_probe *probe, const struct system_call *call)
{
    struct pollfd only;
    if (call_polls(call->number) && (uint32_t)call->arguments[1] == 1 &&
        read_memory(probe->tid, call->arguments[0], &only, sizeof only) == sizeof only)
        return only.fd;
    return call_takes_file(call->number) ? (int)call->arguments[0] : -1;
}

static bool is_in_same_call(const struct thread_probe *probe)
{
    char line[LINE_SIZE];
    return read_probed(probe, CALL_FILE, line) &&
           hash_bytes(line, strlen(line)) == probe->last_call;
}

/* Where a descriptor leads. It is left empty if that cannot be read. */
static void read_link(const struct thread_probe *probe, int fd, char link[LINE_SIZE])
{
    char path[PATH_SIZE];
    if (fd == AT_FDCWD)
        snprintf(path, sizeof path, "/proc/%d/task/%d/cwd", probe->pid, probe->tid);
    else
        snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", probe->pid, probe->tid, fd);
    const ssize_t length = readlink(path, link, LINE_SIZE - 1);
    link[MAXIMUM(length, 0)] = '\0';
}

/* The whole path that a call such as open or unlink was given, if it takes one. */
static void read_path(const struct thread_probe *probe, const struct system_call *call,
                      char path[LINE_SIZE])
{
    const int argument = path_argument_of_call(call->number);
    char given[LINE_SIZE] = "";
    /* A thread that has gone on may have put anything there. */
    if (argument < 0 || !read_memory(probe->tid, call->arguments[argument], given, LINE_SIZE - 1) ||
        !is_in_same_call(probe))
        return;
    if (*given != '/')
        read_link(probe, argument ? (int)call->arguments[0] : AT_FDCWD, path);
    const size_t length = strlen(path);
    if (*given == '/' || *path == '/')
        snprintf(path + length, LINE_SIZE - length, "%s%s", length > 1 && *given ? "/" : "",
                 given + (starts_with(given, "./") ? 2 : 0));
}

static bool locks_file(const struct system_call *call)
{
    return call->number == SYS_flock ||
           (call->number == SYS_fcntl &&
            ((int)call->arguments[1] == F_SETLKW || (int)call->arguments[1] == F_OFD_SETLKW));
}

/* Sets the kind of wait and the lock, and leaves the name of its object, if any, in `object`. */
static void classify(struct thread_probe *probe, const struct system_call *call,
                     struct far_ends *far_ends, struct observation_event *seen,
                     char object[LINE_SIZE])
{
    probe->lacks_object = false;
    probe->lock = (struct awaited_lock){.type = locks_file(call) ? LOCK_OF_FILE : NO_LOCK};
    if ((seen->is_on_futex = call->number == SYS_futex)) {
        seen->state = inspect_futex(probe->tid, call->arguments, &probe->lock);
        seen->futex = probe->lock.address;
        return;
    }
    enum thread_state state = locks_file(call) ? WAITING_LOCK : kind_of_call(call->number);
    char link[LINE_SIZE] = "", line[LINE_SIZE];
    const int fd = awaited_file(probe, call);
    if (fd >= 0)
        read_link(probe, fd, link);
    else
        read_path(probe, call, link);
    state = state == WAITING_OTHER ? kind_of_file(link) : state;
    if (state == WAITING_OTHER && read_line(probe->pid, probe->tid, "wchan", line))
        state = wait_of_function(line);
    seen->state = state == WAITING_OTHER && *link == '/' && !starts_with(link, "/dev/")
                      ? WAITING_DISK
                      : state;

    const char *name = fd >= 0 && (starts_with(link, "pipe:") || starts_with(link, "socket:"))
                           ? far_end_name(far_ends, probe->pid, fd, link)
                       : *link == '/' ? link
                                      : NULL;
    struct process_state child;
    if (call->number == SYS_wait4 && (pid_t)call->arguments[0] > 0 &&
        procfs_state((pid_t)call->arguments[0], &child) && child.parent == probe->pid &&
        !child.is_fork)
        snprintf(object, LINE_SIZE, "child %s", child.name);
    else if (name)
        snprintf(object, LINE_SIZE, "%.*s",
                 (int)(strlen(name) - (ends_with(name, " (deleted)") ? strlen(" (deleted)") : 0)),
                 name);
    probe->lacks_object = !name && far_end_may_get_name(far_ends, probe->pid, fd, link);
}

/* ---- Looking ---- */

static struct live_event event_of(const struct thread_probe *probe)
{
    return (struct live_event){EVENT_OBSERVATION, .pid = probe->pid, .tid = probe->tid,
                               .time = probe->time};
}

static uint32_t read_python_frames(struct thread_probe *probe, const struct copied_stack *copy)
{
    const uint64_t state = python_begin(copy->python, copy->readers, &probe->python, probe->tid);
    return python_read_frames(copy->python, copy->readers, state, event_of(probe), copy->events);
}

/* The GIL is built on a condition variable, but is a lock with a holder. */
static void inspect_gil(struct thread_probe *probe, const struct copied_stack *copy,
                        struct observation_event *seen, char object[LINE_SIZE])
{
    const struct python_interpreter *python = &copy->python->interpreter;
    const uint64_t gil =
        seen->futex ? interpreter_gil_at(python, probe->python.state, seen->futex) : 0;
    if (gil) {
        probe->lock = (struct awaited_lock){LOCK_OF_GIL, .address = gil};
        seen->state = WAITING_LOCK;
        seen->futex = 0;
        seen->is_on_futex = false;
        snprintf(object, LINE_SIZE, "GIL");
    }
    if (probe->lock.type == LOCK_OF_GIL) {
        remote_begin(&copy->readers->remote, probe->tid);
        probe->lock.python_holder = interpreter_gil_holder(python, probe->lock.address);
        const uint64_t switches =
            python_word(&python->memory, probe->lock.address, PYTHON_GIL_SWITCHES);
        probe->lock.is_same_hold = switches == probe->gil_switches;
        probe->gil_switches = switches;
    }
}

void probe_forget_place(struct thread_probe *probe)
{
    probe->last.is_torn = true;
    probe->python = (struct python_thread){0};
}

static bool is_still_asleep(const struct thread_probe *probe, struct observation_event *seen)
{
    return probe->last.observed != SEEN_RUNNING && !probe->last.is_torn && !probe->lacks_object &&
           read_schedule(probe, &seen->schedule) &&
           seen->schedule.timeslices == probe->last.schedule.timeslices;
}

/* While we have its processor, a thread can end a wait but begin none. So the call is read first,
 * and the stack straight after, or short waits would be seen too seldom. */
static enum observed_state look(struct thread_probe *probe, struct observation_event *seen,
                                struct system_call *call, struct copied_stack *copy)
{
    if (probe->time - probe->woken > LONG_SLEEP && is_still_asleep(probe, seen))
        return SEEN_STILL_WAITING;
    char line[LINE_SIZE], again[LINE_SIZE];
    read_probed(probe, CALL_FILE, line);
    *call = parse_call(line);
    const uint64_t line_hash = hash_bytes(line, strlen(line));
    const enum observed_state observed = call->sp ? SEEN_WAITING
                                         : starts_with(line, "running")
                                             ? SEEN_RUNNING
                                             : read_observed_state(probe);
    if (observed == SEEN_WAITING && line_hash == probe->last_call && is_still_asleep(probe, seen))
        return SEEN_STILL_WAITING;
    /* Python may wake and come to the very same call from another line. */
    struct schedule before = {0};
    const bool has_python = call->sp && copy->python && read_schedule(probe, &before);
    const size_t copy_size = call->sp ? copy_stack(probe, call->sp, copy) : 0;
    const uint32_t python_depth = has_python ? read_python_frames(probe, copy) : 0;
    /* Totals that go back are another thread's, which has got the same number. */
    if (!read_schedule(probe, &seen->schedule) ||
        seen->schedule.timeslices < probe->last.schedule.timeslices)
        return SEEN_ENDED;
    if (observed != SEEN_WAITING)
        return observed;
    read_probed(probe, CALL_FILE, again);
    seen->is_torn = strcmp(line, again) != 0 ||
                    (python_depth && before.timeslices != seen->schedule.timeslices);
    seen->call = hash_pair(hash_pair(call->pc, call->sp), call->arguments[0]);
    probe->last_call = line_hash;
    if (call->pc && live_machine)
        seen->stack =
            (struct stack_capture){.register_count = live_machine->register_count,
                                   .copy_size = (uint32_t)copy_size,
                                   .python_depth = python_depth,
                                   .unknown_registers = unwind_all_but_sp_and_pc(live_machine)};
    else if (call->pc)
        seen->stack = (struct stack_capture){.user_depth = 1, .cut = CUT_BY_MACHINE};
    return observed;
}

void probe_send_last(const struct thread_probe *probe, struct event_buffer *events)
{
    struct observation_event seen = probe->last;
    seen.stack = (struct stack_capture){0};
    event_add(events, event_of(probe), &seen, sizeof seen);
}

void probe_thread(struct thread_probe *probe, struct python_process *python,
                  struct probe_resources *resources, struct event_buffer *events)
{
    struct observation_event seen = {.account = probe->last.account,
                                     .schedule = probe->last.schedule};
    struct system_call call = {0};
    struct copied_stack copy;
    copy.bytes = NULL;
    copy.python = python;
    copy.readers = resources->python;
    copy.events = events;
    probe->time = monotonic_now();
    seen.observed = look(probe, &seen, &call, &copy);
    char object[LINE_SIZE] = "";
    if (seen.observed == SEEN_WAITING)
        classify(probe, &call, &resources->far_ends, &seen, object);
    else if (seen.observed != SEEN_STILL_WAITING)
        probe->lock = (struct awaited_lock){0};
    seen.returns_on_waking =
        seen.observed == SEEN_WAITING && call_returns_on_waking(call.number, seen.state);
    if (python)
        inspect_gil(probe, &copy, &seen, object);
    read_holder(probe->pid, probe->tid, &probe->lock);
    if (seen.observed != SEEN_STILL_WAITING)
        probe->woken = probe->time;
    if (seen.observed == SEEN_ENDED || probe->time - probe->woken > LONG_SLEEP)
        probe_close(probe, &resources->spare_files);
    else if (seen.observed != SEEN_STILL_WAITING)
        keep_files(probe, &resources->spare_files);
    probe->last = seen;
    /* A thread that has settled down to sleep may not be seen again before it ends. */
    if (seen.observed == SEEN_ENDED ||
        (seen.schedule.timeslices != probe->io_timeslices &&
         (seen.observed == SEEN_STILL_WAITING || probe->time > probe->io_time + IO_INTERVAL)))
        probe_send_io(probe, seen.observed == SEEN_ENDED, events);
    if (*object)
        event_add_with_string(events, (struct live_event){EVENT_WAIT_OBJECT, .time = probe->time},
                              NULL, 0, object);

    uint64_t registers[UNWIND_REGISTERS] = {0};
    if (live_machine) {
        registers[live_machine->sp] = call.sp;
        registers[live_machine->pc] = call.pc;
    }
    event_add_with_stack(events, event_of(probe), &seen, sizeof seen,
                         (struct capture_parts){NULL, &call.pc, registers,
                                                copy.bytes ? copy.bytes : copy.usual,
                                                resources->python->frames.frames});
    free(copy.bytes);
}
