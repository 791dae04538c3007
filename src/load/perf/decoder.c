#include "load/perf/decoder.h"

#include "base/system.h"
#include "load/perf/callchain.h"
#include "load/perf/features.h"
#include "load/perf/saved.h"
#include "load/perf/waits.h"

enum { LONGEST_SYSCTL = 64 };

static sample_taker take_deferred;

void perf_decoder_set_machine(struct perf_decoder *decoder, const char *machine)
{
    decoder->has_machine = true;
    decoder->is_powerpc = starts_with(machine, "ppc");
    if (strcmp(machine, "x86_64") != 0 && strcmp(machine, "aarch64") != 0)
        decoder->native->run.traits |= RUN_CANNOT_UNWIND;
}

struct perf_decoder *perf_decoder_new(struct load_context *context, struct native_source source,
                                      enum byte_order order, struct error *error)
{
    struct native *native = native_new(context, source, error);
    if (!native)
        return NULL;
    struct perf_decoder *decoder = allocate(sizeof *decoder);
    *decoder = (struct perf_decoder){
        .profile = context->profile,
        .native = native,
        .order = order,
        .switches = {.profile = context->profile, .wall = NO_ID},
        .batch = {.native = native},
        .deferred = {.take = take_deferred, .state = decoder, .order = order}};
    return decoder;
}

void perf_decoder_free(struct perf_decoder *decoder)
{
    if (!decoder)
        return;
    perf_events_free(&decoder->events);
    perf_queue_free(&decoder->queue);
    batch_free(&decoder->batch);
    deferred_free(&decoder->deferred);
    switches_free(&decoder->switches);
    history_free(&decoder->history);
    native_free(decoder->native);
    ARRAY_FREE(decoder->counter_totals);
    idmap_free(&decoder->total_of_counter);
    free(decoder);
}

/* ---- Metrics ---- */

/* Two events of one name stay two metrics. The result is from profile_string. */
static const char *metric_name(struct perf_decoder *decoder, const struct perf_event *event)
{
    const struct perf_event *events = decoder->events.list.items;
    char *plain = perf_event_name(event);
    const char *name = profile_string(decoder->profile, plain);
    for (const struct perf_event *other = events; other < event; other++)
        if (decoder->profile->metrics.items[other->metric].name == name) {
            char *numbered = format_string("%s-%td", plain, event - events + 1);
            name = profile_string(decoder->profile, numbered);
            free(numbered);
        }
    free(plain);
    return name;
}

static metric_id add_metric(struct perf_decoder *decoder, const struct perf_event *event,
                            const char *name)
{
    const bool is_time = perf_event_is_clock(event) || event->is_off_cpu;
    return profile_metric(decoder->profile,
                          (struct metric){.name = name,
                                          .measure = measure_of_event(name),
                                          .scope = perf_event_lacks_periods(event)
                                                       ? "samples, with no periods"
                                                       : NULL,
                                          .unit = is_time ? UNIT_SECONDS : UNIT_COUNT,
                                          .shape = SHAPE_STACKS,
                                          .tally = TALLY_SAMPLES});
}

/* Whether another kind of core counts the same thing, and no earlier event does on this kind. */
static bool has_sum(const struct perf_events *events, const struct perf_event *event)
{
    bool has_twin = false;
    ARRAY_EACH (other, events->list) {
        if (other == event || other->sum_name != event->sum_name)
            continue;
        const bool same_core =
            other->type == event->type && other->config >> 32 == event->config >> 32;
        if (same_core && other < event)
            return false;
        has_twin |= !same_core;
    }
    return has_twin;
}

/* All at once, so that they are listed in the recording's order. */
static void add_metrics(struct perf_decoder *decoder)
{
    ARRAY_EACH (event, decoder->events.list) {
        if (event->metric != NO_ID)
            continue;
        if (event->sum_name && has_sum(&decoder->events, event))
            event->sum = add_metric(decoder, event, event->sum_name);
        const size_t old_count = decoder->profile->metrics.count;
        event->metric = add_metric(decoder, event, metric_name(decoder, event));
        event->owns_metric = event->metric >= old_count && !event->name;
    }
}

