/* The built-in sampler: perf_event_open on a process, its threads and its children, read by the
 * decoder of perf.data. It never signals or stops the process. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live/recorder.h"
#include "live/sampler/event.h"
#include "live/sampler/recording.h"
#include "live/sampler/records.h"
#include "live/sampler/rings.h"
#include "load/perf/features.h"

/* A new thread's copies may be short until its stack has been touched. */
#define COPIES_PERIOD (5 * MILLISECOND)

enum {
    DRAINS_TO_FILL = 4,
    STEP_BYTES = 1 << 20,
    /* Threads that start while we attach are caught by looking again. */
    MOST_SEARCHES = 4,
    /* Of the open files that we may have, those kept for binaries and inputs. */
    SPARE_FILES = 256,
};

struct sampler {
    struct watched *watched;
    const struct event_kind *kind;
    struct rings rings;
    struct recorder *recorder; /* NULL if sampling could not start */

    struct text backlog; /* the records up to `backlog_time` */
    uint64_t backlog_time;
    size_t queued; /* of its bytes */
    struct perf_queue queue;
    struct recording recording;
};

/* False if it stopped for lack of time. */
static bool deliver_released(struct sampler *sampler)
{
    size_t done = 0;
    for (const uint8_t *data; done < STEP_BYTES && (data = perf_queue_take(&sampler->queue));) {
        const struct perf_record record = perf_record_at(data, NATIVE_ORDER);
        recording_add(&sampler->recording, record);
        done += record.body.size;
    }
    recording_end_round(&sampler->recording);
    if (!perf_queue_has_released(&sampler->queue) && sampler->queued == sampler->backlog.length)
        recording_reach(&sampler->recording, sampler->backlog_time);
    return !perf_queue_has_released(&sampler->queue);
}

/* Likewise. */
static bool queue_backlog(struct sampler *sampler)
{
    const struct text *backlog = &sampler->backlog;
    const size_t last = MINIMUM(sampler->queued + STEP_BYTES, backlog->length);
    while (sampler->queued < last) {
        const struct perf_record record =
            perf_record_at((const uint8_t *)backlog->data + sampler->queued, NATIVE_ORDER);
        sampler->queued += record.body.size;
        if (record.type == RECORD_FINISHED_ROUND) {
            perf_queue_end_round(&sampler->queue);
            continue;
        }
        const uint64_t time = perf_record_time(sampler->recording.chains.event, &record);
        if (time)
            perf_queue_add(&sampler->queue, time, record.body.data, record.body.size);
        else
            recording_add(&sampler->recording, record);
    }
    return sampler->queued == backlog->length;
}

static int step(void *state)
{
    struct sampler *sampler = state;
    const uint64_t end = sampler->watched->end;
    if (!sampler->recorder)
        return LONGEST_PATIENCE;
    if (!deliver_released(sampler))
        return 0;
    if (sampler->queued == sampler->backlog.length && (!end || sampler->backlog_time < end)) {
        sampler->backlog_time = monotonic_now();
        sampler->queued = 0;
        recorder_take(sampler->recorder, &sampler->backlog);
        samples_mark_time(&sampler->watched->profile->samples, end ? end : sampler->backlog_time);
    }
    if (!queue_backlog(sampler))
        return 0;
    /* Whatever a record from before that time depends on was in some ring by then. */
    perf_queue_release(&sampler->queue, sampler->backlog_time);
    return deliver_released(sampler) && sampler->backlog_time >= end ? LONGEST_PATIENCE : 0;
}

/* ---- Attaching ---- */

/* Each thread takes an open file for each CPU. Returns how many we may have. */
static size_t raise_file_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    getrlimit(RLIMIT_NOFILE, &limit);
    return (size_t)(limit.rlim_cur - MINIMUM(limit.rlim_cur / 2, SPARE_FILES));
}

struct attachment {
    size_t most_files;
    size_t threads, missed;
    int failure;
};

/* A thread that the decoder has heard of is being sampled: we named it, or it inherited events. */
static void attach_to_new_threads(struct sampler *sampler, pid_t pid, struct attachment *done)
{
    struct rings *rings = &sampler->rings;
    struct pid_list threads = procfs_threads(pid);
    for (const uint64_t now = monotonic_now(); !step(sampler) || sampler->backlog_time < now;)
        continue;
    bool is_described = pid == sampler->watched->pid;
    ARRAY_EACH (tid, threads.pids) {
        if (idmap_get(&sampler->recording.decoder->native->tasks.by_tid, (uint32_t)*tid) != NO_ID)
            continue;
        const int code = rings->other_fds.count + 2 * rings->list.count > done->most_files
                             ? EMFILE
                             : rings_add_thread(rings, *tid);
        if (code && code != ESRCH) {
            done->missed++;
            done->failure = code;
        }
        done->threads++;
        describe_thread(&sampler->backlog, pid, *tid);
        if (!code && !is_described)
            describe_mappings(&sampler->backlog, pid, *tid);
        is_described |= !code;
    }
    ARRAY_FREE(threads.pids);
}

