/* The threads view: what each thread or process costs, overall or in one function. */
#include <string.h>

#include "model/repeats.h"
#include "query/labels/thread_choice.h"
#include "query/views/lanes.h"
#include "query/views/peers.h"
#include "query/views/thread_costs.h"

/* A thread that the metric never saw would only drag the mean down. */
static bool *threads_with_metric(const struct query *query)
{
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const struct profile *profile = query->catalog->profile;
    bool *measured = allocate_zeroed(profile->threads.count, sizeof *measured);
    for (size_t i = 0; i < profile->samples.series.count; i++) {
        const struct weight total = profile->samples.series_totals.items[i];
        if (lens->selection.series_passes[i] && (total.value || total.count))
            measured[profile->samples.series.items[i].thread] = true;
    }
    const struct arc_figures *calls = arcs_figures(&profile->arcs, arc_calls_metric(profile));
    for (size_t i = 0; calls && !query->sides[CURRENT]->has_stacks && i < calls->batches.count; i++)
        measured[calls->batches.items[i].thread] |=
            lens->selection.thread_passes[calls->batches.items[i].thread];
    return measured;
}

/* What is known of each thread. Any of the weights may be NULL. */
struct thread_figures {
    struct weight *weights, *overall, *unproductive;
    bool *measured, *listed;
    struct thread_mark *marks;
};

static const char *row_title(struct answer *answer, const struct thread *thread)
{
    if (answer->by == BY_NAME && thread->name)
        return thread->name;
    if (answer->by == BY_PROCESS && thread->merged && thread->pid < 0)
        return "[ended processes]";
    const char *title = thread_title(thread, &answer->strings);
    return thread->merged && !groups_threads(answer->by)
               ? arena_format(&answer->strings, "%s (%s ended)", title,
                              figure_exact(thread->merged).text)
               : title;
}

static struct row thread_row(struct query *query, thread_id id, struct thread_mark mark)
{
    const struct thread *thread = &query->catalog->profile->threads.items[id];
    struct answer *answer = query->answer;
    struct row row = named_row(query, row_title(answer, thread));
    row.path = mark.exact;
    row.identity = mark.role;
    row.thread = arena_take(&answer->strings, sizeof *row.thread);
    *row.thread = (struct thread_row){
        .file = thread->file,
        .command = thread->command,
        .pid = thread->pid,
        .tid = groups_threads(answer->by) ? UNKNOWN_NUMBER : thread->tid,
        .rank = thread->rank,
        .is_merged = thread->merged && !groups_threads(answer->by),
        .running = UNKNOWN,
        .waiting = UNKNOWN,
        .ready = UNKNOWN,
        .start = profile_time_of(query->catalog->profile, thread, thread->start),
        .end = profile_time_of(query->catalog->profile, thread, thread->end),
        .io.certainty = thread->io.certainty,
        .mpi = UNKNOWN};
    row.cost.total = 0;
    row.cost.total_samples = answer->metric.samples == UNKNOWN ? UNKNOWN : 0;
    row.cost.estimated =
        query->subject != NO_ID ? answer->subject.cost.estimated : answer->self_estimated;
    return row;
}

static void add_member(const struct query *query, struct row *row,
                       const struct thread_figures *figures, thread_id id)
{
    const struct profile *profile = query->catalog->profile;
    const struct thread *thread = &profile->threads.items[id];
    struct thread_row *group = row->thread;
    group->members += MAXIMUM(thread->merged, 1);
    /* Of several runs, a row has the ids that it had in the first. */
    if (group->pid != thread->pid && !thread_run(profile, id)) {
        group->pid = group->rank = UNKNOWN_NUMBER;
        group->command = NULL;
    }
    io_counts_add(&group->io, thread->io);
    if (!thread_run(profile, id)) {
        const uint64_t start = profile_time_of(profile, thread, thread->start);
        group->start =
            start == UNKNOWN || group->start == UNKNOWN ? UNKNOWN : MINIMUM(group->start, start);
        group->end = MAXIMUM(group->end, profile_time_of(profile, thread, thread->end));
        if (query->answer->by != BY_NAME &&
            (thread->tid == thread->pid || !groups_threads(query->answer->by)))
            group->parent = thread->parent;
    }
    group->overall = figures->overall ? group->overall + figures->overall[id].value : UNKNOWN;
    const struct weight weight = figures->weights[id];
    struct cost *cost = &row->cost;
    cost->total += weight.value;
    cost->total_samples = cost->total_samples == UNKNOWN || weight.count == UNKNOWN
                              ? UNKNOWN
                              : cost->total_samples + weight.count;
}

