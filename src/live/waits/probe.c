#include "live/waits/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/table.h"
#include "live/waits/kinds.h"
#include "load/wait_names.h"

/* A thread that has been woken has the same totals until it gets a processor. After a sleep this
 * long, that delay is not worth a second file. */
#define LONG_SLEEP SECOND

enum { LINE_SIZE = 256, PATH_SIZE = 64, COPY_SIZE = 32 * 1024, CALL_ARGUMENTS = 6, NO_CALL = -1 };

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
               : read_line(probe->last.pid, probe->last.tid, file_names[file], line);
}

static void keep_files(struct thread_probe *probe, uint32_t *spare_files)
{
    if (probe->keeps_files || *spare_files < PROBED_FILES)
        return;
    for (enum probed_file file = 0; file < PROBED_FILES; file++)
        probe->files[file] = open_file(probe->last.pid, probe->last.tid, file_names[file]);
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
    schedule->turns = strtoull(at, &at, 10);
    return true;
}

bool probe_schedule(pid_t pid, pid_t tid, struct schedule *schedule)
{
    return read_schedule(&(struct thread_probe){.last = {.pid = pid, .tid = tid}}, schedule);
}

bool probe_is_allowed(pid_t pid)
{
    char line[LINE_SIZE];
    return read_line(pid, pid, file_names[CALL_FILE], line);
}

/* "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside a call. Returns the number. */
static long parse_call(char *line, struct observation *seen)
{
    const long number = strtol(line, &line, 10);
    for (int i = 0; i < CALL_ARGUMENTS && number >= 0; i++) {
        const uint64_t argument = strtoull(line, &line, 16);
        seen->argument = i ? seen->argument : argument;
    }
    seen->sp = strtoull(line, &line, 16);
    seen->pc = strtoull(line, &line, 16);
    /* A 32-bit program has other numbers. */
    return seen->sp <= UINT32_MAX && seen->pc <= UINT32_MAX ? NO_CALL : number;
}

/* By the letter that ps shows, which anyone may see. */
static enum sight read_sight(const struct observation *seen)
{
    char line[LINE_SIZE];
    const char *name_end =
        read_line(seen->pid, seen->tid, "stat", line) ? strrchr(line, ')') : NULL;
    if (!name_end || !name_end[1] || strchr("ZX", name_end[2]))
        return SEEN_ENDED;
    return name_end[2] == 'R' ? SEEN_RUNNING : SEEN_WAITING;
}

static void copy_stack(struct observation *seen, char *copy)
{
    const struct iovec ours = {copy, COPY_SIZE}, theirs = {(void *)(uintptr_t)seen->sp, COPY_SIZE};
    const ssize_t size = seen->sp ? process_vm_readv(seen->tid, &ours, 1, &theirs, 1, 0) : 0;
    seen->stack_size = (uint32_t)MAXIMUM(size, 0);
}

static enum thread_state classify(const struct observation *seen, long number)
{
    enum thread_state state = kind_of_call(number);
    char line[LINE_SIZE] = "";
    if (call_takes_file(number)) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", seen->pid, seen->tid,
                 (int)seen->argument);
        state = readlink(path, line, sizeof line - 1) > 0 ? kind_of_file(line) : state;
    }
    const bool is_on_disk = *line == '/' && !starts_with(line, "/dev/");
    if (state == WAITING_OTHER && read_line(seen->pid, seen->tid, "wchan", line))
        state = wait_of_function(line);
    return state == WAITING_OTHER && is_on_disk ? WAITING_DISK : state;
}

/* ---- Looking ---- */

static bool has_slept_on(const struct thread_probe *probe, struct observation *seen)
{
    return probe->last.sight != SEEN_RUNNING && !probe->last.is_torn &&
           read_schedule(probe, &seen->schedule) &&
           seen->schedule.turns == probe->last.schedule.turns;
}

/* While we have its processor, a thread can end a wait but begin none. So the call is read first,
 * and the stack straight after, or short waits would be seen too seldom. */
static enum sight look(struct thread_probe *probe, struct observation *seen, char *copy)
{
    if (seen->time - probe->woken > LONG_SLEEP && has_slept_on(probe, seen))
        return SEEN_STILL_WAITING;
    char line[LINE_SIZE], again[LINE_SIZE];
    read_probed(probe, CALL_FILE, line);
    const long number = parse_call(line, seen);
    const uint64_t call = hash_bytes(line, strlen(line));
    const enum sight sight = seen->sp                       ? SEEN_WAITING
                             : starts_with(line, "running") ? SEEN_RUNNING
                                                            : read_sight(seen);
    if (sight == SEEN_WAITING && call == probe->last_call && has_slept_on(probe, seen))
        return SEEN_STILL_WAITING;
    copy_stack(seen, copy);
    /* Totals that go back are another thread's, which has got the same number. */
    if (!read_schedule(probe, &seen->schedule) || seen->schedule.turns < probe->last.schedule.turns)
        return SEEN_ENDED;
    if (sight == SEEN_WAITING) {
        read_probed(probe, CALL_FILE, again);
        seen->is_torn = strcmp(line, again) != 0;
        seen->state = classify(seen, number);
        probe->last_call = call;
    }
    return sight;
}

void probe_thread(struct thread_probe *probe, uint32_t *spare_files, struct text *observations)
{
    const struct observation *last = &probe->last;
    struct observation seen = {.slot = last->slot,
                               .pid = last->pid,
                               .tid = last->tid,
                               .time = monotonic_now(),
                               .schedule = last->schedule};
    char copy[COPY_SIZE];
    seen.sight = look(probe, &seen, copy);
    if (seen.sight != SEEN_STILL_WAITING)
        probe->woken = seen.time;
    if (seen.sight == SEEN_ENDED || seen.time - probe->woken > LONG_SLEEP)
        probe_close(probe, spare_files);
    else if (seen.sight != SEEN_STILL_WAITING)
        keep_files(probe, spare_files);
    probe->last = seen;
    text_add_n(observations, (const char *)&seen, sizeof seen);
    text_add_n(observations, copy, seen.stack_size);
}
