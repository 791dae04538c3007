#include "live/timer/translator.h"

#include <time.h>

/* More than this after a period, and the timer's signal was not getting through. */
#define LONGEST_DELAY (50 * MILLISECOND)
/* In the kernel's half of the addresses, where perf too takes a name from a record. */
#define FIRST_PLACEHOLDER UINT64_C(0xffff800000000000)

/* Functions for the time that has no stack. */
enum placeholder { BEFORE_AGENT, BETWEEN_SAMPLES };
static const char *const placeholder_names[] = {"[exec and linking]", "[between samples]"};

enum { OFFSET_IN_PAGE = 0xfff };

struct thread_ids {
    int32_t pid, tid;
};

struct perf_event_attr translator_attr(uint32_t frequency)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_freq = frequency,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = MOST_STACK_BYTES,
        .freq = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct timed_process *process_of(struct translator *translator, int32_t pid)
{
    uint32_t id = idmap_get(&translator->process_of_pid, (uint32_t)pid);
    if (id == NO_ID) {
        id = (uint32_t)translator->processes.count;
        ARRAY_PUSH(translator->processes, (struct timed_process){.pid = pid});
        idmap_put(&translator->process_of_pid, (uint32_t)pid, id);
    }
    return &translator->processes.items[id];
}

void translator_forget(struct translator *translator, int32_t pid)
{
    struct timed_process *process = process_of(translator, pid);
    idmap_free(&process->regions);
    *process = translator->processes.items[--translator->processes.count];
    idmap_put(&translator->process_of_pid, (uint32_t)process->pid,
              (uint32_t)(process - translator->processes.items));
    idmap_remove(&translator->process_of_pid, (uint32_t)pid);
}

/* ---- Writing records ---- */

static void put(struct translator *translator, const void *data, size_t size)
{
    text_add_n(&translator->record, data, size);
}

static void put_word(struct translator *translator, uint64_t word)
{
    put(translator, &word, sizeof word);
}

static void put_ids(struct translator *translator, struct thread_ids ids)
{
    put(translator, &ids, sizeof ids);
}

static void put_string(struct translator *translator, const char *text)
{
    const size_t length = strnlen(text, PATH_MAX);
    put(translator, text, length);
    put(translator, (const char[8]){0}, 8 - length % 8);
}

/* `time` is 0 for one that only has to keep its place. */
static uint64_t next_time(struct translator *translator, int32_t pid, uint64_t time)
{
    struct timed_process *process = process_of(translator, pid);
    const uint64_t earliest = MAXIMUM(translator->earliest, process->time + 1);
    /* A process can have a clock of its own, or lie. */
    const uint64_t plausible = MINIMUM(time, preload_time(translator->preload));
    return process->time = MAXIMUM(earliest, plausible);
}

static void begin_record(struct translator *translator)
{
    translator->record.length = 0;
    put_word(translator, 0);
}

/* A sample can be larger than its header can say, until its stack has become a chain. */
static void send_record(struct translator *translator, uint32_t type, uint16_t misc)
{
    struct text *bytes = &translator->record;
    const struct perf_event_header header = {type, misc, (uint16_t)bytes->length};
    memcpy(bytes->data, &header, sizeof header);
    struct perf_record record = perf_record_at((const uint8_t *)bytes->data, NATIVE_ORDER);
    record.body.size = bytes->length;
    recording_add(translator->recording, record);
}

/* Any record but a sample ends in its thread and time. */
static void send_dated(struct translator *translator, uint32_t type, uint16_t misc,
                       struct thread_ids ids, uint64_t time)
{
    put_ids(translator, ids);
    put_word(translator, next_time(translator, ids.pid, time));
    send_record(translator, type, misc);
}

static void send_name(struct translator *translator, struct thread_ids ids, const char *name,
                      uint16_t misc)
{
    begin_record(translator);
    put_ids(translator, ids);
    put_string(translator, name);
    send_dated(translator, PERF_RECORD_COMM, misc, ids, 0);
}