static void add_rows(struct query *query, const struct thread_figures *figures)
{
    const struct profile *profile = query->catalog->profile;
    struct answer *answer = query->answer;
    struct idmap row_of = {0};
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (!figures->listed[id])
            continue;
        const uint64_t key = thread_group(profile, id, answer->by);
        if (idmap_get(&row_of, key) == NO_ID) {
            idmap_put(&row_of, key, (uint32_t)answer->rows.count);
            ARRAY_PUSH(answer->rows, thread_row(query, id, figures->marks[id]));
            ARRAY_LAST(answer->rows).thread->group = key;
        }
        add_member(query, &answer->rows.items[idmap_get(&row_of, key)], figures, id);
    }
    idmap_free(&row_of);
}

/* A source that sees only whole processes, as gmon does, has rows for the sampler's threads too. */
static uint32_t *find_rows(const struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    struct idmap by_group = {0}, by_pid = {0};
    for (uint32_t i = 0; i < query->answer->rows.count; i++) {
        const struct thread_row *row = query->answer->rows.items[i].thread;
        idmap_put(&by_group, row->group, i);
        if (row->tid < 0 && row->pid >= 0 && query->answer->by != BY_NAME && !row->is_merged)
            idmap_put(&by_pid, (uint64_t)row->pid, i);
    }
    uint32_t *rows = reallocate(NULL, profile->threads.count, sizeof *rows);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        rows[id] = idmap_get(&by_group, thread_group(profile, id, query->answer->by));
        if (rows[id] == NO_ID &&
            (profile->samples.has_one_clock ||
             profile->origins.items[profile->threads.items[id].origin].was_live))
            rows[id] = idmap_get(&by_pid, (uint64_t)profile->threads.items[id].pid);
    }
    idmap_free(&by_group);
    idmap_free(&by_pid);
    return rows;
}

static bool has_one_thread_a_run(const struct profile *profile)
{
    bool *has_costs = threads_with_costs(profile);
    size_t count = 0;
    for (thread_id id = 0; id < profile->threads.count; id++)
        count += has_costs[id];
    free(has_costs);
    return count == profile->run_count;
}

/* NO_ID unless all the threads that the metric saw share a row. */
static uint32_t only_measured_row(const struct profile *profile,
                                  const struct thread_figures *figures,
                                  const uint32_t *row_of_thread)
{
    uint32_t row = NO_ID;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (!figures->measured[id])
            continue;
        if (row != NO_ID && row != row_of_thread[id])
            return NO_ID;
        row = row_of_thread[id];
    }
    return row;
}

