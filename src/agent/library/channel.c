#include "agent/library/channel.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Room for the code mappings of some thousands of libraries. */
enum { LARGEST_MAPPINGS = 1 << 20 };

static struct channel *channel;

/* The connection waits in the socket's queue with its message, so proftui need not be listening. */
static bool hand_over(int file, long parent)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct greeting greeting = {.time = read_clock(CLOCK_MONOTONIC),
                                .pid = (int32_t)KERNEL(SYS_getpid),
                                .parent = (int32_t)parent};
    memcpy(address.sun_path + 1, agent.setting, WORD_LENGTH);
    memcpy(greeting.secret, agent.setting + WORD_LENGTH + 1, WORD_LENGTH);
    union {
        char bytes[CMSG_SPACE(sizeof file)];
        struct cmsghdr header;
    } control = {.header = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    const struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};
    const long fd = KERNEL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
    const size_t length = offsetof(struct sockaddr_un, sun_path) + 1 + WORD_LENGTH;
    const bool sent = KERNEL(SYS_connect, fd, &address, length) == 0 &&
                      KERNEL(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) > 0;
    KERNEL(SYS_close, fd);
    return sent;
}

static void close_channel(void)
{
    if (channel)
        KERNEL(SYS_munmap, channel, sizeof *channel);
    channel = NULL;
}

bool channel_open(long parent)
{
    close_channel();
    /* Going past this limit would raise SIGXFSZ. */
    struct rlimit file_size = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &file_size);
    if (file_size.rlim_cur < sizeof *channel)
        return false;
    const long file = KERNEL(SYS_memfd_create, CHANNEL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (KERNEL(SYS_ftruncate, file, sizeof *channel) == 0 &&
        KERNEL(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
        (channel = map_memory(sizeof *channel, file))) {
        KERNEL(SYS_madvise, channel, sizeof *channel, MADV_DONTDUMP);
        channel->position = (uint64_t)FIRST_TURN << 32;
        if (!hand_over((int)file, parent))
            close_channel();
    }
    KERNEL(SYS_close, file);
    return channel;
}

bool channel_has_room(size_t size)
{
    return !channel || (uint32_t)channel->position + agent_record_room(size) <= HALF_SIZE;
}

uint64_t channel_pulse(void)
{
    return channel->pulse + (channel->position >> 32);
}

struct reservation channel_reserve(enum agent_record_kind kind, size_t size)
{
    if (!channel)
        return (struct reservation){0};
    const uint64_t room = agent_record_room(size);
    uint64_t position = channel->position;
    do {
        if ((uint32_t)position + room > HALF_SIZE) {
            channel->lost_records++;
            return (struct reservation){0};
        }
    } while (!atomic_compare_exchange_weak(&channel->position, &position, position + room));
    struct agent_record *record = (void *)&channel->halves[position >> 32 & 1][(uint32_t)position];
    record->kind = kind;
    record->size = (uint32_t)size;
    return (struct reservation){record + 1, position};
}

void channel_commit(struct reservation reserved)
{
    struct agent_record *record = (struct agent_record *)reserved.body - 1;
    atomic_store_explicit(&record->stamp, reserved.position, memory_order_release);
}

void channel_send(enum agent_record_kind kind, const void *body, size_t size)
{
    const struct reservation reserved = channel_reserve(kind, size);
    if (!reserved.body)
        return;
    memcpy(reserved.body, body, size);
    channel_commit(reserved);
}

void channel_send_obstacle(enum obstacle obstacle, const char *path)
{
    const uint32_t number = obstacle;
    const struct reservation reserved =
        channel_reserve(AGENT_OBSTACLE, sizeof number + strlen(path));
    if (!reserved.body)
        return;
    memcpy(reserved.body, &number, sizeof number);
    memcpy((char *)reserved.body + sizeof number, path, strlen(path));
    channel_commit(reserved);
}

/* Keeps the whole lines that hold code, from `*kept` on, and moves a partial line up behind them.
 * Returns the new length. A line starts "START-END rwxp". */
static size_t keep_code_lines(char *text, size_t length, size_t *kept)
{
    const char *line = text + *kept, *const end = text + length;
    for (const char *last; (last = memchr(line, '\n', (size_t)(end - line))); line = last + 1) {
        const char *space = memchr(line, ' ', (size_t)(last - line));
        if (space && last - space > 3 && space[3] == 'x') {
            memmove(text + *kept, line, (size_t)(last + 1 - line));
            *kept += (size_t)(last + 1 - line);
        }
    }
    memmove(text + *kept, line, (size_t)(end - line));
    return *kept + (size_t)(end - line);
}

void channel_send_mappings(void)
{
    char *text = map_memory(LARGEST_MAPPINGS, -1);
    if (!text)
        return;
    const long fd = KERNEL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    size_t length = 0, kept = 0;
    for (long got; (got = KERNEL(SYS_read, fd, text + length, LARGEST_MAPPINGS - length)) > 0;)
        length = keep_code_lines(text, length + (size_t)got, &kept);
    KERNEL(SYS_close, fd);
    if (kept)
        channel_send(AGENT_MAPPINGS, text, kept);
    KERNEL(SYS_munmap, text, LARGEST_MAPPINGS);
}
