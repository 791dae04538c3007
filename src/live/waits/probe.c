#include "live/waits/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "live/waits/kinds.h"
#include "load/wait_names.h"

/* A thread that has been woken has the same totals until it gets a processor. After a sleep this
 * long, that delay is not worth a second file. */
#define LONG_SLEEP SECOND

enum { LINE_SIZE = 256, PATH_SIZE = 64, COPY_SIZE = 32 * 1024, CALL_ARGUMENTS = 6, NO_CALL = -1 };

/* These files are read thousands of times a second, so this spares every call that it can. */
static bool read_line(pid_t pid, pid_t tid, const char *leaf, char line[LINE_SIZE])
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, leaf);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? -1 : read(fd, line, LINE_SIZE - 1);
    if (fd >= 0)
        close(fd);
    line[MAXIMUM(length, 0)] = '\0';
    return length > 0;
}

bool probe_schedule(pid_t pid, pid_t tid, struct schedule *schedule)
{
    char line[LINE_SIZE], *at = line;
    if (!read_line(pid, tid, "schedstat", line))
        return false;
    schedule->running = strtoull(at, &at, 10);
    schedule->ready = strtoull(at, &at, 10);
    schedule->turns = strtoull(at, &at, 10);
    return true;
}

bool probe_is_allowed(pid_t pid)
{
    char line[LINE_SIZE];
    return read_line(pid, pid, "syscall", line);
}

/* "running", or "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside a call. False if it cannot tell.
 */
static bool read_call(struct observation *seen, long *number)
{
    char line[LINE_SIZE], *at = line;
    if (!read_line(seen->pid, seen->tid, "syscall", line))
        return false;
    if (*line == 'r')
        return true;
    *number = strtol(at, &at, 10);
    for (int i = 0; i < CALL_ARGUMENTS && *number >= 0; i++) {
        const uint64_t argument = strtoull(at, &at, 16);
        seen->argument = i ? seen->argument : argument;
    }
    seen->sp = strtoull(at, &at, 16);
    seen->pc = strtoull(at, &at, 16);
    seen->sight = SEEN_WAITING;
    /* A 32-bit program has other numbers. */
    if (seen->sp <= UINT32_MAX && seen->pc <= UINT32_MAX)
        *number = NO_CALL;
    return seen->sp != 0;
}

/* The letter that ps shows, which anyone may see. */
static char read_letter(const struct observation *seen)
{
    char line[LINE_SIZE];
    const char *name_end =
        read_line(seen->pid, seen->tid, "stat", line) ? strrchr(line, ')') : NULL;
    return name_end && name_end[1] ? name_end[2] : 'X';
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

/* The copy comes straight after the call is read, so that few waits are too short for it. */
static void look(const struct thread_probe *probe, struct observation *seen, char *copy)
{
    const struct observation *last = &probe->last;
    const bool has_slept_on = last->sight != SEEN_RUNNING && !last->is_torn &&
                              seen->schedule.turns == last->schedule.turns;
    long number = NO_CALL;
    if (has_slept_on && seen->time - probe->woken > LONG_SLEEP) {
        seen->sight = SEEN_WAITING;
    } else if (!read_call(seen, &number)) {
        const char letter = read_letter(seen);
        seen->sight = letter == 'R'          ? SEEN_RUNNING
                      : strchr("ZX", letter) ? SEEN_ENDED
                                             : SEEN_WAITING;
    }
    if (seen->sight != SEEN_WAITING)
        return;
    if (has_slept_on) {
        seen->sight = SEEN_STILL_WAITING;
        return;
    }
    const uint64_t turns = seen->schedule.turns;
    copy_stack(seen, copy);
    seen->is_torn =
        !probe_schedule(seen->pid, seen->tid, &seen->schedule) || seen->schedule.turns != turns;
    seen->state = classify(seen, number);
}

void probe_thread(struct thread_probe *probe, struct text *observations)
{
    const struct observation *last = &probe->last;
    struct observation seen = {.slot = last->slot,
                               .pid = last->pid,
                               .tid = last->tid,
                               .time = monotonic_now(),
                               .schedule = last->schedule};
    char copy[COPY_SIZE];
    /* Totals that go back are another thread's, which has got the same number. */
    if (probe_schedule(seen.pid, seen.tid, &seen.schedule) &&
        seen.schedule.turns >= last->schedule.turns)
        look(probe, &seen, copy);
    else
        seen.sight = SEEN_ENDED;
    if (seen.sight != SEEN_STILL_WAITING)
        probe->woken = seen.time;
    probe->last = seen;
    text_add_n(observations, (const char *)&seen, sizeof seen);
    text_add_n(observations, copy, seen.stack_size);
}
