/* Asking a running Java for its map, as `jcmd PID Compiler.perfmap` does, but with no JDK.
 *
 * HotSpot takes commands on a Unix socket, which it opens when it gets SIGQUIT and finds a file
 * that asks for that. Otherwise the signal makes it print its threads, or ends it, so it is sent
 * only to a Java that is known to listen. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "live/procfs.h"
#include "runtimes/java/java.h"

#define DISABLED "+DisableAttachMechanism"
#define CAPABILITIES "sun.rt.jvmCapabilities"
#define PATIENCE (3 * SECOND)

enum { LARGEST_COUNTERS = 4 << 20, POLL_MICROSECONDS = 5000, LONGEST_ANSWER = 200 };

/* The rest of the line of /proc/PID/status that starts so, or "". */
static const char *field_of(const struct text *status, const char *start)
{
    const char *line = strstr(text_string(status), start);
    return line ? line + strlen(start) : "";
}

/* In a container it knows itself by another. */
static long own_pid(const struct text *status, pid_t pid)
{
    long innermost = pid;
    for (char *at = (char *)field_of(status, "\nNSpid:"); *at == '\t';)
        innermost = strtol(at, &at, 10);
    return innermost;
}

static bool file_mentions(pid_t pid, const char *leaf, const char *part)
{
    struct text content = {0};
    const bool is_found = procfs_read(pid, leaf, &content) && content.length &&
                          memmem(content.data, content.length, part, strlen(part));
    text_free(&content);
    return is_found;
}

/* Its shared counters say so, wherever the option came from. It may keep none. */
static bool counters_forbid_attaching(pid_t pid)
{
    struct text maps = {0}, counters = {0};
    struct region region;
    procfs_read(pid, "maps", &maps);
    for (char *rest = maps.data; rest && !counters.length && procfs_next_region(&rest, &region);) {
        if (!strstr(region.path, "/hsperfdata_"))
            continue;
        char *path = format_string("/proc/%d/root%s", pid, region.path);
        read_regular(path, LARGEST_COUNTERS, &counters);
        free(path);
    }
    const char *name =
        memmem(text_string(&counters), counters.length, CAPABILITIES, sizeof CAPABILITIES);
    const bool forbids = name && name[sizeof CAPABILITIES] == '0';
    text_free(&maps);
    text_free(&counters);
    return forbids;
}

static bool has_signal_thread(pid_t pid)
{
    struct pid_list threads = procfs_threads(pid);
    bool is_found = false;
    struct process_state state;
    ARRAY_EACH (tid, threads.pids)
        is_found = is_found || (procfs_thread_state(pid, *tid, &state) &&
                                strcmp(state.name, "Signal Dispatch") == 0);
    ARRAY_FREE(threads.pids);
    return is_found;
}

static bool may_be_signalled(pid_t pid, const struct text *status, struct error *error)
{
    if (file_mentions(pid, "cmdline", DISABLED) || file_mentions(pid, "environ", DISABLED) ||
        counters_forbid_attaching(pid))
        return fail(error, "It was started with -XX:" DISABLED ". Start it without that.");
    if (!file_mentions(pid, "maps", "/libjli.so"))
        return fail(error, "It is embedded in another program, which a signal might end. Start it "
                           "with -XX:+StartAttachListener.");
    if (!(strtoull(field_of(status, "\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1) ||
        !has_signal_thread(pid) || strpbrk((char[]){*field_of(status, "\nState:\t"), '\0'}, "Tt"))
        return fail(error, "It is not listening: it is stopped or still starting, or was started "
                           "with -Xrs. Try again once it runs.");
    return true;
}

/* -1 unless that very process listens. */
static int connect_to(pid_t pid, long inner)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/%d/root/tmp/.java_pid%ld", pid,
             inner);
    const struct timeval patience = {.tv_sec = PATIENCE / SECOND};
    struct ucred peer;
    socklen_t size = sizeof peer;
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == pid)
        return fd;
    close(fd);
    return -1;
}

static uid_t effective_user(const struct text *status)
{
    char *past_real;
    (void)strtoul(field_of(status, "\nUid:"), &past_real, 10);
    return (uid_t)strtoul(past_real, NULL, 10);
}

/* In a user namespace our root is nobody to Java, so the request must be `user`'s own. */
static int start_listener(pid_t pid, long inner, uid_t user, struct error *error)
{
    char *path = format_string("/proc/%d/root/tmp/.attach_pid%ld", pid, inner);
    /* One that is left over may be another user's, which Java would not heed. */
    unlink(path);
    const int request = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int fd = -1;
    if (request < 0 || fchown(request, user, (gid_t)-1) != 0 || kill(pid, SIGQUIT) != 0) {
        fail(error, "%s. Run as its owner or as root, with a /tmp that can be written to.",
             strerror(errno));
        unlink(path);
    } else {
        for (const uint64_t end = monotonic_now() + PATIENCE;
             (fd = connect_to(pid, inner)) < 0 && monotonic_now() < end;)
            usleep(POLL_MICROSECONDS);
        /* Otherwise it has yet to take the signal, and must still find the file. */
        if (fd >= 0)
            unlink(path);
        else
            fail(error, "It did not answer in time. Try again.");
    }
    if (request >= 0)
        close(request);
    free(path);
    return fd;
}

/* The protocol's version, a command and three arguments. The answer starts with a status. */
static bool send_command(int fd, struct error *error)
{
    static const char command[] = "1\0jcmd\0Compiler.perfmap\0\0";
    char answer[LONGEST_ANSWER + 1] = "";
    if (send(fd, command, sizeof command, MSG_NOSIGNAL) != sizeof command ||
        recv(fd, answer, LONGEST_ANSWER, MSG_WAITALL) <= 0)
        return fail(error, "It did not answer in time. Try again.");
    return starts_with(answer, "0\n") ||
           fail(error, "It refused, as one before Java 17 does. Use a newer one.");
}

bool java_ask_for_map(pid_t pid, struct error *error)
{
    struct text status = {0};
    procfs_read(pid, "status", &status);
    const long inner = own_pid(&status, pid);
    int fd = connect_to(pid, inner);
    if (fd < 0 && may_be_signalled(pid, &status, error))
        fd = start_listener(pid, inner, effective_user(&status), error);
    text_free(&status);
    if (fd < 0)
        return false;
    const bool has_written = send_command(fd, error);
    close(fd);
    return has_written;
}