static void attach(struct sampler *sampler, pid_t first_tid)
{
    struct watched *watched = sampler->watched;
    describe_thread(&sampler->backlog, watched->pid, first_tid);
    describe_mappings(&sampler->backlog, watched->pid, first_tid);
    struct attachment done = {.threads = 1, .most_files = raise_file_limit()};
    for (size_t i = 0, known = SIZE_MAX; i < MOST_SEARCHES && done.threads != known; i++) {
        known = done.threads;
        family_update(&watched->family);
        ARRAY_EACH (member, watched->family.members)
            attach_to_new_threads(sampler, member->pid, &done);
    }
    if (done.missed)
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, SAMPLER_SUBJECT,
                 "%zu of %zu threads are not sampled: %s. %s", done.missed, done.threads,
                 strerror(done.failure),
                 done.failure == EMFILE ? "Raise the limit with `ulimit -n`."
                                        : "Run as their owner, or as root.");
}

/* The first thread can end before the others do. */
static pid_t running_thread(pid_t pid)
{
    struct pid_list threads = procfs_threads(pid);
    struct process_state state;
    const bool has_others = procfs_state(pid, &state) && state.is_zombie && threads.pids.count;
    const pid_t tid = has_others ? ARRAY_LAST(threads.pids) : pid;
    ARRAY_FREE(threads.pids);
    return tid;
}

/* ---- Starting and stopping ---- */

/* Without the clock a run goes on, for what other sources give. An event that was asked for is the
 * whole point of it. */
static bool give_up(struct watched *watched, const struct event_kind *kind, struct error *error)
{
    watched->sampler = NULL;
    return (kind == event_kinds && watched->options->sampler == SAMPLER_AUTO) ||
           fail(error, "%s cannot be sampled. %s", kind->name, watched->why_unsampled.text);
}

static bool open_sampler(struct watched *watched, void **state, struct error *error)
{
    if (watched->sampler || watched->options->sampler == SAMPLER_TIMER)
        return true;
    const struct event_kind *kind = event_kinds;
    for (const struct event_kind *other = event_kinds; other->name; other++)
        kind = offer_metric(watched, other->name) ? other : kind;
    struct perf_event_attr attr;
    if (!event_choose(kind, watched->options, &attr, &watched->why_unsampled))
        return give_up(watched, kind, error);
    /* The timer can take a command over only before it is launched. It counts the kernel's time
     * too, so all the runs of a mean keep the first one's sampler. */
    if (watched->earlier.count)
        watched->lacks_locked_memory = watched->earlier.lacked_locked_memory;
    else
        watched->lacks_locked_memory =
            watched->program && rings_lack_memory(&attr, watched->options);
    if (watched->lacks_locked_memory) {
        fail(&watched->why_unsampled, NO_LOCKED_MEMORY);
        return give_up(watched, kind, error);
    }
    watched->sampler = "perf";
    watched->coverage.lacks_clock = kind != event_kinds;
    watched->coverage.lacks_kernel = attr.exclude_kernel;
    struct sampler *sampler = *state = allocate_zeroed(1, sizeof *sampler);
    sampler->watched = watched;
    sampler->kind = kind;
    sampler->rings.attr = attr;
    return recording_is_possible(watched, error);
}

static bool start(void *state, struct error *error)
{
    struct sampler *sampler = state;
    struct watched *watched = sampler->watched;
    struct rings *rings = &sampler->rings;
    const pid_t tid = running_thread(watched->pid);
    /* A run with no samples would lower the mean of those that have some. */
    if (!rings_open(rings, watched->options, tid, &watched->why_unsampled))
        return watched->options->runs > 1
                   ? fail(error, "Run %u cannot be sampled. %s", watched->earlier.count + 1,
                          watched->why_unsampled.text)
                   : give_up(watched, sampler->kind, error);
    const uint64_t period =
        MINIMUM(rings_time_to_fill(rings) / DRAINS_TO_FILL,
                rings->attr.sample_stack_user ? COPIES_PERIOD : LONGEST_PATIENCE * MILLISECOND);
    if (!recording_start(&sampler->recording, watched, &rings->attr, sampler->kind->name, error))
        return false;
    fact_text(&watched->profile->facts, PERF_FACTS, "sampled", "%s",
              rings->attr.exclude_kernel ? "user code only; the kernel takes root, or the sysctl "
                                           "kernel.perf_event_paranoid=1"
                                         : "user code and the kernel");
    if (!(sampler->recorder = recorder_start(rings_drain, rings, period, error)))
        return false;
    if (!rings->attr.exclude_kernel)
        describe_kernel(&sampler->backlog);
    if (!watched->program)
        attach(sampler, tid);
    return true;
}

static void forget(void *state, const struct departures *gone)
{
    struct sampler *sampler = state;
    recording_forget(&sampler->recording, gone);
}

static bool finish(void *state, struct error *error)
{
    struct sampler *sampler = state;
    recorder_free(sampler->recorder);
    rings_close(&sampler->rings);
    sampler->recorder = NULL;
    return recording_finish(&sampler->recording, error);
}

static void settle(void *state)
{
    struct sampler *sampler = state;
    sampler->watched->coverage.has_losses = sampler->rings.was_full;
    recording_settle(&sampler->recording);
}

static void close_sampler(void *state)
{
    struct sampler *sampler = state;
    struct error ignored;
    finish(sampler, &ignored);
    text_free(&sampler->backlog);
    perf_queue_free(&sampler->queue);
    recording_free(&sampler->recording);
    free(sampler);
}

const struct live_source sampler_source = {
    .open = open_sampler,
    .start = start,
    .step = step,
    .forget = forget,
    .finish = finish,
    .settle = settle,
    .close = close_sampler,
};
