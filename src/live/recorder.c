#include "live/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/thread.h"

enum { MOST_WAITING_BYTES = 256 << 20, LARGEST_KEPT_BUFFER = 64 << 20 };

struct recorder {
    struct recorder_job job;
    pthread_t thread;

    pthread_mutex_t lock; /* over the rest, and the job's calls */
    pthread_cond_t stopping;
    bool is_stopped;
    struct event_buffer waiting;
};

static _Atomic uint32_t avoided_cpu = NO_ID;

void recorders_avoid_cpu(uint32_t cpu)
{
    avoided_cpu = cpu;
}

static void *record(void *argument)
{
    struct recorder *recorder = argument;
    const struct recorder_job *job = &recorder->job;
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->is_stopped) {
        const uint64_t pause = job->pause(job->state), due = monotonic_now() + pause;
        pthread_cond_clockwait(&recorder->stopping, &recorder->lock, CLOCK_MONOTONIC,
                               &(struct timespec){(time_t)(due / SECOND), (long)(due % SECOND)});
        thread_leave_cpu(avoided_cpu);
        if (recorder->waiting.words.count * sizeof(uint64_t) < job->most_bytes && !memory_is_low())
            job->collect(job->state, &recorder->waiting);
        else if (job->hold)
            job->hold(job->state);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

struct recorder *recorder_start(struct recorder_job job, struct event_buffer first,
                                struct error *error)
{
    struct recorder *recorder = allocate(sizeof *recorder);
    job.most_bytes = job.most_bytes ? job.most_bytes : MOST_WAITING_BYTES;
    *recorder = (struct recorder){job, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stopping = PTHREAD_COND_INITIALIZER, .waiting = first};
    const int failure = thread_start(&recorder->thread, record, recorder);
    if (!failure)
        return recorder;
    fail(error, "cannot start a thread: %s. Check the limits that `ulimit -a` shows.",
         strerror(failure));
    ARRAY_FREE(recorder->waiting.words);
    free(recorder);
    return NULL;
}

void recorder_take(struct recorder *recorder, struct event_buffer *events)
{
    thread_leave_cpu(avoided_cpu);
    /* The two buffers are swapped, since fresh pages cost more than filling them. */
    if (events->words.capacity * sizeof(uint64_t) > LARGEST_KEPT_BUFFER)
        ARRAY_FREE(events->words);
    events->words.count = 0;
    const struct event_buffer emptied = *events;
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->job.is_sampling && !memory_is_low())
        recorder->job.collect(recorder->job.state, &recorder->waiting);
    *events = recorder->waiting;
    recorder->waiting = emptied;
    pthread_mutex_unlock(&recorder->lock);
}

static void stop_thread(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->is_stopped = true;
    pthread_cond_signal(&recorder->stopping);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
}

void recorder_stop(struct recorder *recorder, uint64_t end)
{
    stop_thread(recorder);
    if (recorder->job.finish)
        recorder->job.finish(recorder->job.state, end, &recorder->waiting);
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder->is_stopped)
        stop_thread(recorder);
    ARRAY_FREE(recorder->waiting.words);
    free(recorder);
}
