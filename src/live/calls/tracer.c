#include "live/calls/tracer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "base/pool.h"
#include "base/thread.h"
#include "live/calls/bursts.h"
#include "live/calls/spaces.h"
#include "live/perf/attr.h"

#define ROUND_TIME MILLISECOND
#define IDLE_ROUND_TIME (20 * MILLISECOND)
/* Of call sites in one round, during which nothing limits the hits. */
#define LONGEST_STUDY (10 * MILLISECOND)
#define SWEEP_INTERVAL (50 * MILLISECOND)
/* A process that has the agent asks for its breakpoints. One that has not by now has no agent. */
#define LONGEST_WAIT_FOR_AGENT (500 * MILLISECOND)

/* What a ring's record says. Only a hit uses more than the times and ids. */
struct trace_record {
    struct hit hit;
    enum { RECORD_HIT, RECORD_FORK, RECORD_EXIT, RECORD_EXEC, RECORD_CODE } kind;
    int32_t parent;
    uint64_t start, end; /* of the code */
    const char *path;    /* of its file, among the `paths` */
};

/* One that has mapped code, and may need breakpoints. */
struct changed_process {
    pid_t pid;
    uint64_t due;   /* of the next look at it */
    bool was_found; /* to have the function, and its agent is awaited */
    ARRAY(const char *) new_files;
};

struct tracer {
    const struct target_options *options;
    struct channels *channels;
    pthread_mutex_t lock; /* over the rest */
    bool is_on, is_punctual;
    struct rings rings;
    struct traced_spaces spaces;
    struct pairing pairing;
    struct bursts bursts;
    struct hit nested; /* as in struct hit_counts, since the last pause */
    ARRAY(struct trace_record) records;
    ARRAY(struct changed_process) changed;
    struct pool paths;
    struct pid_list waiting;     /* for their breakpoints, in the agent */
    struct event_buffer pending; /* made on the worker's thread */
    uint64_t next_sweep, lost_hits, study_time;
    bool has_lost, misses_ends;
    struct tracing_quality_event quality; /* as it was last sent */
};

static atomic_bool are_paused;
static atomic_int enabled_count;

static void enable(struct tracer *tracer, bool is_on)
{
    const int change = is_on - tracer->spaces.is_on;
    spaces_enable(&tracer->spaces, is_on);
    enabled_count += change;
}

void tracers_pause(bool is_paused)
{
    enum { LONGEST_WAIT_MS = 200 };
    are_paused = is_paused;
    for (int waited = 0; is_paused && enabled_count && waited < LONGEST_WAIT_MS; waited++)
        poll(NULL, 0, 1);
}

/* ---- Records ---- */

static void keep_record(void *state, const struct perf_record *record)
{
    struct tracer *tracer = state;
    struct trace_record kept = {.hit.time = record_time(record)};
    struct cursor c = record->body;
    struct mapped mapped;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        kept.kind = record->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        kept.hit.pid = (int32_t)cursor_u32(&c);
        kept.parent = (int32_t)cursor_u32(&c);
        kept.hit.tid = (int32_t)cursor_u32(&c);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        kept.kind = RECORD_EXEC;
        kept.hit.tid = kept.hit.pid = (int32_t)cursor_u32(&c);
    } else if (record->type == PERF_RECORD_MMAP2 && perf_mapping_parse(record, &mapped) &&
               *mapped.path == '/' && mapped.path[1] != '/') {
        kept.kind = RECORD_CODE;
        kept.hit.pid = mapped.pid;
        kept.start = mapped.start;
        kept.end = mapped.end;
        kept.path = pool_string(&tracer->paths, mapped.path);
    } else if (!hit_parse(record, &kept.hit)) {
        cursor_u64(&c); /* the event's id */
        tracer->lost_hits += record->type == PERF_RECORD_LOST ? cursor_u64(&c) : 0;
        return;
    }
    ARRAY_PUSH(tracer->records, kept);
}

