/* pipeline.h - a ring of jobs that a second thread does in order while the first makes more. */
#ifndef PROFTUI_MLPD_PIPELINE_H
#define PROFTUI_MLPD_PIPELINE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { PIPELINE_SLOTS = 16 };

/* Does the job in a slot. Whoever submits jobs keeps their data, by slot. */
typedef void pipeline_work(void *state, size_t slot);

struct pipeline {
    struct {
        pipeline_work *work;
        void *state;
    } jobs[PIPELINE_SLOTS];
    bool is_busy; /* jobs were submitted since the last drain */

    bool has_thread, is_closing;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t submitted, done;
    size_t awaited; /* the first thread may be asleep until this many are left */
};

/* The pipeline must not move. Its thread starts with the first job. */
void pipeline_init(struct pipeline *pipeline);
/* Drains it, and ends its thread. */
void pipeline_free(struct pipeline *pipeline);

/* The slot to fill next. */
static inline size_t pipeline_slot(const struct pipeline *pipeline)
{
    return pipeline->submitted % PIPELINE_SLOTS;
}

/* Returns when the next slot is free. If no thread can be started, the job is done here. */
void pipeline_submit(struct pipeline *pipeline, pipeline_work *work, void *state);
/* Waits for every job. Until then, whatever the jobs touch is theirs. */
void pipeline_drain(struct pipeline *pipeline);

#endif
