/* The perf sampler: perf_event_open on some processes, their threads and their children. It never
 * signals or stops them. */
#include <errno.h>
#include <string.h>

#include "live/perf/rings.h"
#include "live/source.h"
#include "load/perf/features.h"

/* Drains are this frequent when stacks are copied, since a new thread's copies can be cut short
 * until the stack reader has touched its pages. Early on they are more frequent still, because
 * those copies would be a large part of a short run. */
#define COPIES_PERIOD (5 * MILLISECOND)
#define EARLY_COPIES_PERIOD MILLISECOND
#define EARLY_TIME (500 * MILLISECOND)
/* While stacks are deeper than their copies, the rest is read this soon after each sample. */
#define DEEP_STACKS_PERIOD (MILLISECOND / 3)
#define DEEP_STACKS_TIME (50 * MILLISECOND)

enum {
    DRAINS_TO_FILL = 4,
    /* Threads that start while we attach are caught by looking again. */
    MOST_SEARCHES = 4,
};

struct perf_sampler {
    struct watched *watched;
    struct rings rings;
    struct stack_reader reader;
    struct event_buffer *events; /* of the collection in hand */
    uint64_t start_time;
};

/* ---- On the recorder's thread ---- */

static void take_record(void *state, const struct perf_record *record)
{
    struct perf_sampler *sampler = state;
    const struct perf_event layout = {.sample_type = sampler->rings.attr.sample_type,
                                      .flags = UINT64_C(1) << EVENT_SAMPLE_ID_ALL,
                                      .user_registers = sampler->rings.attr.sample_regs_user};
    add_perf_record(&layout, record, &sampler->reader, sampler->events);
}

static void collect(void *state, struct event_buffer *events)
{
    struct perf_sampler *sampler = state;
    stack_reader_begin_round(&sampler->reader);
    sampler->events = events;
    if (rings_drain(&sampler->rings, take_record, sampler))
        event_add(events, (struct live_event){EVENT_LOSS, .time = sampler->reader.round_time},
                  &(struct loss_event){0}, sizeof(struct loss_event));
    stack_reader_end_round(&sampler->reader);
}

static uint64_t pause_between_drains(void *state)
{
    const struct perf_sampler *sampler = state;
    const struct stack_reader *reader = &sampler->reader;
    const uint64_t for_copies =
        reader->round_time < sampler->start_time + EARLY_TIME ? EARLY_COPIES_PERIOD : COPIES_PERIOD;
    const uint64_t usual = MINIMUM(
        rings_time_to_fill(&sampler->rings) / DRAINS_TO_FILL,
        sampler->rings.attr.sample_stack_user ? for_copies : LONGEST_STEP_WAIT_MS * MILLISECOND);
    return reader->round_time < reader->last_need + DEEP_STACKS_TIME
               ? MINIMUM(usual, DEEP_STACKS_PERIOD)
               : usual;
}

/* The rings are locked memory, which the user's other profilers may need. */
static void close_rings(void *state, uint64_t end, struct event_buffer *events)
{
    (void)end;
    collect(state, events);
    rings_close(&((struct perf_sampler *)state)->rings);
}

/* ---- Attaching ---- */

struct attachment {
    struct perf_sampler *sampler;
    struct event_buffer *events;
    struct idmap sampled_tids, described_pids;
    size_t most_files, threads, missed;
    int failure;
};

/* A thread that a sampled one has started is sampled already. */
static void notice_inheritance(struct attachment *done)
{
    const size_t known = done->events->words.count;
    collect(done->sampler, done->events);
    const uint64_t *words = done->events->words.items;
    for (size_t at = known; at < done->events->words.count;) {
        const struct live_event *event = (const void *)(words + at);
        if (event->kind == EVENT_FORK)
            idmap_put(&done->sampled_tids, (uint32_t)event->tid, 0);
        at = (size_t)((const uint64_t *)event_after(event) - words);
    }
}

/* What the kernel would have sent, had we been sampling when the thread started. */
static void describe_thread(struct attachment *done, pid_t pid, pid_t tid)
{
    struct live_event event = {EVENT_NAME, .pid = pid, .tid = tid};
    struct process_state state;
    struct text maps = {0};
    if (procfs_thread_state(pid, tid, &state))
        event_add_with_string(done->events, event, NULL, 0, state.name);
    event.kind = EVENT_MAPS;
    if (idmap_get(&done->described_pids, (uint32_t)pid) == NO_ID &&
        procfs_read(tid, "maps", &maps) && maps.length) {
        event_add_with_string(done->events, event, NULL, 0, maps.data);
        idmap_put(&done->described_pids, (uint32_t)pid, 0);
    }
    text_free(&maps);
    idmap_put(&done->sampled_tids, (uint32_t)tid, 0);
    done->threads++;
}

