#include "load/perf/events.h"

#include <inttypes.h>
#include <time.h>

#include "base/system.h"

enum { WORD = sizeof(uint64_t), BRANCH_SIZE = 3 * WORD };

#define COUNTER_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define FIELD(name) offsetof(struct perf_event_attr, name)

/* A field that the writer did not know is zero. */
static struct cursor at(struct cursor c, uint64_t offset)
{
    cursor_seek(&c, offset);
    return c;
}

static uint64_t word_at(struct cursor c, uint64_t offset)
{
    cursor_seek(&c, offset);
    return cursor_u64(&c);
}

/* The flags are bit fields, which a big-endian compiler lays out from the top of each byte. */
static uint64_t read_flags(struct cursor attr)
{
    const bool is_big = attr.swap == cursor_over(NULL, 0, BIG_ENDIAN_ORDER).swap;
    const uint64_t word = word_at(attr, FIELD(read_format) + WORD);
    if (!is_big)
        return word;
    uint64_t flags = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        flags |= (word >> (63 - bit) & 1) << bit;
    const uint64_t precise = flags >> EVENT_PRECISE & 3;
    return precise == 1 || precise == 2 ? flags ^ UINT64_C(3) << EVENT_PRECISE : flags;
}

bool perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids)
{
    if (attr.size < PERF_ATTR_SIZE_VER0 || events->list.count == MOST_EVENTS)
        return false;
    struct cursor type = at(attr, FIELD(type)), clock = at(attr, FIELD(clockid)),
                  depth = at(attr, FIELD(sample_max_stack)),
                  copy = at(attr, FIELD(sample_stack_user));
    struct perf_event event = {
        .type = cursor_u32(&type),
        .config = word_at(attr, FIELD(config)),
        .period = word_at(attr, FIELD(sample_period)),
        .flags = read_flags(attr),
        .sample_type = word_at(attr, FIELD(sample_type)),
        .read_format = word_at(attr, FIELD(read_format)),
        .branch_type = word_at(attr, FIELD(branch_sample_type)),
        .user_registers = word_at(attr, FIELD(sample_regs_user)),
        .copy_size = cursor_u32(&copy),
        .depth = {.known = cursor_u16(&depth)},
        .metric = NO_ID,
        .sum = NO_ID,
    };
    /* Until its name says otherwise: perf record has no other use for this event. */
    event.is_off_cpu = event.type == PERF_TYPE_SOFTWARE && event.config == SOFTWARE_BPF_OUTPUT;
    event.is_unwound =
        event.copy_size && !event.is_off_cpu && !(event.sample_type & PERF_SAMPLE_STACK_USER);
    event.monotonic =
        perf_event_has(&event, EVENT_USE_CLOCK) && cursor_u32(&clock) == CLOCK_MONOTONIC;
    ARRAY_PUSH(events->list, event);
    while (cursor_left(&ids) >= WORD)
        idmap_put(&events->by_id, cursor_u64(&ids), (uint32_t)events->list.count - 1);
    return true;
}

void perf_events_free(struct perf_events *events)
{
    ARRAY_EACH (event, events->list)
        free(event->name);
    ARRAY_FREE(events->list);
    idmap_free(&events->by_id);
}

/* ---- Names ---- */

void perf_event_rename(struct perf_event *event, const char *name)
{
    if (!*name)
        return;
    free(event->name);
    event->name = copy_string(name);
    event->is_off_cpu &= starts_with(name, OFF_CPU_EVENT);
}

static void add_base_name(struct text *name, const struct perf_event *event)
{
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        OFF_CPU_EVENT};
    const uint32_t number = (uint32_t)event->config; /* hybrid CPUs put their PMU above */
    if (event->type == PERF_TYPE_HARDWARE && number < COUNT_OF(hardware))
        text_add(name, hardware[number]);
    else if (event->type == PERF_TYPE_SOFTWARE && number < COUNT_OF(software))
        text_add(name, software[number]);
    else if (event->type == PERF_TYPE_RAW)
        text_format(name, "raw 0x%" PRIx64, event->config);
    else
        text_format(name, "type %" PRIu32 " config 0x%" PRIx64, event->type, event->config);
}

static void add_modifiers(struct text *letters, const struct perf_event *event)
{
    const bool kernel = !perf_event_has(event, EVENT_EXCLUDE_KERNEL),
               user = !perf_event_has(event, EVENT_EXCLUDE_USER),
               hypervisor = !perf_event_has(event, EVENT_EXCLUDE_HYPERVISOR),
               host = !perf_event_has(event, EVENT_EXCLUDE_HOST),
               guest = !perf_event_has(event, EVENT_EXCLUDE_GUEST);
    if (!kernel || !user || !hypervisor)
        text_format(letters, "%s%s%s", kernel ? "k" : "", user ? "u" : "", hypervisor ? "h" : "");
    text_add_n(letters, "ppp", event->flags >> EVENT_PRECISE & 3);
    if (!host && guest)
        text_add(letters, "G");
    /* perf itself leaves out guests with "u" and "k", though the user never typed an "H". */
    else if (host && !guest && event->flags >> EVENT_PRECISE & 3)
        text_add(letters, "H");
}

