#include "live/waits/far_ends.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The table of TCP sockets takes milliseconds to read, and a run may need it a few times at once.
 */
#define MOST_DEBT (10 * SECOND)

enum {
    /* Searching takes no more than this part of a core, as 1/N. */
    SEARCH_SHARE = 200,
    MOST_REMEMBERED = 1 << 16,
    MOST_PROCESSES_SEARCHED = 200,
    LINK_SIZE = 64,
};

/* The columns of /proc/PID/net/tcp and of net/unix, from 0. */
enum { TCP_LOCAL = 1, TCP_REMOTE = 2, TCP_STATE = 3, TCP_INODE = 9, UNIX_INODE = 6, UNIX_PATH = 7 };

static void remember(struct far_ends *ends, uint64_t key, const char *name)
{
    idmap_put(&ends->name_of_file, key, pool_id(&ends->names, name, strlen(name)));
}

/* Splits the next line off `rest` and into columns. Those that it lacks are "". */
static bool next_columns(char **rest, const char *columns[TCP_INODE + 1])
{
    char *line = strsep(rest, "\n"), *place = NULL;
    for (size_t i = 0; line && i <= TCP_INODE; i++) {
        const char *column = strtok_r(i ? NULL : line, " ", &place);
        columns[i] = column ? column : "";
    }
    return line;
}

/* ---- Processes that have a file open ---- */

