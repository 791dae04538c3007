#include "live/preload/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Any user can connect, so idle connections must not use up our descriptors. */
enum { MOST_CONNECTIONS = 64, LARGEST_BACKLOG = 65535 };

/* -1 on failure. */
static int listen_at(const struct sockaddr_un *address, size_t size)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)address, (socklen_t)size) == 0 &&
        listen(fd, LARGEST_BACKLOG) == 0)
        return fd;
    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool listener_open(struct listener *listener, const char *name, const char *secret,
                   const char *library, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, WORD_LENGTH);
    if ((listener->socket =
             listen_at(&address, offsetof(struct sockaddr_un, sun_path) + 1 + WORD_LENGTH)) < 0)
        return fail(error, "proftui cannot open a local socket: %s. Check what the sandbox allows.",
                    strerror(errno));
    memcpy(listener->secret, secret, WORD_LENGTH);
    snprintf(address.sun_path, sizeof address.sun_path, "%s" SOCKET_SUFFIX, library);
    /* The command may become any user. As on the other socket, it is known by the secret. */
    if ((listener->file_socket = listen_at(&address, sizeof address)) >= 0)
        chmod(address.sun_path, 0666);
    return true;
}

static void map_channel(const struct listener *listener, int connection,
                        const struct greeting *greeting, int file)
{
    struct ucred peer;
    struct stat status;
    /* Without the seal, its owner could cut the file short and crash us. */
    const int seals = fcntl(file, F_GET_SEALS);
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.pid <= 0 || seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file, &status) != 0)
        return;
    uint32_t half_size = LARGEST_HALF;
    while (half_size >= SMALLEST_HALF && channel_size(half_size) != (uint64_t)status.st_size)
        half_size /= 2;
    if (half_size < SMALLEST_HALF)
        return;
    /* gVisor gives the credentials of whoever asks. */
    if (peer.pid == getpid() && greeting->pid > 0)
        peer.pid = greeting->pid;
    struct channel *channel =
        mmap(NULL, channel_size(half_size), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (channel != MAP_FAILED)
        listener->take(listener->state, &(struct new_channel){channel, half_size, status.st_ino,
                                                              peer.pid, *greeting});
}

/* False if nothing has come yet. Otherwise it closes the connection. */
static bool receive_greeting(struct listener *listener, int connection)
{
    struct greeting greeting;
    int files[2] = {-1, -1}; /* the padding after one has room for another */
    union {
        char bytes[CMSG_SPACE(sizeof files)];
        struct cmsghdr header;
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(files, CMSG_DATA(&control.header),
               MINIMUM(control.header.cmsg_len - CMSG_LEN(0), sizeof files));
    if (size == sizeof greeting && memcmp(greeting.secret, listener->secret, WORD_LENGTH) == 0)
        map_channel(listener, connection, &greeting, files[0]);
    close(files[0]);
    close(files[1]);
    close(connection);
    return true;
}

static int accept_connection(const struct listener *listener)
{
    const int connection = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
    return connection >= 0 ? connection : accept4(listener->file_socket, NULL, NULL, SOCK_CLOEXEC);
}

void listener_accept(struct listener *listener)
{
    size_t kept = 0;
    ARRAY_EACH (connection, listener->connections)
        if (!receive_greeting(listener, *connection))
            listener->connections.items[kept++] = *connection;
    listener->connections.count = kept;
    for (int connection, count = 0;
         count++ < LARGEST_BACKLOG && (connection = accept_connection(listener)) >= 0;) {
        if (receive_greeting(listener, connection))
            continue;
        if (listener->connections.count == MOST_CONNECTIONS)
            close(listener->connections.items[--listener->connections.count]);
        ARRAY_PUSH(listener->connections, connection);
    }
}

void listener_close(struct listener *listener)
{
    shutdown(listener->socket, SHUT_RD);
    listener_accept(listener);
    ARRAY_EACH (fd, listener->connections)
        close(*fd);
    ARRAY_FREE(listener->connections);
    close(listener->socket);
    close(listener->file_socket);
}