/* A file's names are at its end, so they can come after its samples. */
static void rename_metrics(struct perf_decoder *decoder)
{
    ARRAY_EACH (event, decoder->events.list) {
        if (!event->owns_metric || !event->name)
            continue;
        const char *name = metric_name(decoder, event);
        bool is_taken = false;
        ARRAY_EACH (metric, decoder->profile->metrics)
            is_taken |= metric->name == name;
        if (!is_taken)
            decoder->profile->metrics.items[event->metric].name = name;
        event->owns_metric = false;
    }
}

/* ---- Samples ---- */

static void count_sample(struct perf_decoder *decoder, struct perf_event *event, struct task *task,
                         uint64_t time, uint64_t value)
{
    struct image *program = decoder->native->tasks.processes.items[task->process].program;
    batch_add_sample(&decoder->batch, tasks_series(&decoder->native->tasks, task, event->metric),
                     time, value);
    if (event->sum != NO_ID)
        batch_add_sample(&decoder->batch,
                         profile_series(decoder->profile, event->sum, task->thread), time, value);
    batch_count_stack(&decoder->batch);
    event->samples++;
    if (program)
        program->program_samples++;
}

/* What a running total has gained since it was last read. */
static uint64_t counter_gain(struct perf_decoder *decoder, uint64_t key, uint64_t total)
{
    uint32_t at = idmap_get(&decoder->total_of_counter, key);
    if (at == NO_ID) {
        at = (uint32_t)decoder->counter_totals.count;
        ARRAY_PUSH(decoder->counter_totals, 0);
        idmap_put(&decoder->total_of_counter, key, at);
    }
    const uint64_t before = decoder->counter_totals.items[at];
    decoder->counter_totals.items[at] = total;
    return total > before ? total - before : 0;
}

/* The kernel's default, if it is not the usual one and this is the kernel that was recorded. */
static size_t raised_depth_limit(const struct perf_decoder *decoder)
{
    struct text value = {0};
    read_regular("/proc/sys/kernel/perf_event_max_stack", LONGEST_SYSCTL, &value);
    const size_t limit = strtoul(text_string(&value), NULL, 10);
    text_free(&value);
    return limit != PERF_MAX_STACK_DEPTH && kernel_is_running(&decoder->native->images.identity)
               ? limit
               : 0;
}

static void start_sampling(struct perf_decoder *decoder)
{
    const size_t limit = raised_depth_limit(decoder);
    ARRAY_EACH (event, decoder->events.list) {
        if (event->metric != NO_ID)
            continue;
        if (event->depth.known && event->depth.known < PERF_MAX_STACK_DEPTH)
            decoder->native->run.traits |= RUN_CHOSE_DEPTH;
        event->depth.known = event->depth.known ? event->depth.known : limit;
        char *name = perf_event_name(event);
        event->sum_name = hybrid_sum_name(decoder->profile, name);
        free(name);
    }
    add_metrics(decoder);
    waits_start(decoder);
}

/* `user_frames` is NULL unless the sample has waited for them. */
static bool apply_sample(struct perf_decoder *decoder, const struct perf_record *record,
                         const struct cursor *user_frames)
{
    const uint32_t index = perf_record_event(&decoder->events, record);
    struct perf_sample sample;
    if (index == NO_ID || !perf_sample_parse(&decoder->events.list.items[index], record, &sample))
        return false;
    if (sample.mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        sample.mode == PERF_RECORD_MISC_GUEST_USER) {
        decoder->guest_samples++;
        return true;
    }
    uint64_t cookie;
    if (user_frames) {
        sample.deferred = *user_frames;
    } else if (callchain_is_deferred(&sample, &cookie)) {
        deferred_hold(&decoder->deferred, sample.tid, cookie, record);
        return true;
    }
    struct perf_event *event = &decoder->events.list.items[index];
    if (ARRAY_LAST(decoder->events.list).metric == NO_ID)
        start_sampling(decoder);
    struct task *task = tasks_find(&decoder->native->tasks, sample.pid, sample.tid);
    const struct space *user = decoder->native->tasks.processes.items[task->process].space;
    const struct cursor callers =
        callchain_read(decoder->native, user, event, &sample, decoder->is_powerpc);
    struct cursor first_caller = callers;
    if (!event->is_off_cpu && !event->is_unwound && callers.data)
        native_check_frame_pointers(decoder->native, user, cursor_u64(&first_caller));
    batch_add_stack(&decoder->batch, callers, user);
    if (!sample.counters.size || !(event->read_format & PERF_FORMAT_ID)) {
        count_sample(decoder, event, task, sample.time, sample.period);
        if (decoder->evidence)
            waits_take_sample(decoder, event, &sample, task->thread);
        return true;
    }
    const uint32_t owner = perf_event_has(event, EVENT_INHERIT) ? (uint32_t)sample.tid : 0;
    for (struct perf_counter counter; perf_next_counter(event, &sample.counters, &counter);) {
        const uint32_t member = idmap_get(&decoder->events.by_id, counter.id);
        const uint64_t gain = counter_gain(decoder, hash_pair(counter.id, owner), counter.total);
        if (member != NO_ID && gain)
            count_sample(decoder, &decoder->events.list.items[member], task, sample.time, gain);
    }
    return true;
}

