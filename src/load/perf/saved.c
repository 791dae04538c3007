#include "load/perf/saved.h"

#include <string.h>

#include "load/native/native.h"
#include "load/python_function.h"

/* A code is a place in one of these lists. */
static const enum thread_state states[] = {THREAD_RUNNING, WAITING_OTHER /* never saved */,
                                           WAITING_CPU,    WAITING_LOCK,
                                           WAITING_SLEEP,  WAITING_DISK,
                                           WAITING_PIPE,   WAITING_NETWORK,
                                           WAITING_POLL,   WAITING_CHILD,
                                           WAITING_OTHER,  WAITING_CONDITION,
                                           WAITING_JOIN};
static const enum gap cuts[] = {
    CUT_NOT,           CUT_BY_UNWINDING,      CUT_BY_COPY,          CUT_BY_EMPTY_COPY,
    CUT_BY_DEPTH,      CUT_BY_UNTOUCHED_PAGE, CUT_BY_ABSENT_BINARY, CUT_BY_MACHINE,
    CALLERS_ESTIMATED, CALLERS_SET_APART,     CUT_BY_LEAF};

bool saved_take_named_frame(struct native *native, const struct perf_record *record)
{
    struct profile *profile = native->profile;
    struct cursor c = record->body;
    if (record->type != RECORD_EVENT_TYPE || cursor_u64(&c) != NAMED_FRAME_MARK)
        return false;
    cursor_u64(&c);
    const uint64_t address = cursor_u64(&c);
    const uint32_t first_line = cursor_u32(&c), line = cursor_u32(&c);
    const char *name = cursor_string(&c);
    for (size_t size = strlen(name) + 1; size % 8; size++)
        cursor_u8(&c);
    const char *file = profile_string(profile, cursor_string(&c));
    if (!c.failed && *name)
        idmap_put(&native->named_frames, address / 2,
                  *file ? profile_frame_at_line(profile,
                                                python_function_in(profile, name, file, first_line),
                                                file, line)
                        : profile_named_frame(profile, NO_MODULE, name));
    return true;
}

bool perf_record_is_activity(const struct perf_record *record)
{
    struct cursor c = record->body;
    return record->type == RECORD_EVENT_TYPE && cursor_u64(&c) == ACTIVITY_MARK;
}

bool saved_activity_parse(struct cursor *c, struct saved_activity *activity)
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
    return !c->failed &&
           saved_code_of_state(state_of_saved_code(activity->state)) == activity->state;
}

uint8_t saved_code_of_state(enum thread_state state)
{
    uint8_t code = COUNT_OF(states) - 1;
    while (code && states[code] != state)
        code--;
    return code;
}

enum thread_state state_of_saved_code(uint8_t code)
{
    return code < COUNT_OF(states) ? states[code] : WAITING_OTHER;
}

uint64_t saved_code_of_cut(enum gap cut)
{
    for (size_t code = 0; code < COUNT_OF(cuts); code++)
        if (cuts[code] == cut)
            return code;
    return 1;
}

enum gap cut_of_saved_code(uint64_t code)
{
    return cuts[code < COUNT_OF(cuts) ? code : 1];
}
