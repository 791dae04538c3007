/* The built-in sampler: perf_event_open on a process, its threads and its children, read by the
 * decoder of perf.data. It never signals or stops the process. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live/recorder.h"
#include "live/sampler/file.h"
#include "live/sampler/records.h"
#include "live/sampler/rings.h"
#include "live/source.h"
#include "load/perf/decoder.h"
#include "load/perf/features.h"

#define EVENT_NAME "cpu-clock"
#define SUBJECT "sampler"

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
    struct rings rings;
    struct recorder *recorder; /* NULL if sampling could not start */
    struct perf_decoder *decoder;
    FILE *file;          /* may be NULL */
    struct text backlog; /* the records up to `backlog_time` */
    uint64_t backlog_time;
    size_t decoded;
    enum settle progress;
};

static int step(void *state)
{
    struct sampler *sampler = state;
    struct perf_decoder *decoder = sampler->decoder;
    struct text *backlog = &sampler->backlog;
    const uint64_t end = sampler->watched->end;
    if (!sampler->recorder)
        return LONGEST_PATIENCE;
    if (perf_decoder_apply(decoder, STEP_BYTES) >= STEP_BYTES)
        return 0;
    if (sampler->decoded == backlog->length && (!end || sampler->backlog_time < end)) {
        sampler->backlog_time = monotonic_now();
        sampler->decoded = 0;
        recorder_take(sampler->recorder, backlog);
        samples_mark_time(&sampler->watched->profile->samples, end ? end : sampler->backlog_time);
    }
    for (const size_t last = MINIMUM(sampler->decoded + STEP_BYTES, backlog->length);
         sampler->decoded < last;) {
        const struct perf_record record =
            perf_record_at((uint8_t *)backlog->data + sampler->decoded, NATIVE_ORDER);
        if (sampler->file)
            fwrite(record.body.data, record.body.size, 1, sampler->file);
        perf_decoder_feed(decoder, &record);
        sampler->decoded += record.body.size;
    }
    if (sampler->decoded < backlog->length)
        return 0;
    if (sampler->file)
        fflush(sampler->file);
    /* Whatever a record from before that time depends on was in some ring by then. */
    perf_queue_release(&decoder->queue, sampler->backlog_time);
    const bool has_more = perf_decoder_apply(decoder, STEP_BYTES) >= STEP_BYTES;
    return has_more || sampler->backlog_time < end ? 0 : LONGEST_PATIENCE;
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
        if (idmap_get(&sampler->decoder->native->tasks.by_tid, (uint32_t)*tid) != NO_ID)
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
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, SUBJECT,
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

static bool open_sampler(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    if (watched->sampler)
        return true;
    offer_metric(watched, EVENT_NAME);
    if (watched->program && !rings_are_allowed(watched->options, &watched->why_unsampled))
        return true;
    watched->sampler = "perf";
    *state = copy_bytes(&(struct sampler){.watched = watched}, sizeof(struct sampler));
    return true;
}

static bool start_decoder(struct sampler *sampler, struct error *error)
{
    struct watched *watched = sampler->watched;
    struct stat status;
    char *path = format_string("/proc/%d", watched->pid);
    const struct native_source source = {
        .name = SUBJECT, .live = true, .owner = stat(path, &status) ? geteuid() : status.st_uid};
    free(path);
    struct perf_decoder *decoder = perf_decoder_new(watched->context, source, NATIVE_ORDER, error);
    if (!decoder)
        return false;
    const struct perf_event_attr *attr = &sampler->rings.attr;
    perf_events_add(&decoder->events, cursor_over(attr, sizeof *attr, NATIVE_ORDER),
                    (struct cursor){0});
    perf_event_rename(&decoder->events.list.items[0], EVENT_NAME);
    decoder->metric_order = 1;
    decoder->metric_scope = attr->exclude_kernel ? "in user code" : NULL;
    profile_origin(watched->profile)->format = "perf";
    fact_text(&watched->profile->facts, PERF_FACTS, "sampled", "%s",
              attr->exclude_kernel ? "user code only; the kernel takes root, or the sysctl "
                                     "kernel.perf_event_paranoid=1"
                                   : "user code and the kernel");
    sampler->decoder = decoder;
    return true;
}

static bool start(void *state, struct error *error)
{
    struct sampler *sampler = state;
    struct watched *watched = sampler->watched;
    struct rings *rings = &sampler->rings;
    const pid_t tid = running_thread(watched->pid);
    if (!rings_open(rings, watched->options, tid, &watched->why_unsampled)) {
        watched->sampler = NULL;
        return true;
    }
    const uint64_t period =
        MINIMUM(rings_time_to_fill(rings) / DRAINS_TO_FILL, LONGEST_PATIENCE * MILLISECOND);
    if (!start_decoder(sampler, error))
        return false;
    /* Like perf's own it is private, since copies of the stack can hold secrets. */
    if (watched->options->save_folder) {
        if (!(sampler->file = save_open(watched, "perf.data", 0600, error)))
            return false;
        perf_file_begin(sampler->file, &rings->attr);
    }
    samples_mark_time(&watched->profile->samples, monotonic_now());
    if (!(sampler->recorder = recorder_start(rings_drain, rings, period, error)))
        return false;
    if (!rings->attr.exclude_kernel)
        describe_kernel(&sampler->backlog);
    if (!watched->program)
        attach(sampler, tid);
    return true;
}

static bool finish(void *state, struct error *error)
{
    struct sampler *sampler = state;
    FILE *file = sampler->file;
    recorder_free(sampler->recorder);
    rings_close(&sampler->rings);
    sampler->recorder = NULL;
    sampler->file = NULL;
    sampler->progress = SETTLE_ENDED;
    if (file)
        perf_file_complete(file, &sampler->rings.attr, EVENT_NAME);
    return !file || save_close(sampler->watched, file, error);
}

static void settle(void *state)
{
    struct sampler *sampler = state;
    if (sampler->decoder)
        perf_decoder_settle(sampler->decoder, sampler->progress);
}

static void close_sampler(void *state)
{
    struct sampler *sampler = state;
    struct error ignored;
    finish(sampler, &ignored);
    text_free(&sampler->backlog);
    perf_decoder_free(sampler->decoder);
    free(sampler);
}

const struct live_source sampler_source = {
    .open = open_sampler,
    .start = start,
    .step = step,
    .finish = finish,
    .settle = settle,
    .close = close_sampler,
};