static struct changed_process *note_change(struct tracer *tracer, pid_t pid)
{
    ARRAY_EACH (known, tracer->changed)
        if (known->pid == pid)
            return known;
    ARRAY_PUSH(tracer->changed, (struct changed_process){.pid = pid});
    return &ARRAY_LAST(tracer->changed);
}

/* A site that must wait for a later round leaves its calls untimed until then. */
static void study_guards(struct tracer *tracer, struct probe_points *points, const struct hit *hit)
{
    struct lookup *lookup = &tracer->spaces.lookup;
    const bool is_entry = is_entry_point(points, hit->address);
    if (tracer->study_time > LONGEST_STUDY ||
        !(needs_unwinding(points) || (is_entry && needs_site_guards(points, hit->top_of_stack))))
        return;
    const uint64_t start = own_thread_time();
    if (needs_unwinding(points)) {
        points->unwinding = find_unwinding(lookup, hit->pid);
        points->is_outdated = true;
    }
    if (is_entry && needs_site_guards(points, hit->top_of_stack))
        add_site_guards(points, hit->top_of_stack,
                        find_site_guards(lookup, hit->pid, points->located, hit->top_of_stack));
    tracer->study_time += own_thread_time() - start;
}

static void take_record(struct tracer *tracer, const struct trace_record *record,
                        struct event_buffer *events)
{
    const struct hit *hit = &record->hit;
    struct traced_space *space = space_of(&tracer->spaces, hit->pid);
    switch (record->kind) {
    case RECORD_HIT:
        tracer->lost_hits += !space;
        tracer->has_lost |= !space;
        if (!space)
            break;
        spaces_announce(&tracer->spaces, hit->pid, hit->time, events);
        study_guards(tracer, &space->points, hit);
        pairing_take(&tracer->pairing, &space->points, hit, events);
        tracer->misses_ends |= misses_some_ends(&space->points);
        break;
    case RECORD_FORK:
        if (hit->pid != record->parent)
            spaces_fork(&tracer->spaces, record->parent, hit->pid);
        /* The function may have come before its parent had breakpoints to pass on. */
        for (size_t i = 0; hit->pid != record->parent && i < tracer->changed.count; i++)
            if (tracer->changed.items[i].pid == record->parent)
                note_change(tracer, hit->pid);
        break;
    case RECORD_EXEC:
        spaces_exec(&tracer->spaces, hit->pid);
        pairing_forget_thread(&tracer->pairing, hit->tid);
        break;
    case RECORD_EXIT:
        pairing_forget_thread(&tracer->pairing, hit->tid);
        break;
    case RECORD_CODE:
        if (space)
            review_unwinding(&space->points);
        if (!space ||
            space->breakpoints.addresses[0] - record->start < record->end - record->start) {
            struct changed_process *process = note_change(tracer, hit->pid);
            ARRAY_PUSH(process->new_files, record->path);
        }
        break;
    }
}

static int earliest_record_first(const void *left, const void *right)
{
    return COMPARE(((const struct trace_record *)left)->hit.time,
                   ((const struct trace_record *)right)->hit.time);
}

/* Later ones wait, since another CPU's ring may not yet have what comes before them. */
static void take_records(struct tracer *tracer, uint64_t until, struct event_buffer *events)
{
    const bool was_full = rings_drain(&tracer->rings, keep_record, tracer);
    ARRAY_SORT(tracer->records, earliest_record_first);
    tracer->study_time = 0;
    size_t kept = 0;
    ARRAY_EACH (record, tracer->records) {
        if (record->hit.time < until)
            take_record(tracer, record, events);
        else
            tracer->records.items[kept++] = *record;
    }
    tracer->records.count = kept;
    tracer->has_lost |= was_full;
    if (was_full)
        pairing_forget_all(&tracer->pairing);
}

/* ---- Processes ---- */

static bool is_waiting(const struct tracer *tracer, pid_t pid)
{
    ARRAY_EACH (waiting, tracer->waiting.pids)
        if (*waiting == pid)
            return true;
    return false;
}