char *perf_event_name(const struct perf_event *event)
{
    if (event->name)
        return copy_string(event->name);
    struct text name = {0}, letters = {0};
    add_base_name(&name, event);
    add_modifiers(&letters, event);
    const uint32_t core = event->type == PERF_TYPE_HARDWARE ? (uint32_t)(event->config >> 32) : 0;
    char *whole =
        core ? format_string("pmu%" PRIu32 "/%s/%s", core, name.data, text_string(&letters))
             : format_string("%s%s%s", name.data, letters.length ? ":" : "", text_string(&letters));
    text_free(&name);
    text_free(&letters);
    return whole;
}

bool perf_event_is_clock(const struct perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool perf_event_lacks_periods(const struct perf_event *event)
{
    return !(event->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) &&
           perf_event_has(event, EVENT_FREQUENCY) && !perf_event_is_clock(event) &&
           !event->is_off_cpu;
}

/* For a sample that does not give its own. */
static uint64_t usual_period(const struct perf_event *event)
{
    if (!perf_event_has(event, EVENT_FREQUENCY))
        return event->period;
    return perf_event_is_clock(event) && event->period ? SECOND / event->period : 1;
}

/* ---- Records ---- */

/* The size of a run of one-word fields, of which those in `mask` are present. */
static uint64_t size_of(uint64_t mask)
{
    uint64_t size = 0;
    for (; mask; mask &= mask - 1)
        size += WORD;
    return size;
}

uint32_t perf_record_event(const struct perf_events *events, const struct perf_record *record)
{
    if (events->list.count <= 1)
        return events->list.count ? 0 : NO_ID;
    const struct perf_event *first = &events->list.items[0];
    const uint64_t fields = first->sample_type;
    const bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
        (!is_sample && !perf_event_has(first, EVENT_SAMPLE_ID_ALL)))
        return 0;
    const uint64_t in_the_way =
        is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                  : PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID;
    const uint64_t gap = fields & PERF_SAMPLE_IDENTIFIER ? 0 : size_of(fields & in_the_way);
    const uint64_t id = word_at(record->body, is_sample ? RECORD_HEADER_SIZE + gap
                                                        : record->body.size - WORD - gap);
    return id ? idmap_get(&events->by_id, id) : 0;
}

uint64_t perf_record_time(const struct perf_event *event, const struct perf_record *record)
{
    const uint64_t fields = event->sample_type;
    const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    const uint64_t after =
        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    if (!(fields & PERF_SAMPLE_TIME))
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        return word_at(record->body, RECORD_HEADER_SIZE + size_of(fields & before));
    if (!perf_event_has(event, EVENT_SAMPLE_ID_ALL))
        return 0;
    return word_at(record->body, record->body.size - WORD - size_of(fields & after));
}

bool perf_record_thread(const struct perf_event *event, const struct perf_record *record,
                        int32_t *pid, int32_t *tid)
{
    const uint64_t trailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                             PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct cursor c = at(record->body, record->body.size - size_of(event->sample_type & trailer));
    *pid = (int32_t)cursor_u32(&c);
    *tid = (int32_t)cursor_u32(&c);
    return !c.failed && event->sample_type & PERF_SAMPLE_TID &&
           perf_event_has(event, EVENT_SAMPLE_ID_ALL);
}

static inline struct cursor take_items(struct cursor *c, uint64_t count, uint64_t item_size)
{
    const uint64_t size = count <= UINT32_MAX ? count * item_size : UINT64_MAX;
    const uint8_t *data = cursor_take(c, size);
    return (struct cursor){.data = data, .size = data ? (size_t)size : 0, .swap = c->swap};
}