static void take_deferred(void *state, const struct perf_record *record, struct cursor user_frames)
{
    struct perf_decoder *decoder = state;
    apply_sample(decoder, record, &user_frames);
    batch_flush(&decoder->batch); /* the record is about to be freed */
}

/* ---- Tasks and mappings ---- */

static bool apply_mapping(struct perf_decoder *decoder, const struct perf_record *record)
{
    const uint8_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct mapped mapped;
    if (!perf_mapping_parse(record, &mapped))
        return false;
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    return native_map(decoder->native, &mapped);
}

static bool apply_kernel_symbol(struct perf_decoder *decoder, struct cursor c)
{
    const uint64_t start = cursor_u64(&c), end = end_of_range(start, cursor_u32(&c));
    /* The timer sampler of release 1.0 names the time that has no stack in this way, with no kind.
     */
    const char *module = cursor_u16(&c) ? "[bpf]" : "[no stack]";
    const bool is_removed = cursor_u16(&c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    const char *name = cursor_string(&c);
    if (c.failed || is_removed)
        return !c.failed;
    return tasks_map(
        &decoder->native->tasks, &decoder->native->tasks.kernel,
        (struct mapping){start, end, 0,
                         images_lone_function(&decoder->native->images, module, name)});
}

static bool apply_name(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor c = record->body;
    const int32_t pid = (int32_t)cursor_u32(&c), tid = (int32_t)cursor_u32(&c);
    const char *name = cursor_string(&c);
    if (c.failed)
        return false;
    tasks_rename(&decoder->native->tasks, pid, tid, name);
    /* The old mappings stay: the exec itself is sampled, with callers in the old program. */
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks_process(&decoder->native->tasks, pid)->program = NULL;
    return true;
}

static bool apply_fork_or_exit(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor c = record->body;
    const int32_t pid = (int32_t)cursor_u32(&c), parent_pid = (int32_t)cursor_u32(&c);
    const int32_t tid = (int32_t)cursor_u32(&c), parent_tid = (int32_t)cursor_u32(&c);
    if (c.failed)
        return false;
    struct tasks *tasks = &decoder->native->tasks;
    const bool is_fork = record->type == PERF_RECORD_FORK,
               was_running = record->misc & PERF_RECORD_MISC_FORK_EXEC;
    const uint64_t time = cursor_u64(&c);
    /* The tree of processes needs a parent even if no sample finds it, as is usual for a shell. */
    if (is_fork && !was_running && time && pid == tid &&
        idmap_get(&tasks->by_tid, (uint32_t)parent_pid) != NO_ID)
        tasks_thread(tasks, tasks_find(tasks, parent_pid, parent_pid));
    if (is_fork)
        tasks_fork(tasks, pid, tid, parent_pid, parent_tid, !was_running);
    if (is_fork || idmap_get(&tasks->by_tid, (uint32_t)tid) != NO_ID)
        tasks_set_life(tasks, tasks_find(tasks, pid, tid), is_fork && !was_running ? time : 0,
                       is_fork ? 0 : time,
                       !is_fork     ? 0
                       : pid == tid ? parent_pid
                                    : pid);
    return true;
}

/* ---- Records ---- */

/* False for a record that makes no sense. */
static bool apply(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor c = record->body;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return apply_sample(decoder, record, NULL);
    case RECORD_DEFERRED_CHAIN:
        return deferred_complete(&decoder->deferred, c);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_mapping(decoder, record);
    case PERF_RECORD_COMM:
        return apply_name(decoder, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return apply_fork_or_exit(decoder, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (decoder->events.list.count && ARRAY_LAST(decoder->events.list).metric == NO_ID)
            start_sampling(decoder);
        return waits_apply_switch(decoder, record);
    case PERF_RECORD_KSYMBOL:
        return apply_kernel_symbol(decoder, c);
    case PERF_RECORD_LOST:
        cursor_u64(&c); /* id */
        decoder->lost_records += cursor_u64(&c);
        return !c.failed;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_LOST_TO_FILTER))
            decoder->lost_samples += cursor_u64(&c);
        return !c.failed;
    case PERF_RECORD_THROTTLE:
        decoder->native->losses.throttles++;
        return true;
    case RECORD_FINISHED_ROUND:
        perf_queue_end_round(&decoder->queue);
        return true;
    default:
        if (saved_take_named_frame(decoder->native, record))
            return true;
        if (!perf_record_is_activity(record))
            return perf_read_description(decoder, record);
        if (decoder->events.list.count && ARRAY_LAST(decoder->events.list).metric == NO_ID)
            start_sampling(decoder);
        return waits_apply_activity(decoder, record);
    }
}

