#include "live/waits/call_site_reader.h"

#include <sys/resource.h>

enum {
    /* The readings of a thread take no more than this part of the time, as 1/N. */
    TIME_DIVISOR = 100,
    /* One that has waited for the program's mmap may keep its next mmap waiting as long. */
    HELD_UP_DIVISOR = 1000,
};

void call_site_reader_ask(struct call_site_reader *reader, struct call_site_requests requests)
{
    pthread_mutex_lock(&reader->lock);
    struct call_site_requests earlier = reader->requests;
    reader->requests = requests;
    pthread_mutex_unlock(&reader->lock);
    call_site_requests_free(&earlier);
}

/* Returns how many there are. */
static size_t copy_request(struct call_site_reader *reader, pid_t tid,
                           struct call_site_reading sites[MOST_SITES_READ])
{
    const struct call_site_requests *requests = &reader->requests;
    size_t count = 0;
    pthread_mutex_lock(&reader->lock);
    const uint32_t start = idmap_get(&requests->start_of_tid, (uint32_t)tid);
    for (; start != NO_ID && requests->addresses.items[start + count]; count++)
        sites[count] =
            (struct call_site_reading){.address = requests->addresses.items[start + count]};
    pthread_mutex_unlock(&reader->lock);
    return count;
}

static long own_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

uint64_t call_site_reader_read(struct call_site_reader *reader, const struct thread_probe *probe,
                               struct remote_memory *memory, struct event_buffer *events)
{
    struct call_site_reading sites[MOST_SITES_READ];
    const size_t count = copy_request(reader, probe->tid, sites);
    if (!count)
        return 0;
    const long sleeps = own_sleeps();
    remote_begin(memory, probe->tid);
    for (struct call_site_reading *site = sites; site < sites + count; site++)
        site->is_known = remote_read(memory, site->address, &site->value, sizeof site->value);
    /* A read waits for any mmap or munmap to end, so it would never find the thread inside such a
     * call. */
    const bool was_held_up = own_sleeps() != sleeps;
    for (size_t i = 0; i < count && was_held_up; i++)
        sites[i].is_known = false;
    event_add(events,
              (struct live_event){EVENT_CALL_SITES, .pid = probe->pid, .tid = probe->tid,
                                  .time = probe->time},
              sites, count * sizeof *sites);
    return MINIMUM((monotonic_now() - probe->time) * (was_held_up ? HELD_UP_DIVISOR : TIME_DIVISOR),
                   SECOND);
}

void call_site_requests_free(struct call_site_requests *requests)
{
    ARRAY_FREE(requests->addresses);
    idmap_free(&requests->start_of_tid);
}
