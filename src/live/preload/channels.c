#include "live/preload/channels.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/table.h"
#include "live/pace.h"
#include "live/procfs.h"

/* Any user can connect, so those who say nothing must not use up our descriptors. */
enum { MOST_CALLERS = 64, LARGEST_BACKLOG = 65535 };
/* Reading the mappings of a process takes no more than this part of a core, as 1/N. */
enum { LOOK_SHARE = 100 };

struct sender {
    struct channel *channel;
    uint32_t half_size;
    ino_t inode;
    struct agent_message from;
    struct greeting greeting;
    bool is_greeted, has_ended, is_replaced;
    uint32_t turn;       /* that its threads write in now */
    uint32_t read, size; /* of the turn before */
    uint64_t lost_records;
    uint64_t silent_rounds; /* in a row */
    struct pace looking;
};

struct channels {
    int socket, file_socket; /* the second may be -1 */
    char secret[WORD_LENGTH];
    ARRAY(int) callers;           /* connected, but not yet heard */
    ARRAY(struct sender) senders; /* oldest first */
    struct text maps, status;
};

struct channels *channels_open(const char *name, const char *secret, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, WORD_LENGTH);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        bind(fd, (struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path) + 1 + WORD_LENGTH) != 0 ||
        listen(fd, LARGEST_BACKLOG) != 0) {
        fail(error, "proftui cannot open a local socket: %s. Check what the sandbox allows.",
             strerror(errno));
        close(fd);
        return NULL;
    }
    struct channels *channels = allocate_zeroed(1, sizeof *channels);
    channels->socket = fd;
    channels->file_socket = -1;
    memcpy(channels->secret, secret, WORD_LENGTH);
    return channels;
}

void channels_listen_beside(struct channels *channels, const char *library)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s" SOCKET_SUFFIX, library);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* The command may become any user. As on the other socket, it is known by the secret. */
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        chmod(address.sun_path, 0666) == 0 && listen(fd, LARGEST_BACKLOG) == 0)
        channels->file_socket = fd;
    else
        close(fd);
}

/* ---- New processes ---- */

static void add_sender(struct channels *channels, int caller, const struct greeting *greeting,
                       int file)
{
    struct ucred peer;
    struct stat status;
    /* Without the seal, its owner could cut the file short and crash us. */
    const int seals = fcntl(file, F_GET_SEALS);
    if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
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
    if (channel == MAP_FAILED)
        return;
    ARRAY_EACH (earlier, channels->senders) {
        earlier->has_ended |= earlier->from.pid == peer.pid;
        earlier->is_replaced |= earlier->from.pid == peer.pid && !greeting->parent;
    }
    ARRAY_PUSH(channels->senders,
               (struct sender){.channel = channel,
                               .half_size = half_size,
                               .inode = status.st_ino,
                               .from = {.pid = peer.pid, .own_pid = greeting->pid},
                               .greeting = *greeting,
                               .turn = FIRST_TURN});
}

/* False if it has yet to speak. */
static bool hear_caller(struct channels *channels, int caller)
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
    const ssize_t size = recvmsg(caller, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(files, CMSG_DATA(&control.header),
               MINIMUM(control.header.cmsg_len - CMSG_LEN(0), sizeof files));
    if (size == sizeof greeting && memcmp(greeting.secret, channels->secret, WORD_LENGTH) == 0)
        add_sender(channels, caller, &greeting, files[0]);
    close(files[0]);
    close(files[1]);
    close(caller);
    return true;
}

static int accept_caller(const struct channels *channels)
{
    const int caller = accept4(channels->socket, NULL, NULL, SOCK_CLOEXEC);
    return caller >= 0 ? caller : accept4(channels->file_socket, NULL, NULL, SOCK_CLOEXEC);
}

static void accept_callers(struct channels *channels)
{
    size_t kept = 0;
    ARRAY_EACH (caller, channels->callers)
        if (!hear_caller(channels, *caller))
            channels->callers.items[kept++] = *caller;
    channels->callers.count = kept;
    for (int caller, count = 0;
         count++ < LARGEST_BACKLOG && (caller = accept_caller(channels)) >= 0;) {
        if (hear_caller(channels, caller))
            continue;
        if (channels->callers.count == MOST_CALLERS)
            close(channels->callers.items[--channels->callers.count]);
        ARRAY_PUSH(channels->callers, caller);
    }
}

/* ---- What a process would need a system call to learn ---- */

static unsigned long status_number(const struct text *status, const char *label)
{
    const char *line = strstr(status->data, label);
    return line ? strtoul(line + strlen(label), NULL, 10) : 0;
}