/* Each of the base's threads goes to the row of the thread with its role, or else of its name. */
static void add_base(struct query *query, const struct thread_figures *figures)
{
    const struct profile *profile = query->catalog->profile;
    const struct analysis *analysis = query->sides[BASE];
    const struct profile *base = analysis->lens.catalog->profile;
    struct answer *answer = query->answer;
    uint32_t *row_of_thread = find_rows(query);
    struct idmap row_of_role = {0};
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (row_of_thread[id] == NO_ID)
            continue;
        idmap_put(&row_of_role, figures->marks[id].role, row_of_thread[id]);
        if (answer->by == BY_NAME)
            idmap_put(&row_of_role, thread_group(profile, id, BY_NAME), row_of_thread[id]);
    }
    ARRAY_EACH (row, answer->rows)
        row->base.total = 0;
    const uint32_t only_row =
        has_one_thread_a_run(base) ? only_measured_row(profile, figures, row_of_thread) : NO_ID;
    struct weight *weights = weigh_threads(query, BASE);
    struct thread_mark *marks = mark_threads(base);
    for (thread_id id = 0; id < base->threads.count; id++) {
        const uint64_t role =
            answer->by == BY_NAME ? thread_group(base, id, BY_NAME) : marks[id].role;
        uint32_t at = only_row != NO_ID ? only_row : idmap_get(&row_of_role, role);
        if (at != NO_ID) {
            answer->rows.items[at].flags |=
                answer->rows.items[at].thread->members ? ROW_IN_BOTH : 0;
        } else if (weights[id].value) {
            struct row gone =
                named_row(query, thread_title(&base->threads.items[id], &answer->strings));
            gone.path = gone.identity = marks[id].role;
            gone.cost.total = gone.base.total = 0;
            gone.thread = arena_take(&answer->strings, sizeof *gone.thread);
            *gone.thread = UNKNOWN_THREAD_ROW;
            idmap_put(&row_of_role, role, at = (uint32_t)answer->rows.count);
            ARRAY_PUSH(answer->rows, gone);
        }
        if (at != NO_ID)
            answer->rows.items[at].base.total += weights[id].value;
    }
    free(marks);
    free(weights);
    idmap_free(&row_of_role);
    free(row_of_thread);
}

static int by_cost(const void *left, const void *right, void *answer)
{
    const struct row *a = left, *b = right;
    const int order = COMPARE(weight_of_change(answer, b->base.total, b->cost.total),
                              weight_of_change(answer, a->base.total, a->cost.total));
    if (order)
        return order;
    return a->thread->pid != b->thread->pid ? COMPARE(a->thread->pid, b->thread->pid)
                                            : COMPARE(a->thread->tid, b->thread->tid);
}

static int by_name(const void *left, const void *right, void *answer)
{
    const int order =
        strverscmp(((const struct row *)left)->name, ((const struct row *)right)->name);
    return order ? order : by_cost(left, right, answer);
}

/* By thread: the part of its cost that is waiting, or spinning in MPI. NULL if there is none. */
static struct weight *weigh_unproductive(const struct query *query, const bool *mpi_stacks)
{
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const struct profile *profile = query->catalog->profile;
    if (query->subject != NO_ID || !query->answer->has_stacks ||
        (!mpi_stacks && lens->selection.metric.measure != MEASURE_WALL))
        return NULL;
    struct weight *weights = allocate_zeroed(profile->threads.count, sizeof *weights);
    bool *mask = lens_stack_mask(lens);
    EACH_SELECTED_ROW (row, &lens->selection) {
        const struct series *series = &profile->samples.series.items[row->series];
        if ((!mask || mask[row->stack]) &&
            (series->state != THREAD_RUNNING || (mpi_stacks && mpi_stacks[row->stack])))
            add_weight(&weights[series->thread], selection_weigh(&lens->selection, row));
    }
    free(mask);
    return weights;
}

/* Among the marked threads, in groups. */
static struct spread spread_among(const struct query *query, const struct thread_figures *figures,
                                  const bool *is_member, enum grouping by)
{
    const struct profile *profile = query->catalog->profile;
    struct idmap places = {0};
    ARRAY(uint64_t) sums = {0};
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        const bool is_of_many =
            thread->merged && by != BY_NAME && (by != BY_PROCESS || thread->pid < 0);
        if (!is_member[id] || is_of_many)
            continue;
        const uint64_t key = thread_group(profile, id, by);
        if (idmap_get(&places, key) == NO_ID) {
            idmap_put(&places, key, (uint32_t)sums.count);
            ARRAY_PUSH(sums, 0);
        }
        sums.items[idmap_get(&places, key)] +=
            figures->weights[id].value -
            (figures->unproductive ? figures->unproductive[id].value : 0);
    }
    struct spread spread = {.least = sums.count ? UINT64_MAX : 0,
                            .members = sums.count,
                            .is_of_work = figures->unproductive};
    double all = 0;
    ARRAY_EACH (sum, sums) {
        spread.least = MINIMUM(spread.least, *sum);
        spread.most = MAXIMUM(spread.most, *sum);
        all += (double)*sum;
    }
    spread.mean = rounded(all / (double)MAXIMUM(sums.count, 1));
    idmap_free(&places);
    ARRAY_FREE(sums);
    return spread;
}