/* For one that has ended, or has unloaded the code, before we could look. */
static bool had_function(struct tracer *tracer, const struct changed_process *process)
{
    ARRAY_EACH (path, process->new_files)
        if (lookup_finds_in_file(&tracer->spaces.lookup, *path))
            return true;
    return process->was_found;
}

/* Returns whether it is to be looked at again. */
static bool look_at_process(struct tracer *tracer, struct changed_process *process, uint64_t now,
                            struct event_buffer *events)
{
    struct traced_spaces *spaces = &tracer->spaces;
    const bool is_held = is_waiting(tracer, process->pid);
    if (!is_held && now < process->due)
        return true;
    const struct located_code located = lookup_in_process(&spaces->lookup, process->pid);
    const bool lacks = spaces_lack(spaces, process->pid, located);
    if (lacks && !is_held && tracer->channels && located.is_dynamic && !process->was_found) {
        process->due = now + LONGEST_WAIT_FOR_AGENT;
        process->was_found = true;
        return true;
    }
    /* Nothing held it back, so it may have made calls already. */
    spaces->has_gap |= !is_held && (lacks || (!located.code && had_function(tracer, process)));
    if (located.is_read)
        spaces_set(spaces, process->pid, located, false, events);
    return false;
}

static void look_at_changes(struct tracer *tracer, uint64_t now, struct event_buffer *events)
{
    size_t kept = 0;
    ARRAY_EACH (pid, tracer->waiting.pids)
        note_change(tracer, *pid);
    ARRAY_EACH (process, tracer->changed) {
        if (look_at_process(tracer, process, now, events))
            tracer->changed.items[kept++] = *process;
        else
            ARRAY_FREE(process->new_files);
    }
    tracer->changed.count = kept;
    if (!kept && !tracer->records.count)
        pool_free(&tracer->paths);
}

static void release_waiting(struct tracer *tracer)
{
    ARRAY_EACH (pid, tracer->waiting.pids)
        if (!channels_release(tracer->channels, *pid) && space_of(&tracer->spaces, *pid))
            tracer->spaces.has_gap = true;
}

/* ---- The recorder ---- */

static void send_quality(struct tracer *tracer, struct event_buffer *events)
{
    /* Until then it would be taken for that of an earlier function, or of none. */
    if (!tracer->spaces.has_announced)
        return;
    const bool has_missed =
        tracer->has_lost || tracer->spaces.has_gap || tracer->pairing.may_have_merged_calls;
    const struct tracing_quality_event quality = {
        MAXIMUM(tracer->bursts.certainty, has_missed ? COUNT_ESTIMATED : COUNT_EXACT),
        .has_bursts = tracer->bursts.has_run_out, .was_paused = tracer->bursts.was_paused,
        .has_missed_calls = has_missed, .has_missed_ends = tracer->misses_ends};
    const struct tracing_quality_event *sent = &tracer->quality;
    if (quality.certainty != sent->certainty || quality.has_bursts != sent->has_bursts ||
        quality.was_paused != sent->was_paused ||
        quality.has_missed_calls != sent->has_missed_calls ||
        quality.has_missed_ends != sent->has_missed_ends)
        event_add(events, (struct live_event){EVENT_TRACING_QUALITY, .time = monotonic_now()},
                  &quality, sizeof quality);
    tracer->quality = quality;
}

static void pay_for_hits(struct tracer *tracer, struct hit_counts counts, uint64_t now,
                         struct event_buffer *events)
{
    counts.all += tracer->lost_hits;
    counts.most_in_one_thread += tracer->lost_hits;
    tracer->lost_hits = 0;
    bursts_update(&tracer->bursts, counts, are_paused, now, events);
    if (tracer->bursts.is_on && !tracer->spaces.is_on)
        pairing_forget_all(&tracer->pairing);
    /* A thread that starts just as they are turned off can keep them on. */
    if (tracer->bursts.is_on != tracer->spaces.is_on || (!tracer->bursts.is_on && counts.all))
        enable(tracer, tracer->bursts.is_on);
}

