#include "live/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"

#define TIME_TO_EXIT (30 * SECOND)
/* For processes that all ignore SIGTERM, and so are not shutting down. */
#define SHORT_TIME_TO_EXIT (2 * SECOND)
/* A process that is stuck in the kernel cannot be killed, and must not hold us up. */
#define TIME_AFTER_SIGKILL (3 * SECOND)

enum { SOCKET = 0, ROUND_MS = 20, MOST_PROCESSES = 1 << 15, PATH_SIZE = 64 };

struct pids {
    size_t count;
    pid_t list[MOST_PROCESSES];
};

struct keeper {
    struct keeper_report report;
    int signals;
    pid_t group; /* the command's, when it was told to stop */
    struct pids daemon_sessions, processes;
    uint64_t deadline; /* 0 unless it is stopping the command */
    bool has_signalled_outside_group, is_killing;
};

static _Noreturn void become_command(const struct keeper_plan *plan)
{
    if (!plan->shares_terminal) {
        setsid();
        if (isatty(STDIN_FILENO))
            dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    }
    dup2(plan->output_fd, STDOUT_FILENO);
    dup2(plan->output_fd, STDERR_FILENO);
    /* What was ignored for us stays so, as under nohup, except the two that we ignore ourselves. */
    for (int number = 1; number < NSIG; number++)
        if (signal(number, SIG_DFL) == SIG_IGN && number != SIGPIPE && number != SIGXFSZ)
            signal(number, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    char go;
    if (read(plan->gate, &go, 1) == 1) {
        execve(plan->path, plan->arguments, plan->environment);
        const int failure = errno;
        send(plan->gate, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(127);
}

/* ---- Reading /proc without allocating ---- */

static void add_pid(struct pids *pids, pid_t pid)
{
    if (pid > 0 && pids->count < MOST_PROCESSES)
        pids->list[pids->count++] = pid;
}

static bool has_pid(const struct pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->list[i] == pid)
            return true;
    return false;
}

static void add_children_of_thread(struct pids *pids, int threads, const char *tid)
{
    char text[4096];
    snprintf(text, sizeof text, "%s/children", tid);
    const int fd = openat(threads, text, O_RDONLY);
    pid_t pid = 0;
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] == ' ')
                add_pid(pids, pid);
            pid = text[i] == ' ' ? 0 : pid * 10 + (text[i] - '0');
        }
    }
    close(fd);
}

