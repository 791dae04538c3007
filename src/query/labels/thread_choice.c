#include "query/labels/thread_choice.h"

#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "model/repeats.h"
#include "query/pattern.h"

const char *thread_title(const struct thread *thread, struct arena *arena)
{
    if (thread->rank >= 0)
        return arena_format(arena, "rank %" PRId64, thread->rank);
    return arena_string(arena, thread->name   ? thread->name
                               : thread->file ? base_name(thread->file)
                                              : UNKNOWN_NAME);
}

static uint64_t process_key(const struct thread *thread)
{
    return hash_pair((uint64_t)thread->pid, thread->file ? hash_string(thread->file) : 0);
}

uint64_t thread_group(const struct profile *profile, thread_id id, enum grouping by)
{
    const struct thread *thread = &profile->threads.items[id];
    if (by == BY_NAME)
        return hash_string(thread->name ? thread->name : "");
    if (profile->run_count > 1)
        return by == BY_PROCESS ? thread->process_counterpart : thread->counterpart;
    return by == BY_PROCESS ? process_key(thread) : id;
}

/* Tells equal keys apart by their order in their run. Never 0. */
static uint64_t numbered(struct idmap *seen, uint64_t key, uint32_t run)
{
    const uint32_t earlier = idmap_get(seen, key + run) + 1;
    idmap_put(seen, key + run, earlier);
    return hash_pair(key, earlier) | 1;
}

bool *threads_with_costs(const struct profile *profile)
{
    bool *has_costs = allocate_zeroed(profile->threads.count, sizeof *has_costs);
    ARRAY_EACH (series, profile->samples.series)
        has_costs[series->thread] = true;
    ARRAY_EACH (figures, profile->arcs.by_metric)
        ARRAY_EACH (batch, figures->batches)
            has_costs[batch->thread] = true;
    return has_costs;
}

struct thread_mark *mark_threads(const struct profile *profile)
{
    bool *has_costs = threads_with_costs(profile);
    struct thread_mark *marks = allocate_zeroed(profile->threads.count, sizeof *marks);
    struct idmap seen = {0};
    struct arena titles = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        marks[i].exact = numbered(&seen, hash_pair(process_key(thread), (uint64_t)thread->tid), 0);
        const uint64_t title = hash_string(thread_title(thread, &titles));
        marks[i].role =
            numbered(&seen, hash_pair(title, has_costs[i]), thread_run(profile, (thread_id)i));
    }
    free(has_costs);
    idmap_free(&seen);
    arena_free(&titles);
    return marks;
}

static bool has_number(const struct thread *thread, int64_t number)
{
    return thread->pid == number || thread->tid == number;
}

/* False if no thread of `current` has the number. */
static bool keep_numbered(bool *kept, const struct profile *profile, const struct profile *current,
                          int64_t number)
{
    struct idmap roles = {0};
    struct thread_mark *marks = mark_threads(current);
    for (size_t i = 0; i < current->threads.count; i++)
        if (has_number(&current->threads.items[i], number))
            idmap_put(&roles, marks[i].role, 0);
    free(marks);
    marks = mark_threads(profile);
    const bool found = roles.count;
    for (size_t i = 0; found && i < profile->threads.count; i++)
        kept[i] = idmap_get(&roles, marks[i].role) != NO_ID;
    free(marks);
    idmap_free(&roles);
    return found;
}

static void keep_named(bool *kept, const struct profile *profile, const char *which)
{
    struct pattern *pattern = pattern_or_literal(which);
    struct arena titles = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        kept[i] = pattern_matches(pattern, thread_title(thread, &titles)) ||
                  (thread->name && pattern_matches(pattern, thread->name));
    }
    /* Failing that, it may name some snapshots, such as one host's. A number means a pid. */
    const bool names_a_thread =
        memchr(kept, true, profile->threads.count) || !which[strspn(which, "0123456789")];
    for (size_t i = 0; !names_a_thread && i < profile->threads.count; i++)
        kept[i] = profile->threads.items[i].snapshot &&
                  pattern_matches(pattern, profile->threads.items[i].snapshot);
    arena_free(&titles);
    pattern_free(pattern);
}

static void keep_chosen(bool *kept, const struct profile *profile, const struct scope *scope)
{
    struct thread_mark *marks = mark_threads(profile);
    const struct thread *threads = profile->threads.items, *chosen = NULL;
    for (size_t i = 0; i < profile->threads.count; i++)
        if (marks[i].exact == scope->only_thread.exact ||
            (!chosen && marks[i].role == scope->only_thread.role))
            chosen = &threads[i];
    for (size_t i = 0; i < profile->threads.count; i++)
        kept[i] &=
            chosen && thread_group(profile, (thread_id)i, scope->with_its) ==
                          thread_group(profile, (thread_id)(chosen - threads), scope->with_its);
    free(marks);
}

bool *choose_threads(const struct profile *profile, const struct profile *current,
                     const struct scope *scope)
{
    bool *kept = memset(allocate(profile->threads.count), true, profile->threads.count);
    if (scope->thread_pattern) {
        char *end;
        const int64_t number = strtoll(scope->thread_pattern, &end, 10);
        if (*end || number < 0 || !keep_numbered(kept, profile, current, number))
            keep_named(kept, profile, scope->thread_pattern);
        bool *has_costs = threads_with_costs(profile);
        for (thread_id id = 0; id < profile->threads.count; id++)
            kept[id] &= has_costs[id];
        free(has_costs);
    }
    if (scope->only_thread.exact)
        keep_chosen(kept, profile, scope);
    for (thread_id id = 0; scope->run && id < profile->threads.count; id++)
        kept[id] &= thread_run(profile, id) == scope->run - 1;
    return kept;
}
