#include "model/runs.h"

void profile_begin_run(struct profile *profile)
{
    const origin_id origin = profile_add_origin(profile, "");
    profile->origins.items[origin].run = profile->run_count++;
    profile_feed_from(profile, origin);
}

void profile_place_run(struct profile *profile, uint64_t later)
{
    profile->samples.clock.shift = -(int64_t)later;
}

/* The value that the key had first. */
static uint32_t first_with(struct idmap *firsts, uint64_t key, uint32_t value)
{
    if (idmap_get(firsts, key) == NO_ID)
        idmap_put(firsts, key, value);
    return idmap_get(firsts, key);
}

/* Pids differ from run to run, so a thread is known by its name and its place among namesakes. */
void profile_match_runs(struct profile *profile)
{
    ARRAY_EACH (origin, profile->origins)
        profile->run_count = MAXIMUM(profile->run_count, origin->run + 1);
    struct idmap namesakes = {0}, by_role = {0}, by_process = {0};
    for (thread_id id = 0; profile->run_count > 1 && id < profile->threads.count; id++) {
        struct thread *thread = &profile->threads.items[id];
        const uint64_t run = thread_run(profile, id);
        const uint64_t name =
            hash_pair((uintptr_t)thread->name, (uint64_t)thread->rank * 2 + (thread->tid < 0));
        const uint32_t place = idmap_get(&namesakes, hash_pair(name, run)) + 1;
        idmap_put(&namesakes, hash_pair(name, run), place);
        thread->counterpart = first_with(&by_role, hash_pair(name, place), id);
        thread->process_counterpart =
            first_with(&by_process, hash_pair((uint64_t)thread->pid, run), thread->counterpart);
    }
    idmap_free(&namesakes);
    idmap_free(&by_role);
    idmap_free(&by_process);
}
