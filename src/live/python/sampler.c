#include "live/python/sampler.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"

/* A thread that has not run for this long is dropped, until it is seen to run again. */
#define LONGEST_IDLING (5 * SECOND)
/* What switching to the thread and back may take of the time between two looks. */
#define SWITCHING_TIME (MILLISECOND / 25)
#define LONGEST_DELAY (MILLISECOND / 10)
#define IDLE_PAUSE (10 * MILLISECOND)

enum {
    /* It takes no more than this part of a core, as 1/N. */
    CORE_SHARE = 60,
    ROUNDS_AVERAGED = 16,
    MOST_FOLLOWED = 64,
    MOST_LATE_LOOKS = 8,
    MOST_TRIES = 3,
    LINE_SIZE = 1024,
};

struct followed_thread {
    struct python_process process;
    struct python_thread thread;
    pid_t pid, tid;
    int stat_file, schedule_file;
    struct schedule schedule; /* at the last look */
    bool was_asleep;
    uint64_t sleeps;        /* as the kernel counts them */
    uint64_t last_run;      /* when it was last seen to have run; 0 once it has ended */
    uint64_t sampled_clock; /* its CPU time at its last sample; 0 before the first */
};

struct python_sampler {
    uint64_t period, random, cpu_time, round_cost;
    cpu_set_t allowed;   /* the processors that proftui was given */
    size_t next;         /* of the threads, in this round */
    uint64_t first_look; /* when that of the next thread ended; or 0 */
    uint64_t second_pause;
    unsigned late_looks; /* in a row */
    ARRAY(struct followed_thread) threads;
    struct python_readers readers;
    struct python_frame first_reading[MOST_PYTHON_FRAMES];

    pthread_mutex_t lock; /* over the rest */
    ARRAY(struct followed_thread) offered;
};

/* ---- The threads ---- */

void python_sampler_follow(struct python_sampler *sampler, const struct python_process *process,
                           pid_t pid, pid_t tid)
{
    bool is_new = true;
    pthread_mutex_lock(&sampler->lock);
    ARRAY_EACH (thread, sampler->offered)
        is_new &= thread->tid != tid;
    if (is_new && sampler->offered.count < MOST_FOLLOWED)
        ARRAY_PUSH(sampler->offered, (struct followed_thread){*process, .pid = pid, .tid = tid});
    pthread_mutex_unlock(&sampler->lock);
}

static int open_file(const struct followed_thread *thread, const char *leaf)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread->pid, thread->tid, leaf);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void close_files(const struct followed_thread *thread)
{
    if (thread->stat_file >= 0)
        close(thread->stat_file);
    if (thread->schedule_file >= 0)
        close(thread->schedule_file);
}

static void follow(struct python_sampler *sampler, struct followed_thread offered, uint64_t now)
{
    struct followed_thread *idlest = NULL;
    ARRAY_EACH (thread, sampler->threads) {
        if (thread->tid == offered.tid) {
            /* After an exec. */
            if (thread->process.interpreter.memory.identity !=
                offered.process.interpreter.memory.identity)
                thread->thread = (struct python_thread){0};
            thread->process = offered.process;
            return;
        }
        idlest = !idlest || thread->last_run < idlest->last_run ? thread : idlest;
    }
    offered.stat_file = open_file(&offered, "stat");
    offered.schedule_file = open_file(&offered, "schedstat");
    offered.last_run = now;
    if (idlest && sampler->threads.count == MOST_FOLLOWED) {
        close_files(idlest);
        *idlest = offered;
    } else {
        ARRAY_PUSH(sampler->threads, offered);
    }
}

static bool read_line(int fd, char line[LINE_SIZE])
{
    const ssize_t length = fd < 0 ? -1 : pread(fd, line, LINE_SIZE - 1, 0);
    line[MAXIMUM(length, 0)] = '\0';
    return length > 0;
}

static bool read_schedule(const struct followed_thread *thread, struct schedule *schedule)
{
    char line[LINE_SIZE], *at = line;
    const bool is_read = read_line(thread->schedule_file, line);
    schedule->running = strtoull(at, &at, 10);
    schedule->ready = strtoull(at, &at, 10);
    schedule->timeslices = strtoull(at, &at, 10);
    return is_read;
}

static int processor_of(const struct followed_thread *thread, bool *makes_way)
{
    char line[LINE_SIZE];
    read_line(thread->stat_file, line);
    return procfs_processor(line, makes_way);
}

/* ---- Reading ---- */

static bool move_to(const struct python_sampler *sampler, int processor)
{
    if (!CPU_ISSET((size_t)processor, &sampler->allowed))
        return false;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)processor, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

static uint32_t read_frames(struct python_sampler *sampler, struct followed_thread *thread,
                            struct live_event event, struct event_buffer *events)
{
    const uint64_t state =
        python_begin(&thread->process, &sampler->readers, &thread->thread, thread->tid);
    return python_read_frames(&thread->process, &sampler->readers, state, event, events);
}

