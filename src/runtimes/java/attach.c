/* Asking a running Java for its map, as `jcmd PID Compiler.perfmap` does, but with no JDK.
 *
 * HotSpot takes commands on a Unix socket, which it opens when it gets SIGQUIT and finds a file
 * that asks for that. Otherwise the signal makes it print its threads, or ends it, so it is sent
 * only to a Java that is known to listen. Its command line cannot tell that: options also come from
 * variables, from files and from its own image. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "live/procfs.h"
#include "runtimes/java/flags.h"
#include "runtimes/java/java.h"
#include "runtimes/java/options.h"

#define DISABLED "DisableAttachMechanism"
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

static bool has_launcher(pid_t pid)
{
    struct text maps = {0};
    const bool is_found =
        procfs_read(pid, "maps", &maps) && strstr(text_string(&maps), "/libjli.so");
    text_free(&maps);
    return is_found;
}

/* It may keep no shared counters, and may have mapped those of other Javas. */
static enum java_flag disabled_by_counters(pid_t pid, long inner)
{
    struct text maps = {0}, counters = {0};
    struct region region;
    procfs_read(pid, "maps", &maps);
    for (char *rest = maps.data; rest && !counters.length && procfs_next_region(&rest, &region);) {
        if (!strstr(region.path, "/hsperfdata_") ||
            strtol(base_name(region.path), NULL, 10) != inner)
            continue;
        char *path = format_string("/proc/%d/root%s", pid, region.path);
        read_regular(path, LARGEST_COUNTERS, &counters);
        free(path);
    }
    const char *name =
        memmem(text_string(&counters), counters.length, CAPABILITIES, sizeof CAPABILITIES);
    const int can_attach = name ? name[sizeof CAPABILITIES] : 0;
    text_free(&maps);
    text_free(&counters);
    return can_attach == '1' ? JAVA_FLAG_OFF : can_attach == '0' ? JAVA_FLAG_ON : JAVA_FLAG_UNKNOWN;
}

static bool has_thread(pid_t pid, const char *name)
{
    struct pid_list threads = procfs_threads(pid);
    bool is_found = false;
    struct process_state state;
    ARRAY_EACH (tid, threads.pids)
        is_found =
            is_found || (procfs_thread_state(pid, *tid, &state) && strcmp(state.name, name) == 0);
    ARRAY_FREE(threads.pids);
    return is_found;
}

/* `name` is below /proc/PID, and is followed by Java's own pid. */
static bool has_file(pid_t pid, const char *name, long inner, struct stat *found)
{
    char *path = format_string("/proc/%d/%s%ld", pid, name, inner);
    const bool exists = stat(path, found) == 0;
    free(path);
    return exists;
}

/* From outside its container, an absolute link would lead us to another folder than it. */
static bool finds_same_tmp(pid_t pid)
{
    char *link = procfs_link(pid, "root/tmp"), *root = format_string("/proc/%d/root", pid);
    struct stat its, ours;
    const bool is_same = !link || *link != '/' ||
                         (stat(root, &its) == 0 && stat("/", &ours) == 0 &&
                          its.st_dev == ours.st_dev && its.st_ino == ours.st_ino);
    free(link);
    free(root);
    return is_same;
}

static uid_t effective_user(const struct text *status)
{
    char *past_real;
    (void)strtoul(field_of(status, "\nUid:"), &past_real, 10);
    return (uid_t)strtoul(past_real, NULL, 10);
}

static bool may_be_signalled(pid_t pid, long inner, const struct text *status, struct error *error)
{
    enum java_flag disabled = java_read_flag(pid, DISABLED);
    if (disabled == JAVA_FLAG_UNKNOWN)
        disabled = disabled_by_counters(pid, inner);
    if (disabled == JAVA_FLAG_ON)
        return fail(error, "It has -XX:+" DISABLED ", from its command, a variable or an options "
                           "file. Start it without that.");
    if (!has_launcher(pid))
        return fail(error, "It is embedded in another program, which a signal might end. Start it "
                           "with -XX:+StartAttachListener.");
    const char state = *field_of(status, "\nState:\t");
    if (!(strtoull(field_of(status, "\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1) ||
        !has_thread(pid, "Signal Dispatch") || state == 'T' || state == 't')
        return fail(error, "It is not listening: it is stopped or still starting, or was started "
                           "with -Xrs. Try again once it runs.");
    if (disabled == JAVA_FLAG_UNKNOWN)
        return fail(error, "A signal might make it print its threads: neither its memory nor its "
                           "shared counters show that it allows attaching. Run as root, or start "
                           "it with -XX:+StartAttachListener.");
    /* A Java that is new enough to write a map opens its socket again, but only if that is gone. */
    struct stat file;
    if (has_thread(pid, "Attach Listener") && (has_file(pid, "root/tmp/.java_pid", inner, &file) ||
                                               java_read_flag(pid, JAVA_DUMP) == JAVA_FLAG_UNKNOWN))
        return fail(error,
                    "It listens already, but /tmp/.java_pid%ld does not lead to it. Run as "
                    "its owner or as root, or start it again.",
                    inner);
    if (!finds_same_tmp(pid))
        return fail(error, "Its /tmp is a link within its container. Run proftui in there.");
    /* It looks there first, and no further. */
    if (has_file(pid, "cwd/.attach_pid", inner, &file) && file.st_uid != effective_user(status))
        return fail(error, "Another user's .attach_pid%ld is in its working folder. Remove that.",
                    inner);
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
    if (fd < 0 && may_be_signalled(pid, inner, &status, error))
        fd = start_listener(pid, inner, effective_user(&status), error);
    text_free(&status);
    if (fd < 0)
        return false;
    const bool has_written = send_command(fd, error);
    close(fd);
    return has_written;
}
