#include "load/mlpd/threads.h"

#include "base/text.h"

#include <stdio.h>

/* How many holders of one id a late event is traced back through. */
enum { MOST_EARLIER_THREADS = 4096 };
enum { FIRST_VERSION_WITH_THREAD_ENDS = 11 };

static struct mono_thread *add_thread(struct mono_threads *threads, uint64_t id, uint64_t time,
                                      struct mono_thread *earlier)
{
    struct mono_thread *thread = allocate(sizeof *thread);
    *thread = (struct mono_thread){.id = id,
                                   .start_time = time,
                                   .end_time = NO_TIME,
                                   .earlier = earlier,
                                   .thread = NO_ID,
                                   .waiting_since = NO_TIME};
    idmap_put(&threads->latest, id, (uint32_t)threads->list.count);
    ARRAY_PUSH(threads->list, thread);
    return thread;
}

static struct mono_thread *latest_thread(const struct mono_threads *threads, uint64_t id)
{
    const uint32_t at = idmap_get(&threads->latest, id);
    return at == NO_ID ? NULL : threads->list.items[at];
}

bool thread_belongs_to_program(const struct mono_thread *thread)
{
    return thread->name ? !starts_with(thread->name, "Profiler ")
                        : thread->started || thread->thread != NO_ID;
}

struct mono_thread *threads_at(struct mono_threads *threads, uint64_t id, uint64_t time)
{
    struct mono_thread *thread = latest_thread(threads, id);
    if (!thread || time > thread->end_time)
        return add_thread(threads, id, time, thread);
    for (size_t steps = 0; steps < MOST_EARLIER_THREADS; steps++) {
        const struct mono_thread *earlier = thread->earlier;
        if (!earlier || time > earlier->end_time || time >= thread->start_time)
            break;
        thread = thread->earlier;
    }
    return thread;
}

void threads_learn(struct mono_threads *threads, const struct mono_event *event, unsigned version)
{
    struct mono_thread *thread = threads_at(threads, event->thread, event->time);
    if (event->kind == EVENT_THREAD_END) {
        thread->end_time = event->time;
        return;
    }
    const char *name =
        event->kind == EVENT_THREAD_NAME ? profile_string(threads->profile, event->name) : NULL;
    const bool succeeds = name ? version < FIRST_VERSION_WITH_THREAD_ENDS && thread->name &&
                                     thread->name != name && !thread->calls.depth
                               : thread->end_time != NO_TIME;
    if (succeeds && thread == latest_thread(threads, event->thread))
        thread = add_thread(threads, event->thread, event->time, thread);
    if (!name) {
        thread->started = true;
    } else if (*name) {
        thread->name = name;
        if (thread->thread != NO_ID)
            threads->profile->threads.items[thread->thread].name = name;
    }
}

thread_id threads_in_profile(struct mono_threads *threads, struct mono_thread *thread)
{
    if (thread->thread == NO_ID) {
        char number[32];
        snprintf(number, sizeof number, "Thread %zu", ++threads->measured);
        thread->thread = profile_add_thread(threads->profile, threads->pid, UNKNOWN_NUMBER,
                                            thread->name ? thread->name : number, threads->file);
    }
    return thread->thread;
}

void threads_free(struct mono_threads *threads)
{
    for (size_t i = 0; i < threads->list.count; i++) {
        calls_free(&threads->list.items[i]->calls);
        free(threads->list.items[i]);
    }
    ARRAY_FREE(threads->list);
    idmap_free(&threads->latest);
}