static bool has_call(const struct python_frame *frames, uint32_t count)
{
    while (count && frames[count - 1].kind != PYTHON_CALL)
        count--;
    return count;
}

/* For a thread whose processor we cannot have: keeps the outer frames on which two readings agree.
 * A function that both found on different lines has only moved on. */
static uint32_t read_moving_frames(struct python_sampler *sampler, struct followed_thread *thread,
                                   struct live_event event, struct event_buffer *events)
{
    struct python_frame *frames = sampler->readers.frames.frames, *first = sampler->first_reading;
    const uint32_t first_depth = read_frames(sampler, thread, event, events);
    memcpy(first, frames, first_depth * sizeof *first);
    const uint32_t depth = read_frames(sampler, thread, event, events);
    uint32_t agreed = 0;
    for (bool is_same = true; is_same && agreed < MINIMUM(depth, first_depth); agreed++) {
        const struct python_frame *a = &first[first_depth - 1 - agreed],
                                  *b = &frames[depth - 1 - agreed];
        if (a->key != b->key)
            break;
        is_same = a->line == b->line;
    }
    /* A reading that broke off has the wrong outermost call, and then only marks agree. */
    if (!has_call(frames + depth - agreed, agreed))
        return 0;
    if (agreed == depth && depth == first_depth)
        return agreed;
    agreed = MINIMUM(agreed, MOST_PYTHON_FRAMES - 1);
    memmove(frames + 1, frames + depth - agreed, agreed * sizeof *frames);
    frames[0] = (struct python_frame){.kind = PYTHON_UNSETTLED};
    return agreed + 1;
}

static void send_sample(struct python_sampler *sampler, struct followed_thread *thread,
                        struct live_event event, uint32_t depth, uint64_t clock,
                        struct event_buffer *events)
{
    const uint64_t last = thread->sampled_clock;
    const struct sample_event sample = {last && depth ? clock - MINIMUM(clock, last) : 0,
                                        .stack = {.python_depth = depth}};
    if (depth || last)
        event_add_with_stack(events, event, &sample, sizeof sample,
                             (struct capture_parts){.python = sampler->readers.frames.frames});
    thread->sampled_clock = depth ? clock : 0;
}

static struct live_event event_of(const struct followed_thread *thread)
{
    return (struct live_event){EVENT_PYTHON_SAMPLE, .pid = thread->pid, .tid = thread->tid,
                               .time = monotonic_now()};
}

/* Since this was last asked. */
static bool has_slept(struct followed_thread *thread)
{
    static const char label[] = "\nvoluntary_ctxt_switches:";
    char *leaf = format_string("task/%d/status", thread->tid);
    struct text status = {0};
    procfs_read(thread->pid, leaf, &status);
    const char *line = strstr(text_string(&status), label);
    const uint64_t before = thread->sleeps;
    thread->sleeps = line ? strtoull(line + sizeof label - 1, NULL, 10) : before + 1;
    text_free(&status);
    free(leaf);
    return thread->sleeps != before;
}

/* One that has been woken, and waits for a processor, is still on the line where it slept. It
 * cannot have the GIL. */
static void sample_from_afar(struct python_sampler *sampler, struct followed_thread *thread,
                             struct event_buffer *events)
{
    const struct python_interpreter *python = &thread->process.interpreter;
    const struct live_event event = event_of(thread);
    const uint64_t state = thread->thread.state;
    if (has_slept(thread) &&
        interpreter_gil_holder(python, interpreter_gil(python, state)) != state)
        return;
    uint32_t depth = 0;
    for (int tries = 0; !depth && tries < MOST_TRIES; tries++)
        depth = read_moving_frames(sampler, thread, event, events);
    if (depth)
        send_sample(sampler, thread, event, depth, thread->schedule.running, events);
}

/* Returns whether we are now on the thread's processor, and it is ready to run there. */
static bool take_first_look(struct python_sampler *sampler, struct followed_thread *thread,
                            struct event_buffer *events)
{
    const struct schedule last = thread->schedule;
    if (!read_schedule(thread, &thread->schedule)) {
        thread->last_run = 0;
        return false;
    }
    const bool is_same_timeslice = thread->schedule.timeslices == last.timeslices;
    if (thread->was_asleep && is_same_timeslice)
        return false;
    thread->last_run = monotonic_now();
    bool makes_way = false;
    const int processor = processor_of(thread, &makes_way);
    thread->was_asleep = processor < 0;
    if (processor < 0 || processor == sched_getcpu())
        return processor >= 0;
    /* The threads of a native library keep their processors, and their samples by perf. */
    if (!python_begin(&thread->process, &sampler->readers, &thread->thread, thread->tid))
        send_sample(sampler, thread, event_of(thread), 0, 0, events);
    else if (makes_way && move_to(sampler, processor))
        return read_schedule(thread, &thread->schedule);
    else if (thread->schedule.running > last.running)
        sample_from_afar(sampler, thread, events);
    return false;
}

