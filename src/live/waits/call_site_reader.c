#include "live/waits/call_site_reader.h"

#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/thread.h"
#include "live/waits/stack_activity.h"

#define LONGEST_PROMPT_WAKING (MILLISECOND / 50)
#define LONGEST_PROMPT_MOVE (MILLISECOND / 2)

enum {
    /* The readings of a thread take no more than this part of the time, as 1/N. */
    TIME_DIVISOR = 100,
    /* One that has waited for the program's mmap may keep its next mmap waiting as long. */
    HELD_UP_DIVISOR = 1000,
    /* No thread is looked at while we wait for a processor. */
    LATE_MOVE_DIVISOR = 8,
    /* Of the last 32. */
    LEAST_PROMPT_ROUNDS = 17,
};

static void free_requests(struct call_site_requests *requests)
{
    ARRAY_FREE(requests->addresses);
    ARRAY_FREE(requests->list);
    idmap_free(&requests->by_tid);
}

void call_site_reader_ask(struct call_site_reader *reader, struct call_site_requests requests)
{
    pthread_mutex_lock(&reader->lock);
    struct call_site_requests earlier = reader->requests;
    reader->requests = requests;
    pthread_mutex_unlock(&reader->lock);
    free_requests(&earlier);
}

static struct call_site_request copy_request(struct call_site_reader *reader, pid_t tid,
                                             struct call_site_reading sites[MOST_SITES_READ])
{
    const struct call_site_requests *requests = &reader->requests;
    pthread_mutex_lock(&reader->lock);
    const uint32_t id = idmap_get(&requests->by_tid, (uint32_t)tid);
    const struct call_site_request request =
        id == NO_ID ? (struct call_site_request){0} : requests->list.items[id];
    for (size_t i = 0; i < request.count; i++)
        sites[i] =
            (struct call_site_reading){.address = requests->addresses.items[request.start + i]};
    pthread_mutex_unlock(&reader->lock);
    return request;
}

void call_site_reader_begin_round(struct call_site_reader *reader,
                                  struct probe_resources *resources)
{
    const uint64_t before = reader->observer.last.schedule.ready;
    const bool is_prompt = probe_own_schedule(&reader->observer, &resources->spare_files) &&
                           reader->observer.last.schedule.ready - before < LONGEST_PROMPT_WAKING;
    reader->prompt_rounds = reader->prompt_rounds << 1 | is_prompt;
}

/* If we get a processor only when a thread gives it up, we always find that thread at the same
 * call. That goes also for the few rounds in which it happened to do so just as we woke. */
static bool is_moment_random(const struct call_site_reader *reader)
{
    return reader->prompt_rounds & 1 &&
           __builtin_popcount(reader->prompt_rounds) >= LEAST_PROMPT_ROUNDS;
}

static long own_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* False if a read had to wait for an mmap or the like. It would never find the thread in that. */
static bool read_sites(pid_t tid, struct remote_memory *memory,
                       const struct call_site_request *request, struct call_site_reading *sites)
{
    const long sleeps = own_sleeps();
    remote_begin(memory, tid);
    for (struct call_site_reading *site = sites; site < sites + request->count; site++)
        site->is_known = site->address == ACTIVITY_SITE
                             ? read_stack_activity(tid, request->stack_pointer, &site->value)
                             : remote_read(memory, site->address, &site->value, sizeof site->value);
    return own_sleeps() == sleeps;
}

/* -1 unless the thread runs, and would make way for us. */
static int processor_to_take(const struct thread_probe *probe)
{
    char leaf[64];
    struct text line = {0};
    bool makes_way = false;
    snprintf(leaf, sizeof leaf, "task/%d/stat", probe->tid);
    procfs_read(probe->pid, leaf, &line);
    const int processor = procfs_processor(text_string(&line), &makes_way);
    text_free(&line);
    return makes_way ? processor : -1;
}

/* We set out for it at `start`. */
static void leave_processor(struct call_site_reader *reader, struct probe_resources *resources,
                            int processor, uint64_t start)
{
    thread_leave_cpu((uint32_t)processor);
    const uint64_t now = monotonic_now();
    if (now - start > 2 * LONGEST_PROMPT_MOVE)
        reader->move_due = now + (now - start) * LATE_MOVE_DIVISOR;
    /* The waits of these moves say nothing of the next round. */
    probe_own_schedule(&reader->observer, &resources->spare_files);
}

uint64_t call_site_reader_read(struct call_site_reader *reader, const struct thread_probe *probe,
                               struct probe_resources *resources, struct event_buffer *events)
{
    struct call_site_reading sites[MOST_SITES_READ] = {0};
    const struct call_site_request request = copy_request(reader, probe->tid, sites);
    if (!request.count)
        return 0;
    const bool is_random = is_moment_random(reader),
               may_move = is_random && request.needs_standstill && probe->time >= reader->move_due;
    const int processor = may_move ? processor_to_take(probe) : -1;
    const uint64_t start = monotonic_now();
    const bool has_moved =
        processor >= 0 && processor != sched_getcpu() && thread_move_to_cpu((uint32_t)processor);
    const uint64_t used = thread_time(), arrival = monotonic_now();
    const bool is_prompt = is_random && arrival - start < LONGEST_PROMPT_MOVE;
    const bool was_held_up =
        is_prompt && !read_sites(probe->tid, &resources->python->remote, &request, sites);
    const bool is_at_standstill = processor >= 0 && processor == sched_getcpu();
    const uint64_t end = monotonic_now();
    /* On a busy machine we may have been preempted, which costs the program nothing. */
    const uint64_t rest =
        was_held_up ? (end - arrival) * HELD_UP_DIVISOR : (thread_time() - used) * TIME_DIVISOR;
    if (has_moved) {
        leave_processor(reader, resources, processor, start);
        if (is_prompt && processor_to_take(probe) != processor)
            return 0;
    }
    for (size_t i = 0; i < request.count; i++) {
        sites[i].is_known &= !was_held_up;
        sites[i].is_at_standstill = is_at_standstill;
    }
    event_add(
        events,
        (struct live_event){EVENT_CALL_SITES, .pid = probe->pid, .tid = probe->tid, .time = end},
        sites, request.count * sizeof *sites);
    return MINIMUM(rest, SECOND);
}

void call_site_reader_free(struct call_site_reader *reader)
{
    free_requests(&reader->requests);
    probe_close(&reader->observer, &(uint32_t){0});
}
