#include "model/ended_threads.h"

#include <string.h>

#include "model/repeats.h"
#include "model/wall.h"

#define OTHERS_NAME "[others]"

struct ended {
    thread_id id;
    uint64_t cost, wall_time;
};

struct merger {
    struct profile *profile;
    struct idmap kept_pids, rows;
};

static int costliest_first(const void *left, const void *right)
{
    const struct ended *a = left, *b = right;
    return a->cost != b->cost             ? COMPARE(b->cost, a->cost)
           : a->wall_time != b->wall_time ? COMPARE(b->wall_time, a->wall_time)
                                          : COMPARE(a->id, b->id);
}

/* By thread. The cost is what it ran or allocated. */
static struct ended *weigh(const struct profile *profile)
{
    struct ended *all = allocate_zeroed(profile->threads.count, sizeof *all);
    for (series_id id = 0; id < profile->samples.series.count; id++) {
        const struct series *series = &profile->samples.series.items[id];
        const struct metric *metric = &profile->metrics.items[series->metric];
        const uint64_t value = profile->samples.series_totals.items[id].value;
        all[series->thread].cost +=
            metric->sum == SUM_OF_COSTS && series->state == THREAD_RUNNING ? value : 0;
        all[series->thread].wall_time +=
            metric->measure == MEASURE_WALL || metric->measure == MEASURE_CPU_IN_WALL ? value : 0;
    }
    return all;
}

/* "worker-*" for "worker-12", but "python3" stays. */
static const char *without_number(struct profile *profile, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    while (length && name[length - 1] >= '0' && name[length - 1] <= '9')
        length--;
    if (!length || !name[length] || !strchr("-_ #:/.", name[length - 1]))
        return name;
    char *stem = format_string("%.*s*", (int)length, name);
    name = thread_string(profile, stem);
    free(stem);
    return name;
}

static uint64_t key_of(const struct thread *row, bool is_idle)
{
    return hash_pair(hash_pair(hash_string(row->name ? row->name : ""), (uint64_t)row->pid),
                     (uint64_t)row->rank << 32 | row->origin << 1 | is_idle);
}

/* The thread joins the row of its kind, or else becomes it. Idle ones are a kind apart, so that
 * they can still be left out. The more rows there are, the less tells them apart. */
static thread_id merge(struct merger *merger, struct ended ended)
{
    struct thread *threads = merger->profile->threads.items, row = threads[ended.id];
    const bool is_idle = thread_never_ran(&row, ended.wall_time);
    row.name = without_number(merger->profile, row.name);
    row.tid = UNKNOWN_NUMBER;
    row.command = NULL;
    row.start = row.end = 0;
    row.merged = MAXIMUM(row.merged, 1);
    row.longest_wait = is_idle ? ended.wall_time : 0;
    if (idmap_get(&merger->kept_pids, (uint32_t)row.pid) == NO_ID ||
        (merger->rows.count >= MOST_MERGED_ROWS / 2 &&
         idmap_get(&merger->rows, key_of(&row, is_idle)) == NO_ID))
        row.pid = UNKNOWN_NUMBER;
    if (merger->rows.count >= MOST_MERGED_ROWS &&
        idmap_get(&merger->rows, key_of(&row, is_idle)) == NO_ID) {
        row.name = OTHERS_NAME;
        row.pid = row.rank = UNKNOWN_NUMBER;
    }
    const thread_id heir = idmap_get(&merger->rows, key_of(&row, is_idle));
    if (heir == NO_ID) {
        idmap_put(&merger->rows, key_of(&row, is_idle), ended.id);
        threads[ended.id] = row;
        return ended.id;
    }
    threads[heir].merged += row.merged;
    io_counts_add(&threads[heir].io, row.io);
    threads[heir].longest_wait += row.longest_wait;
    threads[ended.id] = (struct thread){
        .pid = UNKNOWN_NUMBER, .tid = UNKNOWN_NUMBER, .rank = UNKNOWN_NUMBER, .origin = row.origin};
    ARRAY_PUSH(merger->profile->vacant_threads, ended.id);
    return heir;
}

static void drop_unused_strings(struct profile *profile)
{
    struct pool old = profile->thread_strings;
    profile->thread_strings = (struct pool){0};
    ARRAY_EACH (thread, profile->threads) {
        thread->name = thread_string(profile, thread->name);
        thread->command = thread_string(profile, thread->command);
    }
    pool_free(&old);
}

static bool has_ended_in_this_run(const struct profile *profile, thread_id id)
{
    return profile->threads.items[id].has_ended &&
           thread_run(profile, id) == profile->run_count - 1;
}

thread_id *profile_merge_ended_threads(struct profile *profile, const struct idmap *running_pids)
{
    const size_t count = profile->threads.count;
    const struct thread *threads = profile->threads.items;
    size_t single = 0;
    for (thread_id id = 0; id < count; id++)
        single += has_ended_in_this_run(profile, id) && !threads[id].merged;
    if (single < (size_t)2 * KEPT_ENDED_THREADS)
        return NULL;

    struct merger merger = {.profile = profile};
    struct ended *all = weigh(profile);
    thread_id *heirs = reallocate(NULL, count, sizeof *heirs);
    ARRAY(struct ended) singles = {0}, rows = {0};
    for (thread_id id = 0; id < count; id++) {
        all[id].id = heirs[id] = id;
        if (!threads[id].has_ended || idmap_get(running_pids, (uint32_t)threads[id].pid) != NO_ID)
            idmap_put(&merger.kept_pids, (uint32_t)threads[id].pid, 0);
        if (has_ended_in_this_run(profile, id) && threads[id].merged)
            ARRAY_PUSH(rows, all[id]);
        else if (has_ended_in_this_run(profile, id))
            ARRAY_PUSH(singles, all[id]);
    }
    ARRAY_SORT(singles, costliest_first);
    ARRAY_SORT(rows, costliest_first);
    ARRAY_EACH (ended, singles) {
        if (ended - singles.items < KEPT_ENDED_THREADS)
            idmap_put(&merger.kept_pids, (uint32_t)threads[ended->id].pid, 0);
        else
            ARRAY_PUSH(rows, *ended);
    }
    ARRAY_EACH (ended, rows)
        heirs[ended->id] = merge(&merger, *ended);
    samples_move_threads(&profile->samples, heirs);
    arcs_move_threads(&profile->arcs, heirs);
    drop_unused_strings(profile);
    ARRAY_FREE(singles);
    ARRAY_FREE(rows);
    idmap_free(&merger.kept_pids);
    idmap_free(&merger.rows);
    free(all);
    return heirs;
}