/* A thread that is only queued stands where it slept or gave way, which says nothing of where its
 * time goes. So it counts only if it has had the processor since the first look. */
static void take_second_look(struct python_sampler *sampler, struct followed_thread *thread,
                             struct event_buffer *events)
{
    const struct live_event event = event_of(thread);
    const uint64_t elapsed = event.time - sampler->first_look, earlier = thread->schedule.running;
    if (!read_schedule(thread, &thread->schedule))
        return;
    const uint64_t gain = thread->schedule.running - earlier;
    if (gain < elapsed / 2 || gain + SWITCHING_TIME < elapsed)
        return;
    /* If it has not made way at once, it tends to do so in certain system calls. Some kernels never
     * have it do so before their tick. */
    sampler->late_looks =
        elapsed > sampler->second_pause + LONGEST_DELAY ? sampler->late_looks + 1 : 0;
    if ((sampler->late_looks && sampler->late_looks <= MOST_LATE_LOOKS) ||
        processor_of(thread, &(bool){0}) != sched_getcpu())
        return;
    const uint32_t depth = read_frames(sampler, thread, event, events);
    struct schedule after;
    if ((depth || !thread->thread.state) && read_schedule(thread, &after) &&
        after.timeslices == thread->schedule.timeslices)
        send_sample(sampler, thread, event, depth, after.running, events);
}

static void update_threads(struct python_sampler *sampler, struct event_buffer *events)
{
    const uint64_t now = monotonic_now();
    size_t kept = 0;
    ARRAY_EACH (thread, sampler->threads) {
        if (thread->last_run && now < thread->last_run + LONGEST_IDLING) {
            sampler->threads.items[kept++] = *thread;
            continue;
        }
        if (thread->last_run)
            send_sample(sampler, thread, event_of(thread), 0, 0, events);
        close_files(thread);
    }
    sampler->threads.count = kept;
    pthread_mutex_lock(&sampler->lock);
    ARRAY_EACH (offered, sampler->offered)
        follow(sampler, *offered, now);
    sampler->offered.count = 0;
    pthread_mutex_unlock(&sampler->lock);
}

/* A round is broken by a short pause between each thread's two looks. */
static void collect(void *state, struct event_buffer *events)
{
    struct python_sampler *sampler = state;
    const uint64_t start = own_thread_time();
    if (sampler->first_look)
        take_second_look(sampler, &sampler->threads.items[sampler->next++], events);
    else
        update_threads(sampler, events);
    for (; sampler->next < sampler->threads.count; sampler->next++) {
        if (take_first_look(sampler, &sampler->threads.items[sampler->next], events)) {
            /* The scheduler lets us in again once the thread has had as much time as we did. */
            sampler->second_pause = own_thread_time() - start + SWITCHING_TIME;
            sampler->first_look = monotonic_now();
            return;
        }
    }
    sampler->next = 0;
    sampler->first_look = 0;
}

/* Random, so that it keeps step with no loop. */
static uint64_t choose_pause(void *state)
{
    struct python_sampler *sampler = state;
    if (sampler->first_look)
        return sampler->second_pause;
    if (!sampler->cpu_time)
        thread_ask_for_punctual_waking();
    const uint64_t cpu_time = own_thread_time();
    sampler->round_cost =
        (sampler->round_cost * (ROUNDS_AVERAGED - 1) + cpu_time - sampler->cpu_time) /
        ROUNDS_AVERAGED;
    sampler->cpu_time = cpu_time;
    const uint64_t mean = MAXIMUM(sampler->threads.count ? sampler->period : IDLE_PAUSE,
                                  sampler->round_cost * CORE_SHARE);
    return mean / 2 + hash_number(++sampler->random) % (mean + 1);
}

struct python_sampler *python_sampler_new(uint32_t frequency)
{
    struct python_sampler *sampler = allocate_zeroed(1, sizeof *sampler);
    sampler->period = SECOND / MINIMUM(frequency, PYTHON_SAMPLER_FREQUENCY);
    sampler->random = monotonic_now();
    sched_getaffinity(0, sizeof sampler->allowed, &sampler->allowed);
    pthread_mutex_init(&sampler->lock, NULL);
    return sampler;
}

struct recorder_job python_sampler_job(struct python_sampler *sampler)
{
    return (struct recorder_job){sampler, collect, choose_pause, .is_sampling = true};
}

void python_sampler_free(struct python_sampler *sampler)
{
    if (!sampler)
        return;
    ARRAY_EACH (thread, sampler->threads)
        close_files(thread);
    ARRAY_FREE(sampler->threads);
    ARRAY_FREE(sampler->offered);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}