static void add_children(struct pids *pids, pid_t parent)
{
    _Alignas(struct dirent64) char entries[4096];
    snprintf(entries, sizeof entries, "/proc/%d/task", parent);
    const int threads = open(entries, O_RDONLY | O_DIRECTORY);
    for (ssize_t size; (size = getdents64(threads, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (entry->d_name[0] != '.')
                add_children_of_thread(pids, threads, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(threads);
}

static uint64_t number_in_file(const char *path, const char *label, int base)
{
    static char text[32 * 1024];
    const int fd = open(path, O_RDONLY);
    size_t length = 0;
    for (ssize_t got; (got = read(fd, text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)got;
    close(fd);
    text[length] = '\0';
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

static bool ignores_sigterm(pid_t pid)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return number_in_file(path, "\nSigIgn:", 16) >> (SIGTERM - 1) & 1;
}

static uint64_t count_oom_kills(void)
{
    return number_in_file("/proc/vmstat", "\noom_kill ", 10);
}

/* ---- Stopping the command ---- */

/* A daemon has left both its parent and the command's session. */
static void find_daemons(struct keeper *keeper)
{
    struct pids *orphans = &keeper->processes;
    const pid_t session = getsid(keeper->report.pid);
    orphans->count = 0;
    add_children(orphans, getpid());
    for (size_t i = 0; i < orphans->count; i++)
        if (getsid(orphans->list[i]) != session)
            add_pid(&keeper->daemon_sessions, getsid(orphans->list[i]));
}

/* All but the daemons and their descendants. Parents come first. */
static void find_processes(struct keeper *keeper)
{
    struct pids *found = &keeper->processes;
    size_t kept = found->count = 0;
    add_children(found, getpid());
    for (size_t i = 0; i < found->count; i++)
        if (!has_pid(&keeper->daemon_sessions, getsid(found->list[i])))
            found->list[kept++] = found->list[i];
    found->count = kept;
    /* For a kernel that does not list children. */
    if (!keeper->report.has_ended && !has_pid(found, keeper->report.pid))
        add_pid(found, keeper->report.pid);
    for (size_t i = 0; i < found->count; i++)
        add_children(found, found->list[i]);
}

/* One by one, since the group may be ours too. */
static void signal_group(const struct keeper *keeper, int number, bool is_inside)
{
    for (size_t i = 0; i < keeper->processes.count; i++) {
        const pid_t pid = keeper->processes.list[i];
        if ((getpgid(pid) == keeper->group) == is_inside) {
            kill(pid, number);
            kill(pid, SIGCONT);
        }
    }
}

static void begin_stop(struct keeper *keeper, enum stop_order order)
{
    keeper->group = getpgid(keeper->report.pid);
    find_daemons(keeper);
    find_processes(keeper);
    bool may_shut_down = false;
    for (size_t i = 0; i < keeper->processes.count && !may_shut_down; i++)
        may_shut_down = !ignores_sigterm(keeper->processes.list[i]);
    if (order == STOP_TERMINATE || order == STOP_HANG_UP)
        signal_group(keeper, order == STOP_HANG_UP ? SIGHUP : SIGTERM, true);
    if (order != STOP_HANG_UP)
        keeper->deadline = monotonic_now() + (may_shut_down ? TIME_TO_EXIT : SHORT_TIME_TO_EXIT);
}

/* Returns whether it is complete. */
static bool continue_stop(struct keeper *keeper)
{
    find_processes(keeper);
    /* Those outside the group were the command's own to stop, for as long as it ran. */
    if (keeper->report.has_ended && !keeper->has_signalled_outside_group)
        signal_group(keeper, SIGTERM, false);
    keeper->has_signalled_outside_group = keeper->report.has_ended;
    if (!keeper->is_killing && monotonic_now() >= keeper->deadline) {
        keeper->is_killing = true;
        keeper->report.killed = (uint32_t)keeper->processes.count;
        keeper->deadline = monotonic_now() + TIME_AFTER_SIGKILL;
    }
    for (size_t i = 0; keeper->is_killing && i < keeper->processes.count; i++)
        kill(keeper->processes.list[i], SIGKILL);
    return !keeper->processes.count || (keeper->is_killing && monotonic_now() >= keeper->deadline);
}

/* ---- The main loop ---- */

static void send_report(struct keeper *keeper)
{
    getrusage(RUSAGE_CHILDREN, &keeper->report.usage);
    send(SOCKET, &keeper->report, sizeof keeper->report, MSG_NOSIGNAL);
}

static void reap(struct keeper *keeper)
{
    struct keeper_report *report = &keeper->report;
    struct signalfd_siginfo ignored;
    while (read(keeper->signals, &ignored, sizeof ignored) > 0)
        continue;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        report->last_end = monotonic_now();
        if (pid == report->pid) {
            report->end = report->last_end;
            report->has_ended = true;
            report->wait_status = status;
            send_report(keeper);
        }
    }
}

static void handle_order(struct keeper *keeper, enum stop_order order)
{
    if (!keeper->deadline && !keeper->report.has_ended && keeper->report.pid > 0)
        begin_stop(keeper, order);
    if (order == STOP_KILL && keeper->deadline && !keeper->is_killing)
        keeper->deadline = monotonic_now();
    if ((keeper->report.is_stopped = !keeper->deadline))
        send_report(keeper);
}

static void serve(struct keeper *keeper)
{
    const uint64_t oom_kills = count_oom_kills();
    struct pollfd events[] = {{keeper->signals, POLLIN, 0}, {SOCKET, POLLIN, 0}};
    while (events[1].fd == SOCKET || keeper->deadline) {
        poll(events, COUNT_OF(events), keeper->deadline ? ROUND_MS : -1);
        reap(keeper);
        uint8_t order = STOP_TERMINATE;
        if (events[1].revents && recv(SOCKET, &order, 1, 0) != 1) {
            events[1].fd = -1;
            /* proftui was killed. That is meant for the command too, unless the OOM killer did
             * it. */
            order = count_oom_kills() == oom_kills ? STOP_TERMINATE : STOP_NOTHING;
        }
        if (order == STOP_NOTHING)
            events[1].fd = -1;
        else if (events[1].revents)
            handle_order(keeper, order);
        if (keeper->deadline && continue_stop(keeper)) {
            keeper->deadline = 0;
            keeper->report.is_stopped = true;
            send_report(keeper);
        }
    }
}

void become_keeper(const struct keeper_plan *plan)
{
    static struct keeper keeper;
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t pid = fork();
    if (pid == 0)
        become_command(plan);
    keeper.report.pid = pid < 0 ? -errno : pid;
    setsid();
    prctl(PR_SET_NAME, "proftui-keeper");
    /* Close what we inherited, or the reader of a pipe would never see its end. */
    dup2(plan->socket, SOCKET);
    closefrom(SOCKET + 1);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    keeper.signals = signalfd(-1, &signals, SFD_NONBLOCK);
    send_report(&keeper);
    serve(&keeper);
    send_report(&keeper);
    _exit(0);
}
