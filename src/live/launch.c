#include "live/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that is stuck in the kernel cannot be killed, and must not hold us up. */
enum { LONGEST_END_MS = 3000, KILL_ROUND_MS = 20 };

/* From the keeper: once for the start, once for the command's end, and once for its own. */
struct keeper_word {
    pid_t pid; /* negative: why there is none */
    bool has_ended;
    int wait_status;
    uint64_t end, last_end;
    struct rusage usage;
};

struct plan {
    const char *path;
    char *const *arguments, *const *environment;
    int output_fd, socket, gate;
};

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

/* ---- After the fork: other threads may have held locks, so only system calls are safe ---- */

static _Noreturn void become_command(const struct plan *plan)
{
    /* In a session of its own it gets no signal from the terminal, and cannot open it. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (plan->output_fd != STDERR_FILENO && isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(plan->output_fd, STDOUT_FILENO);
    dup2(plan->output_fd, STDERR_FILENO);
    /* What was ignored for us stays so, as under nohup; but for the two that we ignore ourselves.
     */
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

static void tell(struct keeper_word *word)
{
    getrusage(RUSAGE_CHILDREN, &word->usage);
    send(0, word, sizeof *word, MSG_NOSIGNAL);
}

/* Returns whether any child is left. */
static bool reap(int signals, struct keeper_word *word)
{
    struct signalfd_siginfo ignored;
    while (read(signals, &ignored, sizeof ignored) > 0)
        continue;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        word->last_end = monotonic_now();
        if (pid == word->pid) {
            word->end = word->last_end;
            word->has_ended = true;
            word->wait_status = status;
            tell(word);
        }
    }
    return pid == 0;
}

/* Their own children then become ours, for the next round. */
static void kill_children(void)
{
    char list[4096];
    const int fd = open("/proc/thread-self/children", O_RDONLY);
    const ssize_t length = read(fd, list, sizeof list);
    close(fd);
    pid_t pid = 0;
    for (ssize_t i = 0; i < length; i++) {
        if (list[i] == ' ' && pid)
            kill(pid, SIGKILL);
        pid = list[i] == ' ' ? 0 : pid * 10 + (list[i] - '0');
    }
}

static _Noreturn void become_keeper(const struct plan *plan)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct keeper_word word = {.pid = fork()};
    if (word.pid == 0)
        become_command(plan);
    word.pid = word.pid < 0 ? -errno : word.pid;
    prctl(PR_SET_NAME, "proftui-keeper");
    /* A pipe that stayed open here would never end. */
    dup2(plan->socket, 0);
    closefrom(1);
    tell(&word);

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    struct pollfd events[] = {{signalfd(-1, &signals, SFD_NONBLOCK), POLLIN, 0}, {0, POLLIN, 0}};
    while (!events[1].revents) {
        reap(events[0].fd, &word);
        poll(events, COUNT_OF(events), -1);
    }
    if (word.pid > 0 && !word.has_ended)
        kill(-word.pid, SIGKILL);
    for (int round = 0; reap(events[0].fd, &word) && round < LONGEST_END_MS / KILL_ROUND_MS;
         round++) {
        kill_children();
        poll(events, 1, KILL_ROUND_MS);
    }
    tell(&word);
    _exit(0);
}

/* ---- Our side ---- */

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

/* False once the keeper is gone, which takes the command with it. */
static bool hear(struct launch *launch)
{
    struct keeper_word word;
    ssize_t size;
    while ((size = recv(launch->socket, &word, sizeof word, 0)) < 0 && errno == EINTR)
        continue;
    if (size != sizeof word) {
        if (!launch->has_ended) {
            launch->wait_status = SIGKILL;
            launch->end = launch->last_end = monotonic_now();
        }
        launch->has_ended = true;
        return false;
    }
    launch->pid = word.pid;
    launch->has_ended = word.has_ended;
    launch->end = word.end;
    launch->last_end = word.last_end;
    launch->wait_status = word.wait_status;
    launch->cpu =
        (struct cpu_time){nanoseconds(word.usage.ru_utime), nanoseconds(word.usage.ru_stime)};
    return true;
}

/* If it is a file, each run reads it from where the first did. */
static void rewind_input(void)
{
    static off_t start = -1;
    start = start < 0 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : lseek(STDIN_FILENO, start, SEEK_SET);
}

bool launch_prepare(struct launch *launch, const char *path, char *const *arguments,
                    char *const *environment, int output_fd, struct error *error)
{
    int words[2] = {-1, -1}, gate[2] = {-1, -1};
    pid_t keeper = -1;
    rewind_input();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, words) == 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) == 0 &&
        (keeper = fork()) == 0) {
        close(words[0]);
        close(gate[0]);
        become_keeper(&(struct plan){path, arguments, environment, output_fd, words[1], gate[1]});
    }
    *launch = (struct launch){.keeper = keeper, .pid = -errno, .socket = words[0], .gate = gate[0]};
    close(words[1]);
    close(gate[1]);
    latest_socket = launch->socket;
    if (keeper > 0 && hear(launch) && launch->pid > 0)
        return true;
    fail(error, "%s: cannot start a process: %s. Check the limits that `ulimit -a` shows.", path,
         strerror(-launch->pid));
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

bool launch_wait(struct launch *launch, int milliseconds)
{
    if (!launch->has_ended &&
        poll(&(struct pollfd){launch->socket, POLLIN, 0}, 1, milliseconds) > 0)
        hear(launch);
    return launch->has_ended;
}

void launch_terminate(const struct launch *launch)
{
    kill(-launch->pid, SIGTERM);
    kill(-launch->pid, SIGCONT);
}

void launch_end(struct launch *launch)
{
    if (launch->socket < 0)
        return;
    atomic_compare_exchange_strong(&latest_socket, &(int){launch->socket}, -1);
    close(launch->gate);
    shutdown(launch->socket, SHUT_WR);
    while (launch->keeper > 0 && hear(launch))
        continue;
    while (launch->keeper > 0 && waitpid(launch->keeper, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(launch->socket);
    launch->socket = launch->gate = -1;
}

void launch_abandon(void)
{
    shutdown(latest_socket, SHUT_WR);
}