/* False if there is no such thread, as when the process numbers them in a namespace of its own. */
static bool check_filters(struct sender *sender, int32_t tid, struct text *status)
{
    char leaf[sizeof "task/-2147483648/status"];
    snprintf(leaf, sizeof leaf, "task/%d/status", tid);
    if (!procfs_read(sender->from.pid, leaf, status) || !status->length)
        return false;
    /* Strict mode has no filter, and Linux before 5.9 gives no count. */
    const unsigned long count = status_number(status, "\nSeccomp_filters:");
    const unsigned long least = status_number(status, "\nSeccomp:") != 0;
    if (MAXIMUM(count, least) > sender->channel->harmless_filters)
        sender->channel->is_confined = true;
    return true;
}

static void check_process(struct sender *sender, bool is_due, struct text *status)
{
    int32_t tid = sender->channel->thread_to_check;
    if (tid ? !check_filters(sender, tid, status) : is_due)
        check_filters(sender, sender->from.pid, status);
    if (tid)
        atomic_compare_exchange_strong(&sender->channel->thread_to_check, &tid, 0);
}

/* Checks each thread that has samples from `start` on, and puts its name in the latest. */
static void check_sampled_threads(struct sender *sender, struct text *messages, size_t start,
                                  struct text *status)
{
    struct idmap seen = {0};
    ARRAY(struct cpu_record *) latest = {0};
    for (const struct agent_message *message = (void *)(messages->data + start);
         (const char *)message < messages->data + messages->length;
         message = message_after(message)) {
        struct cpu_record *record = (struct cpu_record *)(message + 1);
        if (message->kind != AGENT_SAMPLE || message->size < sizeof *record)
            continue;
        if (idmap_get(&seen, (uint32_t)record->tid) == NO_ID) {
            idmap_put(&seen, (uint32_t)record->tid, (uint32_t)latest.count);
            ARRAY_PUSH(latest, record);
        }
        latest.items[idmap_get(&seen, (uint32_t)record->tid)] = record;
    }
    ARRAY_EACH (record, latest) {
        const int32_t own_tid = (*record)->tid;
        const int32_t tid = own_tid == sender->from.own_pid ? sender->from.pid : own_tid;
        if (check_filters(sender, tid, status) && starts_with(status->data, "Name:\t")) {
            const char *name = status->data + strlen("Name:\t");
            snprintf((*record)->name, THREAD_NAME_SIZE, "%.*s", (int)strcspn(name, "\n"), name);
        }
    }
    ARRAY_FREE(latest);
    idmap_free(&seen);
}

/* ---- Reading ---- */

struct delivery {
    struct text *messages;
    struct sender *sender;
    size_t unmapped;  /* where the messages start that came after the last mappings */
    bool has_samples; /* among those */
};

static void append(struct delivery *delivery, uint32_t kind, const void *body, size_t size)
{
    struct agent_message message = delivery->sender->from;
    message.kind = kind;
    message.size = (uint32_t)size;
    text_add_n(delivery->messages, (const char *)&message, sizeof message);
    text_add_n(delivery->messages, body, size);
    if (size % 8)
        text_add_n(delivery->messages, (const char[8]){0}, -size % 8);
}

/* Code was mapped before it was sampled, though we learn of it afterwards. */
static void insert_mappings(struct delivery *delivery, const void *text, size_t size)
{
    struct text *messages = delivery->messages;
    if (!delivery->has_samples)
        delivery->unmapped = messages->length;
    const size_t later_size = messages->length - delivery->unmapped;
    char *later = copy_bytes(messages->data + delivery->unmapped, later_size);
    messages->length = delivery->unmapped;
    append(delivery, AGENT_MAPPINGS, text, size);
    text_add_n(messages, later, later_size);
    free(later);
    delivery->unmapped = messages->length;
    delivery->has_samples = false;
}

/* False if a record of the last turn is still being written. */
static bool read_turn(struct delivery *delivery)
{
    struct sender *sender = delivery->sender;
    const uint32_t turn = sender->turn - 1;
    while (sender->read < sender->size) {
        const uint32_t left = sender->size - sender->read;
        const volatile struct agent_record *record =
            (void *)&sender->channel->halves[(turn & 1) * sender->half_size + sender->read];
        if (left < sizeof *record)
            return false;
        if (record->stamp != ((uint64_t)turn << 32 | sender->read)) {
            if (!sender->has_ended)
                return false;
            /* Its thread died while writing it. Other threads' records may follow. */
            sender->read += sizeof record->stamp;
            continue;
        }
        const uint32_t kind = record->kind, size = record->size;
        if (agent_record_room(size) > left || kind >= MESSAGE_GREETING)
            return false;
        if (kind == AGENT_MAPPINGS)
            insert_mappings(delivery, (const void *)(record + 1), size);
        else
            append(delivery, kind, (const void *)(record + 1), size);
        delivery->has_samples |= kind == AGENT_SAMPLE;
        sender->read += (uint32_t)agent_record_room(size);
    }
    return true;
}

