/* threads.h - Mono's threads. An id is a pthread_t, which the next thread may get at once. */
#ifndef PROFTUI_MLPD_THREADS_H
#define PROFTUI_MLPD_THREADS_H

#include "load/mlpd/calls.h"
#include "model/profile.h"

struct mono_thread {
    uint64_t id;
    uint64_t start_time, end_time; /* the end is NO_TIME while it lives */
    struct mono_thread *earlier;   /* with the same id */
    const char *name;
    bool started;
    thread_id thread; /* NO_ID until something is measured in it */

    struct call_stack calls;
    uint64_t sampled_address; /* of its latest sample, or 0 */
    uint64_t sampled_time;
    stack_id sampled_stack;
    uint64_t thrown_vtable; /* of the exception that it is about to throw, or 0 */
    uint64_t waiting_since; /* for a lock; or NO_TIME */
    stack_id waiting_stack;
    uint64_t stopping_since; /* the world, for a collection; or 0 */
};

/* Start with `profile`, `pid` and `file` set. Threads never move. */
struct mono_threads {
    struct profile *profile;
    int64_t pid;
    const char *file;
    ARRAY(struct mono_thread *) list;
    struct idmap latest;
    size_t measured;
};

/* Not one of the profiler's own, nor an id that nothing is known of. */
bool thread_belongs_to_program(const struct mono_thread *thread);
/* The thread that had the id at that time. */
struct mono_thread *threads_at(struct mono_threads *threads, uint64_t id, uint64_t time);
/* Takes in a thread's start, end or name. */
void threads_learn(struct mono_threads *threads, const struct mono_event *event, unsigned version);
thread_id threads_in_profile(struct mono_threads *threads, struct mono_thread *thread);
void threads_free(struct mono_threads *threads);

#endif
