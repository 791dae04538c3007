#include "live/preload/channels.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/pace.h"
#include "live/preload/agent_records.h"
#include "live/preload/listener.h"

enum {
    /* Reading the mappings of a process takes no more than this part of a core, as 1/N. */
    LOOK_SHARE = 100,
    MOST_WAITING_OBSTACLES = 64,
};

struct sender {
    struct channel *channel;
    uint32_t half_size;
    ino_t inode;
    struct agent_process process;
    struct greeting greeting;
    bool is_greeted, has_ended, is_replaced;
    uint32_t epoch;      /* that its threads write in now */
    uint32_t read, size; /* of the epoch before */
    uint64_t lost_records;
    uint64_t silent_rounds; /* in a row */
    struct pace looking;
};

struct obstructed_program {
    enum obstacle obstacle;
    char *path;
};

struct channels {
    struct listener listener;
    uint64_t start;
    ARRAY(struct sender) senders; /* oldest first */
    struct text maps, status;
    atomic_bool have_had_any;

    pthread_mutex_t lock; /* over the rest */
    ARRAY(struct obstructed_program) obstacles;
};

static void add_sender(void *state, const struct new_channel *found)
{
    struct channels *channels = state;
    ARRAY_EACH (earlier, channels->senders) {
        earlier->has_ended |= earlier->process.pid == found->pid;
        earlier->is_replaced |= earlier->process.pid == found->pid;
    }
    ARRAY_PUSH(channels->senders,
               (struct sender){found->channel,
                               found->half_size,
                               found->inode,
                               {found->pid, found->greeting.pid, .time = channels->start},
                               found->greeting,
                               .epoch = FIRST_EPOCH});
    channels->have_had_any = true;
}

static void free_sender(struct sender *sender)
{
    munmap(sender->channel, channel_size(sender->half_size));
    agent_process_free(&sender->process);
}