static bool depends_on_order(uint32_t type)
{
    return type == PERF_RECORD_SAMPLE || type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 ||
           type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
           type == PERF_RECORD_KSYMBOL || type == RECORD_DEFERRED_CHAIN ||
           type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* 0 for a record that need not wait its turn. */
static uint64_t time_of(const struct perf_decoder *decoder, const struct perf_record *record)
{
    if (perf_record_is_activity(record))
        return waits_activity_time(decoder, record);
    const uint32_t event =
        depends_on_order(record->type) ? perf_record_event(&decoder->events, record) : NO_ID;
    return event == NO_ID ? 0 : perf_record_time(&decoder->events.list.items[event], record);
}

uint64_t perf_decoder_feed(struct perf_decoder *decoder, const struct perf_record *record,
                           struct chunk *chunk)
{
    const uint64_t time = time_of(decoder, record);
    if (!time || time == NO_TIME) {
        decoder->bad_records += !apply(decoder, record);
        batch_flush(&decoder->batch);
        return 0;
    }
    perf_queue_add(&decoder->queue, time, (struct bytes){record->body.data, record->body.size},
                   chunk);
    decoder->latest_queued = MAXIMUM(decoder->queue.latest, decoder->queue.latest_of_last_round);
    return time;
}

/* A sample's own address is seldom in the CPU's cache. This takes a later record for a sample like
 * the last, and a wrong guess costs nothing. */
__attribute__((always_inline)) static inline void expect_sample(const struct perf_decoder *decoder)
{
    const uint8_t *data = perf_queue_peek(&decoder->queue, 2);
    if (!data || !decoder->batch.count)
        return;
    struct cursor body = perf_record_at(data, decoder->order).body;
    if (decoder->events.list.items[0].sample_type & PERF_SAMPLE_IDENTIFIER)
        cursor_u64(&body);
    native_expect(decoder->native, decoder->batch.walks[decoder->batch.count - 1].space,
                  cursor_u64(&body));
}

size_t perf_decoder_apply(struct perf_decoder *decoder, size_t size)
{
    size_t done = 0;
    for (const uint8_t *data; done < size && (data = perf_queue_take(&decoder->queue));) {
        const struct perf_record record = perf_record_at(data, decoder->order);
        expect_sample(decoder);
        /* The samples that wait were taken with the mappings and the code as they are now. */
        if (record.type != PERF_RECORD_SAMPLE || decoder->native->time != NO_TIME)
            batch_flush(&decoder->batch);
        decoder->bad_records += !apply(decoder, &record);
        done += record.body.size;
    }
    batch_flush(&decoder->batch);
    return done;
}

void perf_decoder_flush(struct perf_decoder *decoder)
{
    perf_queue_release(&decoder->queue, UINT64_MAX);
    perf_decoder_apply(decoder, SIZE_MAX);
}

void perf_decoder_settle(struct perf_decoder *decoder, enum settle reason)
{
    if (reason != SETTLE_PROGRESS)
        perf_decoder_flush(decoder);
    if (reason == SETTLE_ENDED)
        deferred_give_up(&decoder->deferred);
    rename_metrics(decoder);
    if (decoder->evidence)
        switches_settle(&decoder->switches, decoder->native->images.source.name,
                        reason == SETTLE_ENDED);
    perf_describe(decoder, reason);
}