static void collect(void *state, struct event_buffer *events)
{
    struct tracer *tracer = state;
    pthread_mutex_lock(&tracer->lock);
    event_buffer_move(events, &tracer->pending);
    if (tracer->channels)
        channels_list_waiting(tracer->channels, &tracer->waiting);
    const uint64_t now = monotonic_now();
    if (tracer->is_on) {
        take_records(tracer, now, events);
        const struct hit_counts counts = pairing_end_round(&tracer->pairing);
        if (counts.all)
            recorders_avoid_cpu(counts.only_cpu);
        tracer->nested = counts.nested.tid ? counts.nested : tracer->nested;
        pay_for_hits(tracer, counts, now, events);
        spaces_follow_calls(&tracer->spaces, bursts_are_near(&tracer->bursts));
        look_at_changes(tracer, now, events);
        send_quality(tracer, events);
    }
    release_waiting(tracer);
    if (now >= tracer->next_sweep) {
        tracer->next_sweep = now + SWEEP_INTERVAL;
        spaces_sweep(&tracer->spaces);
        /* The sampler tells of the processes, so what their agents say of them is not passed on. */
        struct event_buffer unwanted = {0};
        if (tracer->channels)
            channels_collect(tracer->channels, &unwanted);
        ARRAY_FREE(unwanted.words);
    }
    pthread_mutex_unlock(&tracer->lock);
}

static uint64_t pause_between_rounds(void *state)
{
    struct tracer *tracer = state;
    pthread_mutex_lock(&tracer->lock);
    if (!tracer->is_punctual)
        thread_ask_for_punctual_waking();
    tracer->is_punctual = true;
    /* Here, since the thread is about to sleep, and is not the worker's. */
    if (tracer->is_on && tracer->nested.tid)
        hit_costs_update(&tracer->pairing.costs, &tracer->nested);
    tracer->nested.tid = 0;
    const uint64_t pause = tracer->is_on || tracer->channels ? ROUND_TIME : IDLE_ROUND_TIME;
    pthread_mutex_unlock(&tracer->lock);
    return pause;
}

static void stop_at(struct tracer *tracer, uint64_t end, struct event_buffer *events)
{
    if (!tracer->is_on)
        return;
    enable(tracer, false);
    take_records(tracer, NO_TIME, events);
    bursts_finish(&tracer->bursts, pairing_end_round(&tracer->pairing), end, events);
    ARRAY_EACH (process, tracer->changed) {
        tracer->spaces.has_gap |= had_function(tracer, process);
        ARRAY_FREE(process->new_files);
    }
    pool_free(&tracer->paths);
    send_quality(tracer, events);
    tracer->changed.count = 0;
    pairing_forget_all(&tracer->pairing);
    spaces_close(&tracer->spaces);
    rings_close(&tracer->rings);
    recorders_avoid_cpu(NO_ID);
    tracer->is_on = false;
}

static void finish(void *state, uint64_t end, struct event_buffer *events)
{
    struct tracer *tracer = state;
    event_buffer_move(events, &tracer->pending);
    stop_at(tracer, end, events);
}

/* Nothing reads the hits while events pile up, so nothing would limit them. */
static void hold(void *state)
{
    struct tracer *tracer = state;
    pthread_mutex_lock(&tracer->lock);
    tracer->has_lost |= tracer->spaces.is_on;
    enable(tracer, false);
    if (tracer->channels)
        channels_list_waiting(tracer->channels, &tracer->waiting);
    tracer->has_lost |= tracer->is_on && tracer->waiting.pids.count;
    release_waiting(tracer);
    pthread_mutex_unlock(&tracer->lock);
}

struct recorder_job tracer_job(struct tracer *tracer)
{
    return (struct recorder_job){tracer, collect, pause_between_rounds, .hold = hold,
                                 .finish = finish};
}

/* ---- Starting and stopping ---- */

struct tracer *tracer_new(const struct target_options *options, struct channels *channels)
{
    struct tracer *tracer = allocate_zeroed(1, sizeof *tracer);
    tracer->options = options;
    tracer->channels = channels;
    pthread_mutex_init(&tracer->lock, NULL);
    return tracer;
}

