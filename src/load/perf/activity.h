/* activity.h - the record in which our own recordings keep what threads did between samples.
 *
 * It poses as RECORD_EVENT_TYPE, which perf no longer writes and passes over in silence. */
#ifndef PROFTUI_PERF_ACTIVITY_H
#define PROFTUI_PERF_ACTIVITY_H

#include "load/perf/abi.h"
#include "model/samples.h"

/* "proftui1", where an event's config would be. */
#define ACTIVITY_MARK UINT64_C(0x31697574666f7270)

enum { MOST_ACTIVITY_FRAMES = 8000 };

enum activity_flag {
    ACTIVITY_IS_CUT = 1 << 0,  /* its chain does not reach the root */
    ACTIVITY_IS_LAST = 1 << 1, /* the thread has ended */
};

/* See struct activity_record. One with no duration only says that waits are being recorded. */
struct perf_activity {
    struct perf_event_header header;
    uint64_t mark;
    uint8_t empty_name;
    uint8_t state; /* enum thread_state, whose numbers are therefore fixed */
    uint16_t flags;
    uint32_t waits;
    int32_t pid, tid;
    uint64_t from, to, duration;
    /* The rest of the record is the pc and the return addresses. */
};

_Static_assert(WAITING_CPU == 2 && WAITING_OTHER == 10, "saved files hold these numbers");

static inline bool perf_record_is_activity(const struct perf_record *record)
{
    struct cursor c = record->body;
    return record->type == RECORD_EVENT_TYPE && cursor_u64(&c) == ACTIVITY_MARK;
}

/* Leaves `c` at the chain. */
static inline bool perf_activity_parse(struct cursor *c, struct perf_activity *activity)
{
    activity->mark = cursor_u64(c);
    activity->empty_name = cursor_u8(c);
    activity->state = cursor_u8(c);
    activity->flags = cursor_u16(c);
    activity->waits = cursor_u32(c);
    activity->pid = (int32_t)cursor_u32(c);
    activity->tid = (int32_t)cursor_u32(c);
    activity->from = cursor_u64(c);
    activity->to = cursor_u64(c);
    activity->duration = cursor_u64(c);
    return !c->failed && activity->state <= WAITING_OTHER && activity->state != THREAD_ASLEEP;
}

#endif
