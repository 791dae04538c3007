#include "live/sampler.h"

#include <dirent.h>
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live/procfs.h"
#include "live/sampler_file.h"
#include "live/sampler_records.h"
#include "load/perf/decoder.h"
#include "load/perf/features.h"

#define EVENT_NAME "cpu-clock"
#define SUBJECT "sampler"

enum {
    LONGEST_PATIENCE = 100,
    STEPS_TO_FILL = 4,
    /* Threads that start while we attach are caught by looking again. */
    MOST_SEARCHES = 4,
    /* Of the open files that we may have, those kept for binaries and inputs. */
    SPARE_FILES = 256,
};

struct sampler {
    struct perf_decoder *decoder;
    struct rings rings;
    struct sampler_file *file; /* may be NULL */
    bool finished;
};

struct thread_of {
    pid_t pid, tid;
};

struct thread_list {
    ARRAY(struct thread_of) threads;
};

static void take_record(void *state, const struct perf_record *record)
{
    struct sampler *sampler = state;
    if (sampler->file)
        sampler_file_add(sampler->file, record);
    perf_decoder_feed(sampler->decoder, record);
    perf_decoder_apply(sampler->decoder, SIZE_MAX);
}

void sampler_step(struct sampler *sampler)
{
    if (sampler->finished)
        return;
    /* Whatever a record from before now depends on is in some ring by now. */
    const uint64_t now = monotonic_now();
    rings_drain(&sampler->rings, take_record, sampler);
    if (sampler->file)
        sampler_file_end_round(sampler->file);
    perf_queue_release(&sampler->decoder->queue, now);
    perf_decoder_apply(sampler->decoder, SIZE_MAX);
    samples_mark_time(&sampler->decoder->profile->samples, now);
}

/* ---- Attaching ---- */

static void list_threads(pid_t pid, struct thread_list *list)
{
    char *path = format_string("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0)
            ARRAY_PUSH(list->threads, (struct thread_of){pid, tid});
    }
    closedir(folder);
}

static struct thread_list list_family(pid_t root)
{
    struct thread_list list = {0};
    struct pid_list family = {0};
    ARRAY_PUSH(family.pids, root);
    for (size_t i = 0; i < family.pids.count; i++) {
        const pid_t pid = family.pids.items[i];
        const size_t old_count = list.threads.count;
        /* The shell that started us has us among its children. */
        if (pid == getpid() && pid != root)
            continue;
        list_threads(pid, &list);
        procfs_children(pid, (long)(list.threads.count - old_count), &family);
    }
    ARRAY_FREE(family.pids);
    return list;
}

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
    pid_t first_tid; /* it has its events already */
    size_t most_files;
    size_t threads, missed;
    int failure;
};

/* A thread that the decoder has heard of is being sampled: we named it, or it inherited events. */
static bool attach_to_new_threads(struct sampler *sampler, pid_t root, struct attachment *done)
{
    const struct record_sink sink = {take_record, sampler};
    const struct rings *rings = &sampler->rings;
    struct thread_list list = list_family(root);
    const size_t old_count = done->threads;
    if (old_count)
        sampler_step(sampler);
    pid_t described = 0;
    ARRAY_EACH (thread, list.threads) {
        if (idmap_get(&sampler->decoder->tasks.by_tid, (uint32_t)thread->tid) != NO_ID)
            continue;
        int code = 0;
        if (thread->tid != done->first_tid)
            code = rings->other_fds.count + 2 * rings->list.count > done->most_files
                       ? EMFILE
                       : rings_add_thread(&sampler->rings, thread->tid);
        if (code && code != ESRCH) {
            done->missed++;
            done->failure = code;
        }
        done->threads++;
        describe_thread(sink, thread->pid, thread->tid);
        if (!code && described != thread->pid)
            describe_mappings(sink, described = thread->pid, thread->tid);
    }
    ARRAY_FREE(list.threads);
    return done->threads > old_count;
}