/* A rank is a process, with all its threads. Its launcher would look like one that did no work. */
static struct spread spread_of(const struct query *query, const struct thread_figures *figures)
{
    const struct profile *profile = query->catalog->profile;
    bool *is_rank = allocate_zeroed(profile->threads.count, sizeof *is_rank);
    for (thread_id id = 0; id < profile->threads.count; id++)
        is_rank[id] = figures->measured[id] && profile->threads.items[id].rank >= 0;
    struct spread spread = spread_among(query, figures, is_rank, BY_PROCESS);
    free(is_rank);
    if (spread.members) {
        spread.among = AMONG_PEERS;
        return spread;
    }
    spread = spread_among(query, figures, figures->measured, query->answer->by);
    bool *is_peer = find_peers(&query->sides[CURRENT]->lens, figures->measured);
    struct spread of_peers = spread_among(query, figures, is_peer, query->answer->by);
    free(is_peer);
    if (of_peers.members == spread.members)
        spread.among = AMONG_PEERS;
    of_peers.among = AMONG_POOL;
    const bool is_pool =
        spread.among == AMONG_UNLIKE && of_peers.members > 1 && !groups_threads(query->answer->by);
    return is_pool ? of_peers : spread;
}

static void list_threads(struct query *query, struct thread_figures *figures)
{
    struct answer *answer = query->answer;
    bool *mpi_stacks = find_mpi_stacks(query->catalog->profile);
    figures->unproductive = weigh_unproductive(query, mpi_stacks);
    answer->threads.spread = spread_of(query, figures);
    if (query->sides[BASE])
        add_base(query, figures);
    if (answer->sort == SORT_START)
        arrange_as_process_tree(answer);
    else
        qsort_r(answer->rows.items, answer->rows.count, sizeof *answer->rows.items,
                answer->sort == SORT_NAME ? by_name : by_cost, answer);
    limit_rows(query);
    uint32_t *row_of_thread = find_rows(query);
    add_time_splits(query, row_of_thread, mpi_stacks);
    add_lanes(query, row_of_thread, mpi_stacks);
    free(row_of_thread);
    free(mpi_stacks);
}

void fill_threads(struct query *query)
{
    struct answer *answer = query->answer;
    const struct cost subject = answer->subject.cost;
    if (query->subject != NO_ID)
        answer->whole = known_or_zero(subject.total != UNKNOWN ? subject.total : subject.self);
    struct thread_figures figures = {.weights = weigh_threads(query, CURRENT),
                                     .measured = threads_with_metric(query),
                                     .marks = mark_threads(query->catalog->profile)};
    figures.listed = copy_bytes(figures.measured, answer->thread_count * sizeof *figures.listed);
    if (answer->sort == SORT_START)
        complete_process_tree(&query->sides[CURRENT]->lens, figures.listed);
    if (query->subject != NO_ID &&
        (answer->has_stacks || !self_needs_arcs(query->sides[CURRENT]))) {
        figures.overall = allocate_zeroed(answer->thread_count, sizeof *figures.overall);
        weigh_by_stacks(&query->sides[CURRENT]->lens, figures.overall);
    }
    add_rows(query, &figures);
    if (answer->rows.count)
        list_threads(query, &figures);
    else
        answer_refuse(answer, "the metric '%s' is not kept by thread or process here.",
                      answer->metric.name);
    free(figures.weights);
    free(figures.overall);
    free(figures.unproductive);
    free(figures.measured);
    free(figures.listed);
    free(figures.marks);
}