static void attach_to_new_threads(struct attachment *done, pid_t pid)
{
    struct rings *rings = &done->sampler->rings;
    struct pid_list threads = procfs_threads(pid);
    notice_inheritance(done);
    ARRAY_EACH (tid, threads.pids) {
        if (idmap_get(&done->sampled_tids, (uint32_t)*tid) != NO_ID)
            continue;
        const int code = rings->other_fds.count + 2 * rings->list.count > done->most_files
                             ? EMFILE
                             : rings_add_thread(rings, *tid);
        if (code && code != ESRCH) {
            done->missed++;
            done->failure = code;
        }
        describe_thread(done, pid, *tid);
    }
    ARRAY_FREE(threads.pids);
}

/* The rings are open on `first_tid`, a thread of `first_pid`. */
static void attach(struct perf_sampler *sampler, pid_t first_pid, pid_t first_tid,
                   struct event_buffer *events)
{
    struct watched *watched = sampler->watched;
    struct attachment done = {sampler, events, .most_files = raise_file_limit()};
    describe_thread(&done, first_pid, first_tid);
    for (size_t i = 0, known = SIZE_MAX; i < MOST_SEARCHES && done.threads != known; i++) {
        known = done.threads;
        process_tracker_update(watched->tracker);
        process_tracker_list(watched->tracker, &watched->processes);
        ARRAY_EACH (process, watched->processes.list)
            attach_to_new_threads(&done, process->pid);
    }
    if (done.missed)
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, "sampler",
                 "%zu of %zu threads are not sampled: %s. %s", done.missed, done.threads,
                 strerror(done.failure),
                 done.failure == EMFILE ? "Raise the limit with `ulimit -n`."
                                        : "Run as their owner, or as root.");
    idmap_free(&done.sampled_tids);
    idmap_free(&done.described_pids);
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

/* On the first of the given processes that may be sampled. Returns its pid, or 0 if there is none,
 * and sets `tid` to the thread. */
static pid_t open_rings(struct perf_sampler *sampler, pid_t *tid)
{
    struct watched *watched = sampler->watched;
    const pid_t command[] = {watched->pid, 0};
    const pid_t *const pids = watched->program ? command : watched->options->pids;
    for (const pid_t *pid = pids; *pid; pid++) {
        struct error later;
        sampler->rings.attr = watched->plan.attr;
        *tid = running_thread(*pid);
        if (rings_open(&sampler->rings, watched->options, *tid,
                       pid == pids ? &watched->plan.why_unsampled : &later))
            return *pid;
        rings_close(&sampler->rings);
    }
    return 0;
}

/* ---- The source ---- */

static bool open_sampler(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct perf_sampler *sampler = *state = allocate_zeroed(1, sizeof *sampler);
    sampler->watched = watched;
    return true;
}

static bool start(void *state, struct error *error)
{
    struct perf_sampler *sampler = state;
    struct watched *watched = sampler->watched;
    struct rings *rings = &sampler->rings;
    struct facts *facts = &watched->profile->facts;
    pid_t tid = 0;
    const pid_t pid = open_rings(sampler, &tid);
    if (!pid) {
        /* A run with no samples would lower the mean of those that have some. */
        if (watched->options->runs > 1)
            return fail(error, "Run %u cannot be sampled. %s", watched->earlier.count + 1,
                        watched->plan.why_unsampled.text);
        return plan_drop_sampler(&watched->plan, watched->options, error);
    }
    if ((watched->plan.sampling.stack_copy = rings->attr.sample_stack_user))
        fact_amount(facts, PERF_FACTS, "stack_copy", rings->attr.sample_stack_user, UNIT_BYTES);
    fact_text(facts, PERF_FACTS, "sampled", "%s",
              rings->attr.exclude_kernel ? "user code only; the kernel takes root, or the sysctl "
                                           "kernel.perf_event_paranoid=1"
                                         : "user code and the kernel");
    struct event_buffer first = {0};
    if (!rings->attr.exclude_kernel)
        add_kernel_mappings(&first);
    if (!watched->program)
        attach(sampler, pid, tid, &first);
    sampler->start_time = monotonic_now();
    const struct recorder_job job = {sampler, collect, pause_between_drains, .finish = close_rings};
    return stream_add_recorder(&watched->stream, job, first, error);
}

static void close_sampler(void *state)
{
    struct perf_sampler *sampler = state;
    rings_close(&sampler->rings);
    stack_reader_free(&sampler->reader);
    free(sampler);
}

const struct live_source perf_source = {
    .open = open_sampler, .start = start, .close = close_sampler};
