/* The built-in sampler: perf_event_open on a process, its threads and its children, read by the
 * decoder of perf.data. It never signals or stops the process. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live/recorder.h"
#include "live/sampler/chains.h"
#include "live/sampler/event.h"
#include "live/sampler/file.h"
#include "live/sampler/records.h"
#include "live/sampler/rings.h"
#include "live/source.h"
#include "load/perf/decoder.h"
#include "load/perf/features.h"

#define FILE_NAME "perf.data"
#define SUBJECT "sampler"
/* A new thread's copies may be short until its stack has been touched. */
#define COPIES_PERIOD (5 * MILLISECOND)
#define LONGEST_HOLD (100 * MILLISECOND)

enum {
    DRAINS_TO_FILL = 4,
    MOST_HELD = 24,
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
    size_t queued;             /* of its bytes */
    struct perf_events events; /* one, as the kernel samples it */
    struct perf_queue queue;
    struct chains chains;
    struct text held; /* samples that are cut so far */
    size_t held_count;
    uint64_t held_since;

    struct perf_event_attr attr; /* as the decoder and the file get it */
    struct perf_decoder *decoder;
    FILE *file; /* may be NULL */
    bool has_tried_file;
    struct error file_error;
    enum settle progress;
};

/* Not before the command runs, so that one which cannot leaves an earlier recording as it is. */
static void open_file(struct sampler *sampler)
{
    if (sampler->has_tried_file || !sampler->watched->options->save_folder)
        return;
    sampler->has_tried_file = true;
    /* Like perf's own it is private, since it holds the kernel's addresses. */
    sampler->file = save_open(sampler->watched, FILE_NAME, 0600, &sampler->file_error);
    if (sampler->file)
        perf_file_begin(sampler->file, &sampler->attr);
}

static void pass_on(struct sampler *sampler, struct perf_record record)
{
    if (sampler->file)
        fwrite(record.body.data, record.body.size, 1, sampler->file);
    perf_decoder_feed(sampler->decoder, &record);
}

static void retry_held(struct sampler *sampler)
{
    for (size_t at = 0; at < sampler->held.length;) {
        const struct perf_record record =
            perf_record_at((const uint8_t *)sampler->held.data + at, NATIVE_ORDER);
        pass_on(sampler, chains_finish(&sampler->chains, &record));
        at += record.body.size;
    }
    text_clear(&sampler->held);
    sampler->held_count = 0;
}

/* The samples that follow one which is cut may show the rest of its stack. */
static void take_sample(struct sampler *sampler, struct perf_record record)
{
    const struct perf_record finished = chains_finish(&sampler->chains, &record);
    if (!sampler->chains.is_cut) {
        pass_on(sampler, finished);
        return;
    }
    if (!sampler->held_count++)
        sampler->held_since = sampler->backlog_time;
    text_add_n(&sampler->held, (const char *)record.body.data, record.body.size);
    if (sampler->held_count == MOST_HELD)
        retry_held(sampler);
}

/* Takes records in the order of their times. */
static void deliver(struct sampler *sampler, struct perf_record record)
{
    if (record.type == PERF_RECORD_SAMPLE) {
        take_sample(sampler, record);
        return;
    }
    /* A sample is unwound with the mappings that the decoder has applied. */
    if (record.type != PERF_RECORD_EXIT)
        retry_held(sampler);
    pass_on(sampler, record);
    perf_decoder_flush(sampler->decoder);
    if (record.type == PERF_RECORD_EXIT) {
        sampler->watched->coverage.ended_threads++;
        family_remember(&sampler->watched->family, (pid_t)cursor_u32(&record.body));
    }
}

/* False if it stopped for lack of time. */
static bool deliver_released(struct sampler *sampler)
{
    size_t done = 0;
    for (const uint8_t *data; done < STEP_BYTES && (data = perf_queue_take(&sampler->queue));) {
        const struct perf_record record = perf_record_at(data, NATIVE_ORDER);
        deliver(sampler, record);
        done += record.body.size;
    }
    const bool is_all = !perf_queue_has_released(&sampler->queue);
    if ((is_all && sampler->watched->end) ||
        sampler->backlog_time - sampler->held_since > LONGEST_HOLD)
        retry_held(sampler);
    if (done && !sampler->held_count)
        pass_on(sampler, perf_record_at((const uint8_t *)&round_mark, NATIVE_ORDER));
    perf_decoder_flush(sampler->decoder);
    if (sampler->file)
        fflush(sampler->file);
    return is_all;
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
        const uint64_t time = perf_record_time(sampler->chains.event, &record);
        if (time)
            perf_queue_add(&sampler->queue, time, record.body.data, record.body.size);
        else
            deliver(sampler, record);
    }
    return sampler->queued == backlog->length;
}

