/* Waking a thread costs as much as part of a job, so each side sleeps through several jobs. */
#include "load/mlpd/pipeline.h"

#include <signal.h>

enum { JOBS_WORTH_WAKING = 3 };

void pipeline_init(struct pipeline *pipeline)
{
    *pipeline =
        (struct pipeline){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

static size_t waiting_jobs(const struct pipeline *pipeline)
{
    return pipeline->submitted - pipeline->done;
}

static void *do_jobs(void *argument)
{
    struct pipeline *pipeline = argument;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->is_closing) {
        if (!waiting_jobs(pipeline)) {
            pthread_cond_wait(&pipeline->changed, &pipeline->lock);
            continue;
        }
        const size_t slot = pipeline->done % PIPELINE_SLOTS;
        pthread_mutex_unlock(&pipeline->lock);
        pipeline->jobs[slot].work(pipeline->jobs[slot].state, slot);
        pthread_mutex_lock(&pipeline->lock);
        pipeline->done++;
        if (waiting_jobs(pipeline) == pipeline->awaited)
            pthread_cond_signal(&pipeline->changed);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

/* The program's signals are for other threads. */
static bool start_thread(struct pipeline *pipeline)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pipeline->has_thread = pthread_create(&pipeline->thread, NULL, do_jobs, pipeline) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pipeline->has_thread;
}

/* With the lock held. */
static void wait_until_left(struct pipeline *pipeline, size_t jobs)
{
    pipeline->awaited = jobs;
    pthread_cond_signal(&pipeline->changed);
    while (waiting_jobs(pipeline) > jobs)
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
}

void pipeline_submit(struct pipeline *pipeline, pipeline_work *work, void *state)
{
    if (!pipeline->has_thread && !start_thread(pipeline)) {
        work(state, pipeline_slot(pipeline));
        return;
    }
    pipeline->jobs[pipeline_slot(pipeline)].work = work;
    pipeline->jobs[pipeline_slot(pipeline)].state = state;
    pipeline->is_busy = true;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->submitted++;
    if (waiting_jobs(pipeline) == PIPELINE_SLOTS)
        wait_until_left(pipeline, PIPELINE_SLOTS / 2);
    const bool wakes = waiting_jobs(pipeline) == JOBS_WORTH_WAKING;
    pthread_mutex_unlock(&pipeline->lock);
    if (wakes)
        pthread_cond_signal(&pipeline->changed);
}

void pipeline_drain(struct pipeline *pipeline)
{
    if (!pipeline->is_busy)
        return;
    pthread_mutex_lock(&pipeline->lock);
    wait_until_left(pipeline, 0);
    pthread_mutex_unlock(&pipeline->lock);
    pipeline->is_busy = false;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline->has_thread)
        return;
    pipeline_drain(pipeline);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_closing = true;
    pthread_cond_signal(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
    pthread_join(pipeline->thread, NULL);
    pipeline->has_thread = false;
}