static struct cursor take_counters(struct cursor *c, uint64_t format)
{
    const uint64_t times = size_of(format & COUNTER_TIMES);
    const uint64_t each = WORD + size_of(format & (PERF_FORMAT_ID | READ_HAS_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return take_items(c, 1, each + times);
    const uint64_t count = cursor_u64(c);
    cursor_take(c, times);
    return take_items(c, count, each);
}

bool perf_next_counter(const struct perf_event *event, struct cursor *counters,
                       struct perf_counter *counter)
{
    const uint64_t format = event->read_format;
    counter->total = cursor_u64(counters);
    if (!(format & PERF_FORMAT_GROUP))
        cursor_take(counters, size_of(format & COUNTER_TIMES));
    counter->id = cursor_u64(counters);
    cursor_take(counters, size_of(format & READ_HAS_LOST));
    return !counters->failed;
}

static struct cursor take_branches(struct cursor *c, uint64_t type)
{
    const uint64_t count = cursor_u64(c);
    cursor_take(c, size_of(type & PERF_SAMPLE_BRANCH_HW_INDEX));
    const struct cursor branches = take_items(c, count, BRANCH_SIZE);
    take_items(c, count, size_of(type & BRANCH_HAS_COUNTERS));
    return branches;
}

static struct cursor take_stack(struct cursor *c, bool *is_short)
{
    struct cursor stack = take_items(c, cursor_u64(c), 1);
    const uint64_t valid = stack.size ? cursor_u64(c) : 0;
    *is_short = valid < stack.size;
    stack.size = (size_t)MINIMUM(stack.size, valid);
    return stack;
}

/* The sample itself is of the thread that is leaving the CPU. The wait is of the one that gets it.
 */
static bool read_wait(struct cursor raw, struct perf_sample *sample)
{
    sample->pid = (int32_t)cursor_u32(&raw);
    sample->tid = (int32_t)cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    sample->chain = take_items(&raw, cursor_u64(&raw), WORD);
    sample->ip = word_at(sample->chain, WORD);
    sample->mode = PERF_RECORD_MISC_USER;
    return !raw.failed;
}

/* Stops after the user stack, so that fields added since make no difference. */
bool perf_sample_parse(const struct perf_event *event, const struct perf_record *record,
                       struct perf_sample *sample)
{
    const uint64_t fields = event->sample_type;
    const struct cursor none = {0};
    struct cursor c = record->body;
    sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    cursor_take(&c, size_of(fields & PERF_SAMPLE_IDENTIFIER));
    sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&c) : 0;
    sample->pid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(&c) : UNKNOWN_NUMBER;
    sample->tid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(&c) : UNKNOWN_NUMBER;
    sample->time = fields & PERF_SAMPLE_TIME ? cursor_u64(&c) : 0;
    if (!sample->time || sample->time >= SUMMED_WAITS_TIME)
        sample->time = NO_TIME;
    sample->address = fields & PERF_SAMPLE_ADDR ? cursor_u64(&c) : 0;
    cursor_take(&c, size_of(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    sample->cpu = fields & PERF_SAMPLE_CPU ? cursor_u32(&c) : NO_ID;
    cursor_take(&c, fields & PERF_SAMPLE_CPU ? sizeof(uint32_t) : 0);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&c) : usual_period(event);
    sample->counters = fields & PERF_SAMPLE_READ ? take_counters(&c, event->read_format) : none;
    sample->chain = fields & PERF_SAMPLE_CALLCHAIN ? take_items(&c, cursor_u64(&c), WORD) : none;
    sample->deferred = none;
    sample->raw = fields & PERF_SAMPLE_RAW ? take_items(&c, cursor_u32(&c), 1) : none;
    sample->branches =
        fields & PERF_SAMPLE_BRANCH_STACK ? take_branches(&c, event->branch_type) : none;
    sample->register_abi = fields & PERF_SAMPLE_REGS_USER ? cursor_u64(&c) : 0;
    sample->registers =
        sample->register_abi ? take_items(&c, 1, size_of(event->user_registers)) : none;
    sample->stack_is_short = false;
    sample->stack =
        fields & PERF_SAMPLE_STACK_USER ? take_stack(&c, &sample->stack_is_short) : none;
    return !c.failed && (!event->is_off_cpu || !sample->raw.size || read_wait(sample->raw, sample));
}

bool perf_mapping_parse(const struct perf_record *record, struct mapped *mapped)
{
    struct cursor c = record->body;
    *mapped = (struct mapped){.in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                           PERF_RECORD_MISC_KERNEL,
                              .pid = (int32_t)cursor_u32(&c)};
    cursor_u32(&c); /* tid */
    mapped->start = cursor_u64(&c);
    mapped->end = end_of_range(mapped->start, cursor_u64(&c));
    mapped->offset = cursor_u64(&c);
    if (record->type == PERF_RECORD_MMAP2) {
        const uint8_t id_size = cursor_u8(&c);
        cursor_take(&c, 3);
        cursor_copy(&c, mapped->id.bytes, LONGEST_BUILD_ID);
        cursor_u64(&c); /* protection and flags */
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            mapped->id.size = MINIMUM(id_size, LONGEST_BUILD_ID);
    }
    mapped->path = cursor_string(&c);
    return !c.failed;
}
