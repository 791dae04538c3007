/* events.h - the events of a recording, and the layouts that they give its records. */
#ifndef PROFTUI_PERF_EVENTS_H
#define PROFTUI_PERF_EVENTS_H

#include "load/native/images.h"
#include "load/perf/abi.h"
#include "load/perf/conventions.h"

enum { MOST_EVENTS = 4096 };

/* Bit numbers in an event's `flags`. */
enum perf_event_flag {
    EVENT_INHERIT = 1,
    EVENT_EXCLUDE_USER = 4,
    EVENT_EXCLUDE_KERNEL = 5,
    EVENT_EXCLUDE_HYPERVISOR = 6,
    EVENT_FREQUENCY = 10,
    EVENT_PRECISE = 15, /* and the next */
    EVENT_SAMPLE_ID_ALL = 18,
    EVENT_EXCLUDE_HOST = 19,
    EVENT_EXCLUDE_GUEST = 20,
    EVENT_USE_CLOCK = 25,
    EVENT_CONTEXT_SWITCH = 26,
};

struct perf_event {
    uint32_t type;
    uint64_t config, period, flags;
    uint64_t sample_type, read_format, branch_type, user_registers;
    uint32_t copy_size; /* of the stack, as it was asked for */
    struct depth_limit depth;
    size_t most_branches; /* in any sample so far */
    bool is_unwound;      /* its chains were made from those copies, which are left out */
    bool is_off_cpu;      /* a sample is a wait, and its period the time waited */
    bool monotonic;       /* its times are on CLOCK_MONOTONIC */
    char *name;           /* NULL until the recording gives one */

    metric_id metric; /* NO_ID until samples come */
    metric_id sum;    /* with the other kind of core, or NO_ID */
    const char *sum_name;
    bool owns_metric;
    uint64_t samples;
};

/* All zeros is an empty table. */
struct perf_events {
    ARRAY(struct perf_event) list;
    struct idmap by_id;
};

static inline bool perf_event_has(const struct perf_event *event, enum perf_event_flag flag)
{
    return event->flags >> flag & 1;
}

/* `attr` is a perf_event_attr of any age, and `ids` a run of 64-bit ids. */
bool perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids);
void perf_events_free(struct perf_events *events);

void perf_event_rename(struct perf_event *event, const char *name);
/* The recorded name, or the one that perf would make up. The caller frees it. */
RETURNS_MEMORY char *perf_event_name(const struct perf_event *event);
bool perf_event_is_clock(const struct perf_event *event);
/* After `perf record --no-period`, the kernel alone knew what each sample stood for. */
bool perf_event_lacks_periods(const struct perf_event *event);

static inline bool perf_event_has_stacks(const struct perf_event *event)
{
    return event->sample_type & PERF_SAMPLE_CALLCHAIN || event->is_off_cpu;
}

/* The event that a record of the kernel's belongs to, or NO_ID. */
uint32_t perf_record_event(const struct perf_events *events, const struct perf_record *record);
/* 0 if it has none. */
uint64_t perf_record_time(const struct perf_event *event, const struct perf_record *record);

/* False if it does not say whose it is. For any record but a sample. */
bool perf_record_thread(const struct perf_event *event, const struct perf_record *record,
                        int32_t *pid, int32_t *tid);

/* The cursors point into the record, and are empty for absent fields. */
struct perf_sample {
    uint8_t mode; /* PERF_RECORD_MISC_USER and so on */
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t ip, time, address, period;
    struct cursor counters; /* see perf_next_counter */
    struct cursor chain, raw, branches;
    struct cursor deferred; /* the user's part of the chain, if it came in a record of its own */
    uint64_t register_abi;
    struct cursor registers, stack;
    bool stack_is_short; /* of the room that it had */
};

struct perf_counter {
    uint64_t id, total;
};

bool perf_sample_parse(const struct perf_event *event, const struct perf_record *record,
                       struct perf_sample *sample);
/* Takes the next of the running totals that were read with a sample. */
bool perf_next_counter(const struct perf_event *event, struct cursor *counters,
                       struct perf_counter *counter);

static inline uint64_t end_of_range(uint64_t start, uint64_t length)
{
    return start + length < start ? UINT64_MAX : start + length;
}

/* For PERF_RECORD_MMAP and MMAP2. The path points into the record. */
bool perf_mapping_parse(const struct perf_record *record, struct mapped *mapped);

#endif