static void begin_sample(struct translator *translator, struct thread_ids ids, uint64_t pc,
                         uint64_t time, uint64_t weight)
{
    begin_record(translator);
    put_word(translator, pc);
    put_ids(translator, ids);
    put_word(translator, next_time(translator, ids.pid, time));
    put_word(translator, weight);
    put_word(translator, 0); /* the kernel's chain */
}

static void send_placeholder(struct translator *translator, enum placeholder which,
                             struct thread_ids ids, uint64_t time, uint64_t weight)
{
    for (size_t i = 0; !translator->has_placeholders && i < COUNT_OF(placeholder_names); i++) {
        const struct {
            uint32_t length;
            uint16_t kind, flags;
        } symbol = {1, PERF_RECORD_KSYMBOL_TYPE_UNKNOWN, 0};
        begin_record(translator);
        put_word(translator, FIRST_PLACEHOLDER + i);
        put(translator, &symbol, sizeof symbol);
        put_string(translator, placeholder_names[i]);
        send_dated(translator, PERF_RECORD_KSYMBOL, 0, (struct thread_ids){0}, 0);
    }
    translator->has_placeholders = true;
    begin_sample(translator, ids, FIRST_PLACEHOLDER + which,
                 MAXIMUM(time, process_of(translator, 0)->time + 1), weight);
    put_word(translator, PERF_SAMPLE_REGS_ABI_NONE);
    put_word(translator, 0); /* the size of the stack's copy */
    send_record(translator, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
}

/* ---- Processes ---- */

static void take_greeting(struct translator *translator, const struct agent_message *message,
                          const struct greeting *greeting)
{
    const struct thread_ids ids = {message->pid, message->pid};
    struct timed_process *process = process_of(translator, ids.pid);
    idmap_free(&process->regions);
    next_time(translator, ids.pid, greeting->time);
    if (!greeting->parent) {
        send_name(translator, ids, "", PERF_RECORD_MISC_COMM_EXEC);
        return;
    }
    process->main_clock = 0;
    /* In a namespace of its own, it knows its parent by another number than we do. */
    if (message->pid != message->own_pid)
        return;
    begin_record(translator);
    put_ids(translator, (struct thread_ids){ids.pid, greeting->parent});
    put_ids(translator, (struct thread_ids){ids.tid, greeting->parent});
    put_word(translator, process->time);
    send_dated(translator, PERF_RECORD_FORK, 0, ids, 0);
}

static void send_region(void *state, int32_t pid, const struct region *region)
{
    struct translator *translator = state;
    const struct thread_ids ids = {pid, pid};
    begin_record(translator);
    put_ids(translator, ids);
    put_word(translator, region->start);
    put_word(translator, region->end - region->start);
    put_word(translator, region->offset);
    put_string(translator, region->path);
    send_dated(translator, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, ids, 0);
}

/* ---- CPU time ---- */

static struct remainder *remainder_of(struct translator *translator, int32_t pid, uint64_t routine)
{
    struct tasks *tasks = &translator->recording->decoder->native->tasks;
    /* The rest of the address changes from one process to the next. */
    const uint64_t key =
        hash_pair((uintptr_t)tasks_process(tasks, pid)->program, routine & OFFSET_IN_PAGE);
    uint32_t id = idmap_get(&translator->remainder_of_routine, key);
    if (id == NO_ID) {
        id = (uint32_t)translator->remainders.count;
        ARRAY_PUSH(translator->remainders, (struct remainder){0});
        idmap_put(&translator->remainder_of_routine, key, id);
    }
    return &translator->remainders.items[id];
}

static void update_name(struct translator *translator, struct thread_ids ids,
                        const struct cpu_record *record)
{
    char name[THREAD_NAME_SIZE + 1] = {0};
    memcpy(name, record->name, THREAD_NAME_SIZE);
    const char *known =
        tasks_find(&translator->recording->decoder->native->tasks, ids.pid, ids.tid)->name;
    if (*name && (!known || strcmp(known, name) != 0))
        send_name(translator, ids, name, 0);
}

static void take_sample(struct translator *translator, struct thread_ids ids,
                        const struct cpu_record *record, size_t size)
{
    const struct stack_copy *copy = (const struct stack_copy *)(record + 1);
    if (size < sizeof *record + sizeof *copy || copy->size > size - sizeof *record - sizeof *copy)
        return;
    uint64_t weight = record->weight;
    if (!record->earlier_samples) {
        struct remainder *remainder = remainder_of(translator, ids.pid, record->routine);
        weight += remainder->weight;
        remainder->weight = 0;
    }
    const uint64_t stack_size = copy->size / 8 * 8;
    begin_sample(translator, ids, copy->pc, record->time, weight);
    put_word(translator, PERF_SAMPLE_REGS_ABI_64);
    put(translator, copy->registers, sizeof copy->registers);
    put_word(translator, stack_size);
    put(translator, copy + 1, stack_size);
    put_word(translator, stack_size);
    send_record(translator, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
}

static void take_remainder(struct translator *translator, struct thread_ids ids,
                           const struct cpu_record *record)
{
    if (record->weight > translator->period + LONGEST_DELAY) {
        send_placeholder(translator, BETWEEN_SAMPLES, ids, record->time, record->weight);
        return;
    }
    struct remainder *remainder = remainder_of(translator, ids.pid, record->routine);
    *remainder = (struct remainder){remainder->weight + record->weight, ids.pid, ids.tid};
}

static void take_time(struct translator *translator, const struct agent_message *message,
                      const struct cpu_record *record)
{
    if (message->size < sizeof *record)
        return;
    const bool is_first_thread = record->tid == message->own_pid;
    const struct thread_ids ids = {message->pid, is_first_thread ? message->pid : record->tid};
    struct timed_process *process = process_of(translator, ids.pid);
    /* The program before an exec has reported its part. A smaller clock is another process's. */
    const uint64_t reported = process->main_clock < record->clock ? process->main_clock : 0;
    if (is_first_thread)
        process->main_clock = record->clock;
    update_name(translator, ids, record);
    if (message->kind == AGENT_SAMPLE)
        take_sample(translator, ids, record, message->size);
    else if (message->kind == AGENT_REMAINDER)
        take_remainder(translator, ids, record);
    else
        send_placeholder(translator, BEFORE_AGENT, ids, record->time, record->clock - reported);
}

static void take_loss(struct translator *translator, int32_t pid, const uint64_t *count)
{
    begin_record(translator);
    put_word(translator, 0); /* the event's id */
    put_word(translator, *count);
    send_dated(translator, PERF_RECORD_LOST, 0, (struct thread_ids){pid, pid}, 0);
}

void translator_take(struct translator *translator, const struct agent_message *message)
{
    const void *body = message + 1;
    switch (message->kind) {
    case MESSAGE_GREETING:
        take_greeting(translator, message, body);
        break;
    case MESSAGE_LOSS:
        take_loss(translator, message->pid, body);
        break;
    case AGENT_MAPPINGS:
        preload_take_mappings(translator->preload, message,
                              &process_of(translator, message->pid)->regions, send_region,
                              translator);
        break;
    case AGENT_SAMPLE:
    case AGENT_START_UP:
    case AGENT_REMAINDER:
        take_time(translator, message, body);
        break;
    default:
        break;
    }
}

void translator_finish(struct translator *translator)
{
    ARRAY_EACH (remainder, translator->remainders) {
        if (remainder->weight)
            send_placeholder(translator, BETWEEN_SAMPLES,
                             (struct thread_ids){remainder->pid, remainder->tid}, 0,
                             remainder->weight);
        remainder->weight = 0;
    }
}

void translator_free(struct translator *translator)
{
    ARRAY_EACH (process, translator->processes)
        idmap_free(&process->regions);
    ARRAY_FREE(translator->processes);
    ARRAY_FREE(translator->remainders);
    idmap_free(&translator->process_of_pid);
    idmap_free(&translator->remainder_of_routine);
    text_free(&translator->record);
}