struct channels *channels_open(const char *name, const char *secret, const char *library,
                               struct error *error)
{
    struct channels *channels = allocate(sizeof *channels);
    *channels = (struct channels){.listener = {add_sender, .state = channels},
                                  .start = monotonic_now(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    if (listener_open(&channels->listener, name, secret, library, error))
        return channels;
    free(channels);
    return NULL;
}

/* ---- What a process would need a system call to learn ---- */

static unsigned long status_number(const struct text *status, const char *label)
{
    const char *line = strstr(status->data, label);
    return line ? strtoul(line + strlen(label), NULL, 10) : 0;
}

/* False if there is no such thread. In a pid namespace, `thread_to_check` is not our number. */
static bool check_seccomp_filters(struct sender *sender, int32_t tid, struct text *status)
{
    char leaf[sizeof "task/-2147483648/status"];
    snprintf(leaf, sizeof leaf, "task/%d/status", tid);
    if (!procfs_read(sender->process.pid, leaf, status) || !status->length)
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
    if (tid ? !check_seccomp_filters(sender, tid, status) : is_due)
        check_seccomp_filters(sender, sender->process.pid, status);
    if (tid)
        atomic_compare_exchange_strong(&sender->channel->thread_to_check, &tid, 0);
}

/* Checks each thread that has sent a new stack, and reports its name. */
static void check_active_threads(struct sender *sender, struct text *status,
                                 struct event_buffer *events)
{
    ARRAY_EACH (tid, sender->process.active_tids) {
        if (!check_seccomp_filters(sender, *tid, status) || !starts_with(status->data, "Name:\t"))
            continue;
        char *name = status->data + strlen("Name:\t");
        name[strcspn(name, "\n")] = '\0';
        event_add_with_string(events,
                              (struct live_event){EVENT_NAME, .pid = sender->process.pid,
                                                  .tid = *tid, .time = monotonic_now()},
                              NULL, 0, name);
    }
    agent_process_clear_active(&sender->process);
}

/* ---- Reading ---- */

static void keep_obstacle(struct channels *channels, const char *body, size_t size)
{
    uint32_t obstacle = OBSTACLE_NONE;
    if (size > sizeof obstacle)
        memcpy(&obstacle, body, sizeof obstacle);
    pthread_mutex_lock(&channels->lock);
    if (obstacle != OBSTACLE_NONE && obstacle < OBSTACLE_COUNT &&
        channels->obstacles.count < MOST_WAITING_OBSTACLES)
        ARRAY_PUSH(channels->obstacles,
                   (struct obstructed_program){
                       obstacle, copy_string_n(body + sizeof obstacle,
                                               MINIMUM(size - sizeof obstacle, PATH_MAX))});
    pthread_mutex_unlock(&channels->lock);
}

/* False if a record of the last epoch is still being written. */
static bool read_epoch(struct channels *channels, struct sender *sender,
                       struct event_buffer *events)
{
    const uint32_t epoch = sender->epoch - 1;
    while (sender->read < sender->size) {
        const uint32_t left = sender->size - sender->read;
        const volatile struct agent_record *record =
            (void *)&sender->channel->halves[(epoch & 1) * sender->half_size + sender->read];
        if (left < sizeof *record)
            return false;
        if (record->stamp != ((uint64_t)epoch << 32 | sender->read)) {
            if (!sender->has_ended)
                return false;
            /* Its thread died while writing it. Other threads' records may follow. */
            sender->read += sizeof record->stamp;
            continue;
        }
        const uint32_t kind = record->kind, size = record->size;
        if (agent_record_room(size) > left)
            return false;
        if (kind == AGENT_OBSTACLE)
            keep_obstacle(channels, (const char *)(record + 1), size);
        else
            add_agent_record(&sender->process, kind, (const void *)(record + 1), size, events);
        sender->read += (uint32_t)agent_record_room(size);
    }
    return true;
}

static void read_channel(struct channels *channels, struct sender *sender,
                         struct event_buffer *events)
{
    sender->process.now = monotonic_now();
    if ((!read_epoch(channels, sender, events) && !sender->has_ended) ||
        !(uint32_t)sender->channel->position)
        return;
    const uint32_t size =
        (uint32_t)atomic_exchange(&sender->channel->position, (uint64_t)++sender->epoch << 32);
    sender->size = MINIMUM(size, sender->half_size);
    sender->read = 0;
    sender->process.now = monotonic_now();
    read_epoch(channels, sender, events);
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
static bool look_at_mappings(struct channels *channels, struct sender *sender,
                             struct event_buffer *events)
{
    struct text *maps = &channels->maps;
    pace_begin(&sender->looking);
    char *mark = format_string(" %ju ", (uintmax_t)sender->inode);
    maps->length = 0;
    const bool is_same = read_mappings(sender->process.pid, maps) && strstr(maps->data, mark);
    free(mark);
    if (is_same) {
        add_agent_maps(&sender->process, maps->data, events);
        check_active_threads(sender, &channels->status, events);
    }
    pace_end(&sender->looking, 0, LOOK_SHARE);
    return is_same;
}

/* Only when `silent_rounds` is 0 or a power of two, so that an idle process costs little. */
static bool is_state_due(const struct sender *sender)
{
    return (sender->silent_rounds & (sender->silent_rounds - 1)) == 0;
}

/* A zombie has exited too, and its parent may reap it much later. */
static bool has_exited(const struct sender *sender)
{
    if (kill(sender->process.pid, 0) != 0 && errno == ESRCH)
        return true;
    struct process_state state;
    return is_state_due(sender) && procfs_state(sender->process.pid, &state) && state.has_ended;
}

static void collect_from(struct channels *channels, struct sender *sender,
                         struct event_buffer *events)
{
    struct agent_process *process = &sender->process;
    process->now = monotonic_now();
    if (!sender->is_greeted)
        add_agent_greeting(process, &sender->greeting, events);
    sender->is_greeted = true;
    if (!sender->has_ended)
        check_process(sender, is_state_due(sender), &channels->status);
    /* Samples wait for the next look at the mappings, while there is room. */
    if (!sender->has_ended && process->now < sender->looking.due &&
        (uint32_t)sender->channel->position < sender->half_size / 8)
        return;
    read_channel(channels, sender, events);
    if (!sender->has_ended && !process->first_unmapped)
        check_active_threads(sender, &channels->status, events);
    /* A process that has just exited or called exec has sent its own mappings: read those. */
    else if (!sender->has_ended && !look_at_mappings(channels, sender, events))
        read_channel(channels, sender, events);
    process->first_unmapped = 0;

    struct live_event event = {EVENT_LOSS, .pid = process->pid, .tid = process->pid,
                               .time = process->time};
    const uint64_t lost = sender->channel->lost_records;
    if (lost > sender->lost_records)
        event_add(events, event, &(struct loss_event){.records = lost - sender->lost_records},
                  sizeof(struct loss_event));
    sender->lost_records = lost;
    event.kind = EVENT_EXIT;
    if (sender->has_ended && !sender->is_replaced)
        event_add(events, event, NULL, 0);
}

void channels_collect(void *state, struct event_buffer *events)
{
    struct channels *channels = state;
    size_t kept = 0;
    listener_accept(&channels->listener);
    ARRAY_EACH (sender, channels->senders) {
        sender->silent_rounds = (uint32_t)sender->channel->position ? 0 : sender->silent_rounds + 1;
        sender->has_ended |= has_exited(sender);
    }
    /* One that has exited may have called exec since we accepted. Without the new program's
     * greeting, the old one's blocks would be taken for leaks. */
    listener_accept(&channels->listener);
    ARRAY_EACH (sender, channels->senders) {
        collect_from(channels, sender, events);
        if (sender->has_ended)
            free_sender(sender);
        else
            channels->senders.items[kept++] = *sender;
    }
    channels->senders.count = kept;
}

void channels_hold(void *state)
{
    struct channels *channels = state;
    listener_accept(&channels->listener);
    ARRAY_EACH (sender, channels->senders) {
        sender->channel->heartbeat++;
        check_process(sender, false, &channels->status);
    }
}

void channels_list_waiting(struct channels *channels, struct pid_list *waiting)
{
    listener_accept(&channels->listener);
    waiting->pids.count = 0;
    ARRAY_EACH (sender, channels->senders)
        if (!sender->has_ended && sender->channel->awaits_breakpoints)
            ARRAY_PUSH(waiting->pids, sender->process.pid);
}

bool channels_release(struct channels *channels, pid_t pid)
{
    bool was_waiting = false;
    ARRAY_EACH (sender, channels->senders) {
        if (sender->process.pid != pid || !atomic_exchange(&sender->channel->awaits_breakpoints, 0))
            continue;
        syscall(SYS_futex, &sender->channel->awaits_breakpoints, FUTEX_WAKE, INT_MAX);
        was_waiting = true;
    }
    return was_waiting;
}

void channels_close(struct channels *channels)
{
    if (!channels)
        return;
    listener_close(&channels->listener);
    ARRAY_EACH (sender, channels->senders) {
        sender->channel->is_abandoned = true;
        free_sender(sender);
    }
    ARRAY_EACH (program, channels->obstacles)
        free(program->path);
    ARRAY_FREE(channels->obstacles);
    ARRAY_FREE(channels->senders);
    text_free(&channels->maps);
    text_free(&channels->status);
    free(channels);
}

bool channels_have_had_any(const struct channels *channels)
{
    return channels->have_had_any;
}

char *channels_take_obstacle(struct channels *channels, enum obstacle *obstacle)
{
    struct obstructed_program first = {0};
    pthread_mutex_lock(&channels->lock);
    if (channels->obstacles.count) {
        first = channels->obstacles.items[0];
        memmove(channels->obstacles.items, channels->obstacles.items + 1,
                --channels->obstacles.count * sizeof first);
    }
    pthread_mutex_unlock(&channels->lock);
    *obstacle = first.obstacle;
    return first.path;
}
