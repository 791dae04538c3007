#include "agent/library/channel.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/shared/environment.h"

/* The first is only the page with the header. The second is the whole file, and can move. */
static struct channel *channel, *whole;
static uint32_t half_size;
static _Atomic bool is_unmapped;
static _Atomic uint32_t open_reservations;

static bool connect_beside_library(long fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *library = setting_library(agent.setting);
    if (strlen(library) + sizeof SOCKET_SUFFIX > sizeof address.sun_path)
        return false;
    stpcpy(stpcpy(address.sun_path, library), SOCKET_SUFFIX);
    return KERNEL(SYS_connect, fd, &address, sizeof address) == 0;
}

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
    const bool sent =
        (KERNEL(SYS_connect, fd, &address, length) == 0 || connect_beside_library(fd)) &&
        KERNEL(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) > 0;
    KERNEL(SYS_close, fd);
    return sent;
}

static void close_channel(void)
{
    if (channel)
        KERNEL(SYS_munmap, channel, SMALLEST_PAGE);
    if (whole)
        KERNEL(SYS_munmap, whole, channel_size(half_size));
    channel = whole = NULL;
    is_unmapped = false;
    open_reservations = 0;
}

/* Filters that were there before the exec count as harmless, since the agent has started under
 * them. */
static uint32_t count_inherited_filters(void)
{
    enum { UNKNOWN = INT32_MAX };
    static const char label[] = "\nSeccomp_filters:\t";
    if (KERNEL(SYS_prctl, PR_GET_SECCOMP) == 0)
        return 0;
    char *status = (char *)whole->halves; /* as yet unused, and zeroed */
    const long fd = KERNEL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    KERNEL(SYS_read, fd, status, SMALLEST_HALF);
    KERNEL(SYS_close, fd);
    const char *digit = strstr(status, label);
    if (!digit)
        return UNKNOWN;
    uint32_t count = 0;
    for (digit += sizeof label - 1; *digit >= '0' && *digit <= '9'; digit++)
        count = count * 10 + (uint32_t)(*digit - '0');
    return count;
}

/* Going past the limit on files would raise SIGXFSZ, and the address space is the program's. 0 if
 * none fits. */
static uint32_t choose_half_size(void)
{
    enum { SPACE_SHARE = 128 }; /* as 1/N */
    struct rlimit file = {0}, space = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &file);
    KERNEL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
    uint32_t size = LARGEST_HALF;
    while (size > SMALLEST_HALF &&
           (channel_size(size) > file.rlim_cur || size > space.rlim_cur / SPACE_SHARE))
        size /= 2;
    return channel_size(size) > file.rlim_cur ? 0 : size;
}

bool channel_open(long parent)
{
    const uint32_t parents_filters = channel ? channel->harmless_filters : 0;
    close_channel();
    if (!(half_size = choose_half_size()))
        return false;
    const long file = KERNEL(SYS_memfd_create, CHANNEL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (KERNEL(SYS_ftruncate, file, channel_size(half_size)) == 0 &&
        KERNEL(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
        (channel = map_memory(SMALLEST_PAGE, file)) &&
        (whole = map_memory(channel_size(half_size), file))) {
        KERNEL(SYS_madvise, whole, channel_size(half_size), MADV_DONTDUMP);
        channel->position = (uint64_t)FIRST_EPOCH << 32;
        channel->harmless_filters = parent ? parents_filters : count_inherited_filters();
    }
    if (!whole || !hand_over((int)file, parent))
        close_channel();
    KERNEL(SYS_close, file);
    return channel;
}

bool channel_is_abandoned(void)
{
    return channel && channel->is_abandoned;
}

struct channel *channel_header(void)
{
    return channel;
}

bool channel_unmap(void)
{
    enum { LONGEST_WAIT_MS = 1000 };
    if (!channel || atomic_exchange(&is_unmapped, true))
        return false;
    for (int waited = 0; open_reservations; waited++) {
        if (waited == LONGEST_WAIT_MS) {
            is_unmapped = false;
            return false;
        }
        KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000});
    }
    KERNEL(SYS_munmap, whole, channel_size(half_size));
    whole = NULL;
    return true;
}

/* We have no descriptor, but an old size of 0 maps a shared file again, with the same flags. */
void channel_map_again(void)
{
    KERNEL(SYS_munlock, channel, SMALLEST_PAGE);
    const long address = KERNEL(SYS_mremap, channel, 0, channel_size(half_size), MREMAP_MAYMOVE);
    if (address >= 0) {
        whole = (struct channel *)address;
        KERNEL(SYS_madvise, whole, channel_size(half_size), MADV_DONTDUMP);
    }
    is_unmapped = false;
}

bool channel_is_unmapped(void)
{
    return is_unmapped;
}

uint32_t channel_capacity(void)
{
    return half_size;
}

bool channel_has_room(size_t size)
{
    return !channel || channel->is_abandoned ||
           (!is_unmapped && (uint32_t)channel->position + agent_record_room(size) <= half_size);
}

uint64_t channel_heartbeat(void)
{
    return channel->heartbeat + (channel->position >> 32);
}

struct reservation channel_reserve(enum agent_record_kind kind, size_t size)
{
    if (!channel || channel->is_abandoned)
        return (struct reservation){0};
    open_reservations++;
    const uint64_t room = agent_record_room(size);
    uint64_t position = channel->position;
    do {
        if (is_unmapped || !whole || (uint32_t)position + room > half_size) {
            open_reservations--;
            channel->lost_records++;
            return (struct reservation){0};
        }
    } while (!atomic_compare_exchange_weak(&channel->position, &position, position + room));
    struct agent_record *record =
        (void *)&whole->halves[(position >> 32 & 1) * half_size + (uint32_t)position];
    record->kind = kind;
    record->size = (uint32_t)size;
    return (struct reservation){record + 1, position};
}

void channel_commit(struct reservation reserved)
{
    struct agent_record *record = (struct agent_record *)reserved.body - 1;
    atomic_store_explicit(&record->stamp, reserved.position, memory_order_release);
    open_reservations--;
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

/* The buffer starts small, since a process that locks its memory may have little to spare. */
void channel_send_mappings(void)
{
    enum { FIRST_SIZE = 16 << 10 };
    size_t size = FIRST_SIZE, length = 0, kept = 0;
    char *text = map_memory(size, -1);
    if (!text)
        return;
    const long fd = KERNEL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    for (long got; (got = KERNEL(SYS_read, fd, text + length, size - length)) > 0;) {
        length = keep_code_lines(text, length + (size_t)got, &kept);
        const long larger =
            length > size / 2 ? KERNEL(SYS_mremap, text, size, 2 * size, MREMAP_MAYMOVE) : -1;
        if (larger >= 0) {
            text = (char *)larger;
            size *= 2;
        }
    }
    KERNEL(SYS_close, fd);
    if (kept)
        channel_send(AGENT_MAPPINGS, text, kept);
    KERNEL(SYS_munmap, text, size);
}