static void attach(struct sampler *sampler, pid_t root, pid_t first_tid)
{
    struct attachment done = {.first_tid = first_tid, .most_files = raise_file_limit()};
    for (int i = 0; i < MOST_SEARCHES && attach_to_new_threads(sampler, root, &done); i++)
        continue;
    if (done.missed)
        note_set(&sampler->decoder->profile->notes, NOTE_LIVE_LIMITED, SUBJECT,
                 "%zu of %zu threads are not sampled: %s. %s", done.missed, done.threads,
                 strerror(done.failure),
                 done.failure == EMFILE ? "Raise the limit with `ulimit -n`."
                                        : "Run as their owner, or as root.");
}

/* The first thread can end before the others do. */
static pid_t running_thread(pid_t pid)
{
    struct thread_list list = {0};
    struct process_state state;
    if (procfs_state(pid, &state) && state.has_ended)
        list_threads(pid, &list);
    const pid_t tid = list.threads.count ? ARRAY_LAST(list.threads).tid : pid;
    ARRAY_FREE(list.threads);
    return tid;
}

/* ---- Starting and stopping ---- */

static bool start_decoder(struct sampler *sampler, struct load_context *context, pid_t pid,
                          struct error *error)
{
    struct stat status;
    char *path = format_string("/proc/%d", pid);
    const struct perf_origin origin = {
        .name = SUBJECT, .live = true, .owner = stat(path, &status) ? geteuid() : status.st_uid};
    free(path);
    struct perf_decoder *decoder = perf_decoder_new(context, origin, NATIVE_ORDER, error);
    if (!decoder)
        return false;
    const struct perf_event_attr *attr = &sampler->rings.attr;
    perf_events_add(&decoder->events, cursor_over(attr, sizeof *attr, NATIVE_ORDER),
                    (struct cursor){0});
    perf_event_rename(&decoder->events.list.items[0], EVENT_NAME);
    decoder->metric_order = 1;
    decoder->metric_scope = attr->exclude_kernel ? "in user code" : NULL;
    fact_text(&context->profile->facts, PERF_FACTS, "sampled", "%s",
              attr->exclude_kernel ? "user code only; the kernel takes root, or the sysctl "
                                     "kernel.perf_event_paranoid=1"
                                   : "user code and the kernel");
    sampler->decoder = decoder;
    return true;
}

struct sampler *sampler_start(struct load_context *context, const struct sampler_options *options,
                              struct error *error)
{
    struct sampler *sampler = allocate_zeroed(1, sizeof *sampler);
    const pid_t tid = options->before_exec ? options->pid : running_thread(options->pid);
    if (!rings_open(&sampler->rings, options, tid, error) ||
        !start_decoder(sampler, context, options->pid, error) ||
        (options->save_path &&
         !(sampler->file =
               sampler_file_create(options->save_path, &sampler->rings.attr, EVENT_NAME, error)))) {
        sampler_free(sampler);
        return NULL;
    }
    samples_mark_time(&context->profile->samples, monotonic_now());
    if (!sampler->rings.attr.exclude_kernel)
        describe_kernel((struct record_sink){take_record, sampler});
    if (!options->before_exec)
        attach(sampler, options->pid, tid);
    return sampler;
}

int sampler_patience(const struct sampler *sampler)
{
    const uint64_t patience = rings_time_to_fill(&sampler->rings) / STEPS_TO_FILL / MILLISECOND;
    return (int)MAXIMUM(MINIMUM(patience, LONGEST_PATIENCE), 1);
}

void sampler_settle(struct sampler *sampler)
{
    perf_decoder_settle(sampler->decoder, sampler->finished ? SETTLE_ENDED : SETTLE_PROGRESS);
}

bool sampler_finish(struct sampler *sampler, struct error *error)
{
    if (sampler->finished)
        return true;
    sampler_step(sampler);
    rings_close(&sampler->rings);
    sampler->finished = true;
    sampler_settle(sampler);
    struct sampler_file *file = sampler->file;
    sampler->file = NULL;
    return !file || sampler_file_close(file, error);
}

void sampler_free(struct sampler *sampler)
{
    struct error ignored;
    if (!sampler)
        return;
    if (sampler->file)
        sampler_file_close(sampler->file, &ignored);
    rings_close(&sampler->rings);
    perf_decoder_free(sampler->decoder);
    free(sampler);
}
