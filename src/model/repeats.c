#include "model/repeats.h"

#include <string.h>

void profile_begin_run(struct profile *profile)
{
    const origin_id origin = profile_add_origin(profile, "");
    profile->origins.items[origin].run = profile->run_count++;
    profile_feed_from(profile, origin);
    /* Runs are matched in the order of their threads. */
    profile->vacant_threads.count = 0;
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

/* The key, and how often this run has had it before. */
static uint64_t with_place(struct idmap *seen, uint64_t key, uint64_t run)
{
    const uint32_t place = idmap_get(seen, hash_pair(key, run)) + 1;
    idmap_put(seen, hash_pair(key, run), place);
    return hash_pair(key, place);
}

/* Without its temporary files, whose names are new in each run. */
static uint64_t hash_arguments(const char *command)
{
    uint64_t hash = 1;
    for (const char *word = command; word && *word; word += *word == ' ') {
        const size_t length = strcspn(word, " ");
        if (!memmem(word, length, "/tmp/", strlen("/tmp/")))
            hash = hash_pair(hash, hash_bytes(word, length));
        word += length;
    }
    return hash;
}

/* Pids differ from run to run. So a thread is known by its name, its arguments and its place among
 * those that share them; or, if the first run had none such, by its name and place alone. */
void profile_match_runs(struct profile *profile)
{
    struct idmap seen = {0}, by_role = {0}, by_process = {0};
    for (thread_id id = 0; profile->run_count > 1 && id < profile->threads.count; id++) {
        struct thread *thread = &profile->threads.items[id];
        const uint64_t run = thread_run(profile, id);
        const uint64_t name = hash_pair(hash_string(thread->name ? thread->name : ""),
                                        (uint64_t)thread->rank * 2 + (thread->tid < 0));
        const uint64_t role =
            with_place(&seen, hash_pair(name, hash_arguments(thread->command)), run);
        const thread_id namesake = first_with(&by_role, with_place(&seen, name, run), id);
        thread->counterpart = first_with(&by_role, role, run ? namesake : id);
        thread->process_counterpart =
            first_with(&by_process, hash_pair((uint64_t)thread->pid, run), thread->counterpart);
    }
    idmap_free(&seen);
    idmap_free(&by_role);
    idmap_free(&by_process);
}
