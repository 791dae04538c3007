#include "live/recorder.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

enum { MOST_WAITING_BYTES = 256 << 20, LARGEST_KEPT_BUFFER = 64 << 20 };

struct recorder {
    collector *collect;
    void *state;
    uint64_t period;
    pacer *pause; /* or NULL */
    pthread_t thread;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t stopping;
    bool is_stopped;
    size_t most_bytes;
    void (*hold)(void *state); /* may be NULL */
    struct text waiting;
};

static void *record(void *argument)
{
    struct recorder *recorder = argument;
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->is_stopped) {
        const uint64_t pause =
            recorder->pause ? recorder->pause(recorder->state) : recorder->period;
        const uint64_t due = monotonic_now() + pause;
        pthread_cond_clockwait(&recorder->stopping, &recorder->lock, CLOCK_MONOTONIC,
                               &(struct timespec){(time_t)(due / SECOND), (long)(due % SECOND)});
        if (recorder->waiting.length < recorder->most_bytes && !memory_is_low())
            recorder->collect(recorder->state, &recorder->waiting);
        else if (recorder->hold)
            recorder->hold(recorder->state);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

static struct recorder *start(collector *collect, void *state, uint64_t period, pacer *pause,
                              struct error *error)
{
    struct recorder *recorder = allocate(sizeof *recorder);
    *recorder = (struct recorder){collect,
                                  state,
                                  period,
                                  pause,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stopping = PTHREAD_COND_INITIALIZER,
                                  .most_bytes = MOST_WAITING_BYTES};
    const int failure = pthread_create(&recorder->thread, NULL, record, recorder);
    if (!failure)
        return recorder;
    fail(error, "cannot start a thread: %s. Check the limits that `ulimit -a` shows.",
         strerror(failure));
    free(recorder);
    return NULL;
}

struct recorder *recorder_start(collector *collect, void *state, uint64_t period,
                                struct error *error)
{
    return start(collect, state, period, NULL, error);
}

struct recorder *recorder_start_paced(collector *collect, pacer *pause, void *state,
                                      struct error *error)
{
    return start(collect, state, 0, pause, error);
}

void recorder_limit(struct recorder *recorder, size_t most_bytes, void (*hold)(void *state))
{
    pthread_mutex_lock(&recorder->lock);
    recorder->most_bytes = most_bytes;
    recorder->hold = hold;
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_take(struct recorder *recorder, struct text *bytes)
{
    /* The two buffers take turns, since fresh pages cost more than filling them. */
    if (bytes->capacity > LARGEST_KEPT_BUFFER)
        text_free(bytes);
    text_clear(bytes);
    const struct text emptied = *bytes;
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->pause)
        recorder->collect(recorder->state, &recorder->waiting);
    *bytes = recorder->waiting;
    recorder->waiting = emptied;
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_stop(struct recorder *recorder)
{
    if (recorder->is_stopped)
        return;
    pthread_mutex_lock(&recorder->lock);
    recorder->is_stopped = true;
    pthread_cond_signal(&recorder->stopping);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_stop(recorder);
    text_free(&recorder->waiting);
    free(recorder);
}
