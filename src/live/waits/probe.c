#include "live/waits/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/table.h"
#include "live/stack_top.h"
#include "live/waits/system_calls.h"
#include "load/wait_names.h"

/* A thread that has been woken has the same totals until it gets a processor. After a sleep this
 * long, that delay is not worth a second file. */
#define LONG_SLEEP SECOND

enum { LINE_SIZE = 256, PATH_SIZE = 64, USUAL_COPY = 32 * 1024, CALL_ARGUMENTS = 6, NO_CALL = -1 };

/* What /proc says of a thread that sleeps. All zeros if it does not, or we may not know. */
struct system_call {
    long number;
    uint64_t argument; /* the first */
    uint64_t sp, pc;
};

/* It grows for a deep stack. */
struct copied_stack {
    char *bytes;
    char usual[USUAL_COPY];
};

static const char *const file_names[PROBED_FILES] = {
    [SCHEDULE_FILE] = "schedstat", [CALL_FILE] = "syscall"};

/* ---- Files. They are read thousands of times a second, so no call is made that can be spared ----
 */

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

bool probe_is_allowed(pid_t pid)
{
    char line[LINE_SIZE];
    return read_line(pid, pid, file_names[CALL_FILE], line);
}

/* "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside a call. */
static struct system_call parse_call(char *line)
{
    struct system_call call = {.number = strtol(line, &line, 10)};
    for (int i = 0; i < CALL_ARGUMENTS && call.number >= 0; i++) {
        const uint64_t argument = strtoull(line, &line, 16);
        call.argument = i ? call.argument : argument;
    }
    call.sp = strtoull(line, &line, 16);
    call.pc = strtoull(line, &line, 16);
    /* A 32-bit program has other numbers. */
    call.number = call.sp <= UINT32_MAX && call.pc <= UINT32_MAX ? NO_CALL : call.number;
    return call;
}

/* By the letter that ps shows, which anyone may see. */
static enum sight read_sight(const struct thread_probe *probe)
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

static enum thread_state classify(const struct thread_probe *probe, const struct system_call *call)
{
    enum thread_state state = kind_of_call(call->number);
    char line[LINE_SIZE] = "";
    if (call_takes_file(call->number)) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", probe->pid, probe->tid,
                 (int)call->argument);
        state = readlink(path, line, sizeof line - 1) > 0 ? kind_of_file(line) : state;
    }
    const bool is_on_disk = *line == '/' && !starts_with(line, "/dev/");
    if (state == WAITING_OTHER && read_line(probe->pid, probe->tid, "wchan", line))
        state = wait_of_function(line);
    return state == WAITING_OTHER && is_on_disk ? WAITING_DISK : state;
}

/* ---- Looking ---- */

static bool has_slept_on(const struct thread_probe *probe, struct observation_event *seen)
{
    return probe->last.sight != SEEN_RUNNING && !probe->last.is_torn &&
           read_schedule(probe, &seen->schedule) &&
           seen->schedule.timeslices == probe->last.schedule.timeslices;
}

/* While we have its processor, a thread can end a wait but begin none. So the call is read first,
 * and the stack straight after, or short waits would be seen too seldom. */
static enum sight look(struct thread_probe *probe, struct observation_event *seen,
                       struct system_call *call, struct copied_stack *copy)
{
    if (probe->time - probe->woken > LONG_SLEEP && has_slept_on(probe, seen))
        return SEEN_STILL_WAITING;
    char line[LINE_SIZE], again[LINE_SIZE];
    read_probed(probe, CALL_FILE, line);
    *call = parse_call(line);
    const uint64_t line_hash = hash_bytes(line, strlen(line));
    const enum sight sight = call->sp                       ? SEEN_WAITING
                             : starts_with(line, "running") ? SEEN_RUNNING
                                                            : read_sight(probe);
    if (sight == SEEN_WAITING && line_hash == probe->last_call && has_slept_on(probe, seen))
        return SEEN_STILL_WAITING;
    const size_t copy_size = call->sp ? copy_stack(probe, call->sp, copy) : 0;
    /* Totals that go back are another thread's, which has got the same number. */
    if (!read_schedule(probe, &seen->schedule) ||
        seen->schedule.timeslices < probe->last.schedule.timeslices)
        return SEEN_ENDED;
    if (sight != SEEN_WAITING)
        return sight;
    read_probed(probe, CALL_FILE, again);
    seen->is_torn = strcmp(line, again) != 0;
    seen->state = classify(probe, call);
    seen->call = hash_pair(hash_pair(call->pc, call->sp), call->argument);
    probe->last_call = line_hash;
    if (call->pc && live_machine)
        seen->stack =
            (struct stack_capture){.register_count = live_machine->register_count,
                                   .copy_size = (uint32_t)copy_size,
                                   .unknown_registers = unwind_all_but_sp_and_pc(live_machine)};
    else if (call->pc)
        seen->stack = (struct stack_capture){.user_depth = 1, .cut = CUT_BY_MACHINE};
    return sight;
}

static struct live_event event_of(const struct thread_probe *probe)
{
    return (struct live_event){EVENT_OBSERVATION, .pid = probe->pid, .tid = probe->tid,
                               .time = probe->time};
}

void probe_send_last(const struct thread_probe *probe, struct event_buffer *events)
{
    struct observation_event seen = probe->last;
    seen.stack = (struct stack_capture){0};
    event_add(events, event_of(probe), &seen, sizeof seen);
}

void probe_thread(struct thread_probe *probe, uint32_t *spare_files, struct event_buffer *events)
{
    struct observation_event seen = {.account = probe->last.account,
                                     .schedule = probe->last.schedule};
    struct system_call call = {0};
    struct copied_stack copy;
    copy.bytes = NULL;
    probe->time = monotonic_now();
    seen.sight = look(probe, &seen, &call, &copy);
    if (seen.sight != SEEN_STILL_WAITING)
        probe->woken = probe->time;
    if (seen.sight == SEEN_ENDED || probe->time - probe->woken > LONG_SLEEP)
        probe_close(probe, spare_files);
    else if (seen.sight != SEEN_STILL_WAITING)
        keep_files(probe, spare_files);
    probe->last = seen;

    uint64_t registers[UNWIND_REGISTERS] = {0};
    if (live_machine) {
        registers[live_machine->sp] = call.sp;
        registers[live_machine->pc] = call.pc;
    }
    event_add_with_stack(
        events, event_of(probe), &seen, sizeof seen,
        (struct capture_parts){NULL, &call.pc, registers, copy.bytes ? copy.bytes : copy.usual});
    free(copy.bytes);
}