/* A link can be written through only if its descriptor can. With `direction` 0, either will do. */
static bool has_open(pid_t pid, const char *link, mode_t direction)
{
    char *path = format_string("/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    free(path);
    bool is_found = false;
    for (const struct dirent *entry; folder && !is_found && (entry = readdir(folder));) {
        char target[LINK_SIZE] = "";
        struct stat status;
        is_found = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                   strcmp(target, link) == 0 &&
                   (!direction ||
                    (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                     status.st_mode & direction));
    }
    if (folder)
        closedir(folder);
    return is_found;
}

static void add_children(struct pid_list *candidates, pid_t parent)
{
    struct pid_list children = procfs_children(parent);
    for (size_t i = 0; i < MINIMUM(children.pids.count, MOST_PROCESSES_SEARCHED); i++)
        ARRAY_PUSH(candidates->pids, children.pids.items[i]);
    ARRAY_FREE(children.pids);
}

/* Among those that we watch, the youngest first; then the process's children, which may be too new
 * for that list; then its siblings, as in a shell's pipeline, and its parent. Itself comes last.
 * False if none of them has it. */
static bool find_opener(const struct far_ends *ends, pid_t pid, const char *link, mode_t direction,
                        struct process_state *opener)
{
    struct pid_list candidates = {0};
    const struct process_list *watched = ends->processes;
    for (size_t i = watched->list.count;
         i-- > 0 && candidates.pids.count < MOST_PROCESSES_SEARCHED;)
        ARRAY_PUSH(candidates.pids, watched->list.items[i].pid);
    add_children(&candidates, pid);
    if (procfs_state(pid, opener) && opener->parent > 1) {
        add_children(&candidates, opener->parent);
        ARRAY_PUSH(candidates.pids, opener->parent);
    }
    pid_t found = 0;
    ARRAY_EACH (candidate, candidates.pids)
        if (!found && *candidate != pid && has_open(*candidate, link, direction))
            found = *candidate;
    ARRAY_FREE(candidates.pids);
    if (!found && has_open(pid, link, direction))
        found = pid;
    return found && procfs_state(found, opener);
}

static char *name_pipe(const struct far_ends *ends, pid_t pid, int fd, const char *link,
                       bool *may_change)
{
    char *path = format_string("/proc/%d/fd/%d", pid, fd);
    struct stat status;
    const bool writes = lstat(path, &status) == 0 && status.st_mode & S_IWUSR;
    free(path);
    struct process_state other;
    if (!find_opener(ends, pid, link, writes ? S_IRUSR : S_IWUSR, &other))
        return NULL;
    /* A child that has just been forked has yet to get its own name. */
    *may_change = other.is_fork && procfs_age(&other) < SECOND / 10;
    return format_string("pipe %s %s", writes ? "to" : "from", other.name);
}

/* ---- Internet sockets ---- */

/* From "0100007F:1F90", whose address is in words of this machine's order. Returns the port. */
static unsigned parse_endpoint(const char *text, char host[INET6_ADDRSTRLEN])
{
    struct in6_addr address = {0};
    const size_t words = MINIMUM(strcspn(text, ":") / 8, 4);
    for (size_t i = 0; i < words; i++) {
        char word[9] = "";
        address.s6_addr32[i] = (uint32_t)strtoul(memcpy(word, text + 8 * i, 8), NULL, 16);
    }
    const bool is_mapped = IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(words == 1 || is_mapped ? AF_INET : AF_INET6, &address.s6_addr32[is_mapped ? 3 : 0],
              host, INET6_ADDRSTRLEN);
    return strchr(text, ':') ? (unsigned)strtoul(strchr(text, ':') + 1, NULL, 16) : 0;
}

/* The kernel lists the listening sockets first. A client's own port says nothing, so it is left
 * out. */
static void remember_internet_sockets(struct far_ends *ends, pid_t pid)
{
    static const char *const tables[] = {"net/udp", "net/udp6", "net/tcp", "net/tcp6"};
    struct text table = {0}, name = {0};
    struct idmap listening_ports = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        char *rest = procfs_read(pid, tables[i], &table) ? table.data : NULL;
        for (const char *columns[TCP_INODE + 1]; next_columns(&rest, columns);) {
            char own_host[INET6_ADDRSTRLEN], host[INET6_ADDRSTRLEN];
            const uint64_t inode = strtoull(columns[TCP_INODE], NULL, 10);
            const unsigned own_port = parse_endpoint(columns[TCP_LOCAL], own_host),
                           port = parse_endpoint(columns[TCP_REMOTE], host);
            if (strtoul(columns[TCP_STATE], NULL, 16) == TCP_LISTEN)
                idmap_put(&listening_ports, own_port, 0);
            text_clear(&name);
            if (!port)
                text_format(&name, "%s port %u",
                            strstr(tables[i], "udp") ? "datagrams to" : "connections to", own_port);
            else if (idmap_get(&listening_ports, own_port) != NO_ID)
                text_format(&name, "clients of port %u at %s", own_port, host);
            else
                text_format(&name, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
            if (inode)
                remember(ends, inode, name.data);
        }
    }
    idmap_free(&listening_ports);
    text_free(&table);
    text_free(&name);
}

/* ---- Unix sockets ---- */

/* The kernel tells it only of sockets in our own network namespace. 0 if it is unknown. */
static uint64_t unix_peer_inode(uint64_t inode)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {AF_UNIX,
                  .udiag_states = UINT32_MAX,
                  (uint32_t)inode,
                  UDIAG_SHOW_PEER,
                  {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct rtattr attribute;
        uint32_t peer;
    } reply = {0};
    const int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    const bool is_told = fd >= 0 && send(fd, &request, sizeof request, 0) > 0 &&
                         recv(fd, &reply, sizeof reply, 0) == sizeof reply &&
                         reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                         reply.attribute.rta_type == UNIX_DIAG_PEER;
    if (fd >= 0)
        close(fd);
    return is_told ? reply.peer : 0;
}

/* Only the server's end has the path. */
static char *name_unix_socket(const struct far_ends *ends, pid_t pid, uint64_t inode, bool *is_unix)
{
    const uint64_t peer = unix_peer_inode(inode);
    struct text table = {0};
    char *name = NULL, *rest = procfs_read(pid, "net/unix", &table) ? table.data : NULL;
    for (const char *columns[TCP_INODE + 1]; !name && next_columns(&rest, columns);) {
        const uint64_t listed = strtoull(columns[UNIX_INODE], NULL, 10);
        *is_unix |= listed == inode;
        if (listed && (listed == inode || listed == peer) && *columns[UNIX_PATH])
            name = format_string("%s %s", listed == inode ? "clients of" : "socket",
                                 columns[UNIX_PATH]);
    }
    text_free(&table);
    char link[LINK_SIZE];
    struct process_state other;
    snprintf(link, sizeof link, "socket:[%ju]", (uintmax_t)peer);
    if (!name && peer && find_opener(ends, pid, link, 0, &other))
        name = format_string("socket to %s", other.name);
    return name;
}

static void search(struct far_ends *ends, pid_t pid, int fd, const char *link, uint64_t key)
{
    bool is_unix = false, may_change = false;
    const bool is_pipe = starts_with(link, "pipe:");
    char *name = is_pipe ? name_pipe(ends, pid, fd, link, &may_change)
                         : name_unix_socket(ends, pid, key, &is_unix);
    if (!may_change)
        remember(ends, key, name ? name : "");
    if (!is_pipe && !is_unix && !name)
        remember_internet_sockets(ends, pid);
    free(name);
}

/* Both ends of a pipe have the one inode. */
static uint64_t key_of(pid_t pid, int fd, const char *link)
{
    const uint64_t inode = strtoull(link + strcspn(link, "0123456789"), NULL, 10);
    return starts_with(link, "pipe:") ? hash_pair(inode, hash_pair((uint64_t)pid, (uint64_t)fd))
                                      : inode;
}

bool far_end_may_get_name(const struct far_ends *ends, pid_t pid, int fd, const char *link)
{
    return (starts_with(link, "pipe:") || starts_with(link, "socket:")) &&
           idmap_get(&ends->name_of_file, key_of(pid, fd, link)) == NO_ID;
}

const char *far_end_name(struct far_ends *ends, pid_t pid, int fd, const char *link)
{
    const uint64_t key = key_of(pid, fd, link);
    if (idmap_get(&ends->name_of_file, key) == NO_ID &&
        monotonic_now() + MOST_DEBT >= ends->paid_until) {
        if (ends->name_of_file.count > MOST_REMEMBERED)
            far_ends_free(ends);
        const uint64_t start = own_thread_time();
        search(ends, pid, fd, link, key);
        const uint64_t cost = own_thread_time() - start;
        ends->cpu_time += cost;
        ends->paid_until = MAXIMUM(ends->paid_until, monotonic_now()) + cost * SEARCH_SHARE;
    }
    const uint32_t id = idmap_get(&ends->name_of_file, key);
    return id != NO_ID && *ends->names.entries.items[id].text ? ends->names.entries.items[id].text
                                                              : NULL;
}

void far_ends_free(struct far_ends *ends)
{
    pool_free(&ends->names);
    idmap_free(&ends->name_of_file);
    *ends = (struct far_ends){ends->processes, .paid_until = ends->paid_until,
                              .cpu_time = ends->cpu_time};
}
