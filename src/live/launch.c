#include "live/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int latest_socket = -1;

static bool can_run(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

char *find_command(const char *name, struct error *error)
{
    if (strchr(name, '/')) {
        if (can_run(name))
            return copy_string(name);
        fail(error, "%s: cannot run it: %s. %s.", name, strerror(errno),
             errno == EACCES ? "Make it executable, with chmod +x" : "Check the path");
        return NULL;
    }
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin";; folders++) {
        const int length = (int)strcspn(folders, ":");
        char *path = format_string("%.*s%s/%s", length, folders, length ? "" : ".", name);
        if (can_run(path))
            return path;
        free(path);
        if (!*(folders += length))
            break;
    }
    if (can_run(name))
        fail(error, "%s: no such command in PATH. For the one in this folder, write ./%s.", name,
             name);
    else
        fail(error, "%s: no such command in PATH. Check its name, or give its path.", name);
    return NULL;
}

/* False once the keeper is gone. */
static bool receive_report(struct launch *launch)
{
    struct keeper_report report;
    ssize_t size;
    while ((size = recv(launch->socket, &report, sizeof report, 0)) < 0 && errno == EINTR)
        continue;
    if (size == sizeof report)
        launch->report = report;
    return size == sizeof report;
}

/* If it is a file, each run reads it from where the first did. */
static void rewind_input(void)
{
    static off_t start = -1;
    start = start < 0 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : lseek(STDIN_FILENO, start, SEEK_SET);
}

bool launch_prepare(struct launch *launch, struct keeper_plan plan, struct error *error)
{
    int reports[2] = {-1, -1}, gate[2] = {-1, -1};
    pid_t keeper = -1;
    rewind_input();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, reports) == 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) == 0 &&
        (keeper = fork()) == 0) {
        close(reports[0]);
        close(gate[0]);
        plan.socket = reports[1];
        plan.gate = gate[1];
        become_keeper(&plan);
    }
    *launch = (struct launch){keeper, reports[0], gate[0], .report.pid = -errno};
    close(reports[1]);
    close(gate[1]);
    latest_socket = launch->socket;
    if (keeper > 0 && receive_report(launch) && launch->report.pid > 0)
        return true;
    fail(error, "%s: cannot start a process: %s. Check the limits that `ulimit -a` shows.",
         plan.path, strerror(-launch->report.pid));
    launch_end(launch);
    return false;
}

bool launch_release(struct launch *launch, const char *path, struct error *error)
{
    int failure = 0;
    send(launch->gate, "", 1, MSG_NOSIGNAL);
    while (recv(launch->gate, &failure, sizeof failure, 0) < 0 && errno == EINTR)
        continue;
    if (failure == ENOENT)
        return fail(error,
                    "%s: cannot run it: its interpreter is missing. Check its #! line, or that it "
                    "was built for this system.",
                    path);
    if (failure == ENOEXEC)
        return fail(error,
                    "%s: cannot run it: it is no program for this machine. A script needs a #! "
                    "line, or its interpreter before it.",
                    path);
    return !failure || fail(error, "%s: cannot run it: %s.", path, strerror(failure));
}

void launch_update(struct launch *launch)
{
    struct keeper_report *report = &launch->report;
    while (poll(&(struct pollfd){launch->socket, POLLIN, 0}, 1, 0) > 0) {
        if (receive_report(launch))
            continue;
        /* Someone has killed the keeper, so nothing more can be learnt of the command. */
        if (!report->has_ended) {
            report->wait_status = SIGKILL;
            report->end = report->last_end = monotonic_now();
        }
        report->has_ended = report->is_stopped = true;
        return;
    }
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

struct cpu_time launch_cpu_time(const struct launch *launch)
{
    const struct rusage *usage = &launch->report.usage;
    return (struct cpu_time){nanoseconds(usage->ru_utime), nanoseconds(usage->ru_stime)};
}

void launch_stop(const struct launch *launch, enum stop_order order)
{
    send(launch->socket, &(uint8_t){order}, 1, MSG_NOSIGNAL);
}

void launch_end(struct launch *launch)
{
    if (launch->socket < 0)
        return;
    atomic_compare_exchange_strong(&latest_socket, &(int){launch->socket}, -1);
    close(launch->gate);
    launch_stop(launch, STOP_NOTHING);
    while (launch->keeper > 0 && receive_report(launch))
        continue;
    while (launch->keeper > 0 && waitpid(launch->keeper, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(launch->socket);
    launch->socket = launch->gate = -1;
}

void launch_abandon(void)
{
    send(latest_socket, &(uint8_t){STOP_NOTHING}, 1, MSG_NOSIGNAL);
}