static int step(void *state)
{
    struct sampler *sampler = state;
    const uint64_t end = sampler->watched->end;
    if (!sampler->recorder)
        return LONGEST_PATIENCE;
    open_file(sampler);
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

/* Without the clock a run goes on, for what other sources give. An event that was asked for is the
 * whole point of it. */
static bool give_up(struct watched *watched, const struct event_kind *kind, struct error *error)
{
    watched->sampler = NULL;
    return kind == event_kinds ||
           fail(error, "%s cannot be sampled. %s", kind->name, watched->why_unsampled.text);
}

static bool open_sampler(struct watched *watched, void **state, struct error *error)
{
    if (watched->sampler)
        return true;
    const struct event_kind *kind = event_kinds;
    for (const struct event_kind *other = event_kinds; other->name; other++)
        kind = offer_metric(watched, other->name) ? other : kind;
    struct perf_event_attr attr;
    if (!event_choose(kind, watched->options, &attr, &watched->why_unsampled))
        return give_up(watched, kind, error);
    watched->sampler = "perf";
    watched->coverage.lacks_clock = kind != event_kinds;
    watched->coverage.lacks_kernel = attr.exclude_kernel;
    struct sampler *sampler = *state = allocate_zeroed(1, sizeof *sampler);
    sampler->watched = watched;
    sampler->kind = kind;
    sampler->rings.attr = attr;
    return save_is_possible(watched, FILE_NAME, error);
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
    sampler->attr = chains_attr(*attr);
    perf_events_add(&sampler->events, cursor_over(attr, sizeof *attr, NATIVE_ORDER),
                    (struct cursor){0});
    perf_events_add(&decoder->events, cursor_over(&sampler->attr, sizeof *attr, NATIVE_ORDER),
                    (struct cursor){0});
    sampler->chains =
        (struct chains){.native = decoder->native, .event = sampler->events.list.items};
    if (attr->sample_stack_user)
        fact_amount(&watched->profile->facts, PERF_FACTS, "stack_copy", attr->sample_stack_user,
                    UNIT_BYTES);
    perf_event_rename(&decoder->events.list.items[0], sampler->kind->name);
    /* With what was added, so that no remedy asks for that. */
    if (watched->program)
        decoder->native->run.command =
            command_line(watched->profile, watched->command.arguments.items);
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
    if (!rings_open(rings, watched->options, tid, &watched->why_unsampled))
        return give_up(watched, sampler->kind, error);
    const uint64_t period =
        MINIMUM(rings_time_to_fill(rings) / DRAINS_TO_FILL,
                rings->attr.sample_stack_user ? COPIES_PERIOD : LONGEST_PATIENCE * MILLISECOND);
    if (!start_decoder(sampler, error))
        return false;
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
        perf_file_complete(file, &sampler->attr, sampler->kind->name);
    else if (sampler->has_tried_file)
        *error = sampler->file_error;
    return file ? save_close(sampler->watched, file, error) : !sampler->has_tried_file;
}

static void settle(void *state)
{
    struct sampler *sampler = state;
    if (!sampler->decoder)
        return;
    perf_decoder_settle(sampler->decoder, sampler->progress);
    sampler->watched->coverage.has_losses = sampler->rings.was_full;
    const uint64_t guessed = sampler->chains.guessed_samples;
    const uint64_t all = sampler->decoder->native->stack.samples;
    struct notes *notes = &sampler->watched->profile->notes;
    note_withdraw(notes, NOTE_ESTIMATED, SUBJECT);
    if (guessed > all / 100)
        note_set(notes, NOTE_ESTIMATED, SUBJECT,
                 "The outermost callers of %s of the stacks are estimated. They lay beyond the "
                 "copy of the stack (%s), so they are those that the same frame had at a moment "
                 "nearby. Self costs are not affected.",
                 figure_share(guessed, all).text,
                 figure_bytes(sampler->attr.sample_stack_user).text)
            ->share = (double)guessed / (double)all / 10;
}

static void close_sampler(void *state)
{
    struct sampler *sampler = state;
    struct error ignored;
    finish(sampler, &ignored);
    text_free(&sampler->backlog);
    perf_events_free(&sampler->events);
    perf_queue_free(&sampler->queue);
    text_free(&sampler->held);
    chains_free(&sampler->chains);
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