static void read_channel(struct delivery *delivery)
{
    struct sender *sender = delivery->sender;
    if ((!read_turn(delivery) && !sender->has_ended) || !(uint32_t)sender->channel->position)
        return;
    const uint32_t size =
        (uint32_t)atomic_exchange(&sender->channel->position, (uint64_t)++sender->turn << 32);
    sender->size = MINIMUM(size, sender->half_size);
    sender->read = 0;
    read_turn(delivery);
}

static bool read_mappings(pid_t pid, struct text *maps)
{
    if (!procfs_read(pid, "maps", maps) || maps->length)
        return maps->length;
    /* The first thread has none once it has ended. */
    struct pid_list threads = procfs_threads(pid);
    const bool is_read = threads.pids.count && procfs_read(ARRAY_LAST(threads.pids), "maps", maps);
    ARRAY_FREE(threads.pids);
    return is_read && maps->length;
}

/* False if the process has gone on to another program, or cannot be seen. */
static bool look_at_process(struct delivery *delivery, struct channels *channels)
{
    struct text *maps = &channels->maps;
    struct sender *sender = delivery->sender;
    pace_begin(&sender->looking);
    char *mark = format_string(" %ju ", (uintmax_t)sender->inode);
    maps->length = 0;
    const bool is_same = read_mappings(sender->from.pid, maps) && strstr(maps->data, mark);
    free(mark);
    if (is_same) {
        check_sampled_threads(sender, delivery->messages, delivery->unmapped, &channels->status);
        insert_mappings(delivery, maps->data, maps->length);
    }
    pace_end(&sender->looking, 0, LOOK_SHARE);
    return is_same;
}

/* Reading its state is done ever more seldom while the process is silent. */
static bool is_state_due(const struct sender *sender)
{
    return (sender->silent_rounds & (sender->silent_rounds - 1)) == 0;
}

/* Its parent may reap it much later. */
static bool has_exited(const struct sender *sender)
{
    if (kill(sender->from.pid, 0) != 0 && errno == ESRCH)
        return true;
    struct process_state state;
    return is_state_due(sender) && procfs_state(sender->from.pid, &state) && state.has_ended;
}

static void deliver(struct channels *channels, struct sender *sender, struct text *messages)
{
    struct delivery delivery = {.messages = messages, .sender = sender};
    if (!sender->is_greeted)
        append(&delivery, MESSAGE_GREETING, &sender->greeting, sizeof sender->greeting);
    sender->is_greeted = true;
    sender->silent_rounds = (uint32_t)sender->channel->position ? 0 : sender->silent_rounds + 1;
    sender->has_ended |= has_exited(sender);
    if (!sender->has_ended)
        check_process(sender, is_state_due(sender), &channels->status);
    /* Samples wait for the next look at the mappings, while there is room. */
    if (!sender->has_ended && monotonic_now() < sender->looking.due &&
        (uint32_t)sender->channel->position < sender->half_size / 8)
        return;
    delivery.unmapped = messages->length;
    read_channel(&delivery);
    /* If it has just left, it sent its mappings first. */
    if (delivery.has_samples && !sender->has_ended && !look_at_process(&delivery, channels))
        read_channel(&delivery);
    const uint64_t lost = sender->channel->lost_records;
    if (lost > sender->lost_records)
        append(&delivery, MESSAGE_LOSS, &(uint64_t){lost - sender->lost_records}, sizeof lost);
    sender->lost_records = lost;
    if (sender->has_ended)
        append(&delivery, sender->is_replaced ? MESSAGE_EXEC : MESSAGE_END, "", 0);
}

void channels_collect(void *state, struct text *messages)
{
    struct channels *channels = state;
    size_t kept = 0;
    accept_callers(channels);
    text_add_n(messages, "", 0);
    ARRAY_EACH (sender, channels->senders) {
        deliver(channels, sender, messages);
        if (sender->has_ended)
            munmap(sender->channel, channel_size(sender->half_size));
        else
            channels->senders.items[kept++] = *sender;
    }
    channels->senders.count = kept;
}

void channels_hold(void *state)
{
    struct channels *channels = state;
    accept_callers(channels);
    ARRAY_EACH (sender, channels->senders) {
        sender->channel->pulse++;
        check_process(sender, false, &channels->status);
    }
}

void channels_close(struct channels *channels)
{
    if (!channels)
        return;
    shutdown(channels->socket, SHUT_RD);
    accept_callers(channels);
    ARRAY_EACH (fd, channels->callers)
        close(*fd);
    ARRAY_EACH (sender, channels->senders) {
        sender->channel->is_abandoned = true;
        munmap(sender->channel, channel_size(sender->half_size));
    }
    close(channels->socket);
    close(channels->file_socket);
    ARRAY_FREE(channels->callers);
    ARRAY_FREE(channels->senders);
    text_free(&channels->maps);
    text_free(&channels->status);
    free(channels);
}
