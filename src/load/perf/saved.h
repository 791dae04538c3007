/* saved.h - what the perf.data of --save holds beyond perf's own records. Users keep these files,
 * so the numbers here never change.
 *
 * A sample has its finished call chain, and in its address field why that is cut.
 *
 * Waits, and running time that has no sample, are in a record of our own. It has the type
 * RECORD_EVENT_TYPE, which perf no longer writes and passes over in silence.
 *
 * A Python frame has no address. The chains give it one at which no code is mapped, and another
 * record of that type says what it stands for. */
#ifndef PROFTUI_PERF_SAVED_H
#define PROFTUI_PERF_SAVED_H

#include "load/advice.h"
#include "load/perf/abi.h"

/* "proftui1", where an event's config would be. */
#define ACTIVITY_MARK UINT64_C(0x31697574666f7270)
/* "proftui2" */
#define NAMED_FRAME_MARK UINT64_C(0x32697574666f7270)
#define FIRST_NAMED_FRAME (UINT64_C(1) << 47)
/* The first release had no address field, and ended a cut chain in this: once if the copy of the
 * stack ran out, three times if it was empty, and otherwise twice. */
#define FIRST_RELEASE_CUT_MARK ((uint64_t)PERF_CONTEXT_USER)

enum { MOST_SAVED_FRAMES = 8000 };

enum activity_flag {
    ACTIVITY_IS_CUT = 1 << 0,  /* its chain does not reach the root */
    ACTIVITY_IS_LAST = 1 << 1, /* the thread has ended */
    /* It applies at its place in the file, and running time counts in the clock's metric. The first
     * release did not set it: its records apply at their `to`, and count only in wall. */
    ACTIVITY_IS_IN_ORDER = 1 << 2,
    ACTIVITY_IS_ESTIMATED = 1 << 3, /* as CALLERS_ESTIMATED */
    /* Before its chain comes the object's name: its size in 64 bits, and that many bytes. */
    ACTIVITY_HAS_OBJECT = 1 << 6,
    ACTIVITY_IS_BLOCKING = 1 << 7,
};

/* The two bits of the flags from here on are an enum unsampled_kind. */
enum { ACTIVITY_UNSAMPLED_SHIFT = 4 };

/* What follows the record's header: see struct activity_record. A call chain follows it. */
struct saved_activity {
    uint64_t mark;
    uint8_t empty_name;
    uint8_t state;
    uint16_t flags;
    uint32_t waits;
    int32_t pid, tid;
    uint64_t from, to, duration;
};

/* Likewise. The function's name and its file follow, each padded to 8 bytes. The file may be empty.
 */
struct saved_named_frame {
    uint64_t mark;
    uint64_t empty_name;
    uint64_t address; /* even. As a caller it has the next */
    uint32_t first_line, line;
};

struct native;

/* False if the record is of another kind. */
bool saved_take_named_frame(struct native *native, const struct perf_record *record);
bool perf_record_is_activity(const struct perf_record *record);
/* Leaves `c` at the chain. */
bool saved_activity_parse(struct cursor *c, struct saved_activity *activity);

uint8_t saved_code_of_state(enum thread_state state);
enum thread_state state_of_saved_code(uint8_t code);
uint64_t saved_code_of_cut(enum gap cut);
enum gap cut_of_saved_code(uint64_t code);

#endif
