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
    struct sampler_file *file; /* may be NULL */
    struct text backlog;       /* the records up to `backlog_time` */
    uint64_t backlog_time;
    size_t decoded;
    bool is_behind;
    enum settle progress;
};

static void take_record(void *state, const struct perf_record *record)
{
    struct sampler *sampler = state;
    if (sampler->file)
        sampler_file_add(sampler->file, record);
    perf_decoder_feed(sampler->decoder, record);
}

/* Decodes some of the backlog. False once there is none left. */
static bool decode(struct sampler *sampler)
{
    struct perf_decoder *decoder = sampler->decoder;
    const size_t end = MINIMUM(sampler->decoded + STEP_BYTES, sampler->backlog.length);
    while (sampler->decoded < end) {
        const struct perf_record record =
            perf_record_at((uint8_t *)sampler->backlog.data + sampler->decoded, NATIVE_ORDER);
        take_record(sampler, &record);
        sampler->decoded += record.body.size;
    }
    /* Whatever a record from before that time depends on was in some ring by then. */
    if (end == sampler->backlog.length)
        perf_queue_release(&decoder->queue, sampler->backlog_time);
    return perf_decoder_apply(decoder, 2 * STEP_BYTES) >= 2 * STEP_BYTES ||
           end < sampler->backlog.length;
}

static int step(void *state)
{
    struct sampler *sampler = state;
    if (!sampler->recorder)
        return LONGEST_PATIENCE;
    const uint64_t end = sampler->watched->end;
    if (!sampler->is_behind && !(end && sampler->backlog_time >= end)) {
        sampler->backlog_time = monotonic_now();
        sampler->decoded = 0;
        recorder_take(sampler->recorder, &sampler->backlog);
        samples_mark_time(&sampler->watched->profile->samples, end ? end : sampler->backlog_time);
    }
    sampler->is_behind = decode(sampler);
    if (sampler->file)
        sampler_file_flush(sampler->file);
    return sampler->is_behind || sampler->backlog_time < end ? 0 : LONGEST_PATIENCE;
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
    const struct record_sink sink = {take_record, sampler};
    struct rings *rings = &sampler->rings;
    struct pid_list threads = procfs_threads(pid);
    while (!step(sampler))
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
        describe_thread(sink, pid, *tid);
        if (!code && !is_described)
            describe_mappings(sink, pid, *tid);
        is_described |= !code;
    }
    ARRAY_FREE(threads.pids);
}

static void attach(struct sampler *sampler, pid_t first_tid)
{
    struct watched *watched = sampler->watched;
    const struct record_sink sink = {take_record, sampler};
    describe_thread(sink, watched->pid, first_tid);
    describe_mappings(sink, watched->pid, first_tid);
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
    const char *folder = watched->options->save_folder;
    const pid_t tid = running_thread(watched->pid);
    if (!rings_open(rings, watched->options, tid, &watched->why_unsampled)) {
        watched->sampler = NULL;
        return true;
    }
    const uint64_t period =
        MINIMUM(rings_time_to_fill(rings) / DRAINS_TO_FILL, LONGEST_PATIENCE * MILLISECOND);
    if (!start_decoder(sampler, error) ||
        (folder && !(sampler->file = sampler_file_create(folder, &rings->attr, EVENT_NAME, error))))
        return false;
    samples_mark_time(&watched->profile->samples, monotonic_now());
    if (!(sampler->recorder = recorder_start(rings_drain, rings, period, error)))
        return false;
    if (!rings->attr.exclude_kernel)
        describe_kernel((struct record_sink){take_record, sampler});
    if (!watched->program)
        attach(sampler, tid);
    return true;
}

static bool finish(void *state, struct error *error)
{
    struct sampler *sampler = state;
    struct sampler_file *file = sampler->file;
    recorder_free(sampler->recorder);
    rings_close(&sampler->rings);
    sampler->recorder = NULL;
    sampler->file = NULL;
    sampler->progress = SETTLE_ENDED;
    return !file || sampler_file_close(file, error);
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