static bool follow_threads(struct tracer *tracer, pid_t pid, struct error *error)
{
    struct rings *rings = &tracer->rings;
    struct pid_list threads = procfs_threads(pid);
    int failure = 0;
    for (size_t i = 0; i < threads.pids.count && !failure; i++) {
        const pid_t tid = threads.pids.items[i];
        if (rings->list.count) {
            failure = rings_add_thread(rings, tid);
        } else if (!rings_open(rings, tracer->options, tid, error)) {
            failure = rings->list.count && errno != EMFILE ? ENOMEM : errno;
            rings_close(rings);
        }
        failure = failure == ESRCH ? 0 : failure;
    }
    ARRAY_FREE(threads.pids);
    return !failure || breakpoints_explain(failure, error);
}

/* Only one that is not position-independent has known addresses before it runs. A dynamic one is
 * left to its agent. */
static void prepare_for_program(struct tracer *tracer, pid_t pid, const char *program)
{
    struct traced_spaces *spaces = &tracer->spaces;
    const struct traced_code *code = lookup_in_file(&spaces->lookup, program);
    if (code && (*code->obstacle.text || (code->entries.count && code->is_fixed)))
        spaces_set(spaces, pid, (struct located_code){.code = code}, true, &tracer->pending);
}

static bool start(struct tracer *tracer, const char *name, const struct pid_list *processes,
                  const char *program, struct error *error)
{
    struct traced_spaces *spaces = &tracer->spaces;
    if (!hit_costs_start(&tracer->pairing.costs, error))
        return false;
    *spaces = (struct traced_spaces){&tracer->rings, .lookup.name = name};
    tracer->rings.attr = breakpoint_rings_attr();
    raise_file_limit();
    struct error first_failure = {0};
    ARRAY_EACH (pid, processes->pids) {
        if (!follow_threads(tracer, *pid, error))
            first_failure = *first_failure.text ? first_failure : *error;
        else if (program)
            prepare_for_program(tracer, *pid, program);
        else
            spaces_set(spaces, *pid, lookup_in_process(&spaces->lookup, *pid), false,
                       &tracer->pending);
    }
    spaces->has_gap |= *first_failure.text != '\0';
    spaces->obstacle = *spaces->obstacle.text ? spaces->obstacle : first_failure;
    if (!tracer->rings.list.count || (*spaces->obstacle.text && !spaces->has_found)) {
        fail(error, "%s",
             *spaces->obstacle.text ? spaces->obstacle.text : "The program has ended.");
        spaces_close(spaces);
        rings_close(&tracer->rings);
        return false;
    }
    tracer->bursts = bursts_new(tracer->pairing.costs.at_start, monotonic_now());
    tracer->quality = (struct tracing_quality_event){0};
    tracer->has_lost = tracer->misses_ends = tracer->pairing.may_have_merged_calls = false;
    tracer->lost_hits = 0;
    enable(tracer, true);
    return tracer->is_on = true;
}

bool tracer_start(struct tracer *tracer, const char *name, const struct pid_list *processes,
                  const char *program, struct error *error)
{
    pthread_mutex_lock(&tracer->lock);
    const bool has_started = start(tracer, name, processes, program, error);
    pthread_mutex_unlock(&tracer->lock);
    return has_started;
}

void tracer_stop(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    stop_at(tracer, monotonic_now(), &tracer->pending);
    pthread_mutex_unlock(&tracer->lock);
}

struct tracer_status tracer_status(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    const struct tracer_status status = {tracer->spaces.has_found, tracer->spaces.has_gap,
                                         tracer->pairing.costs.at_start, tracer->spaces.obstacle};
    pthread_mutex_unlock(&tracer->lock);
    return status;
}

void tracer_free(struct tracer *tracer)
{
    tracer_stop(tracer);
    hit_costs_free(&tracer->pairing.costs);
    ARRAY_FREE(tracer->records);
    ARRAY_FREE(tracer->changed);
    ARRAY_FREE(tracer->waiting.pids);
    ARRAY_FREE(tracer->pending.words);
    pthread_mutex_destroy(&tracer->lock);
    free(tracer);
}
