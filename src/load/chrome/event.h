/* event.h - a trace's JSON, one event at a time. */
#ifndef PROFTUI_CHROME_EVENT_H
#define PROFTUI_CHROME_EVENT_H

#include "base/text.h"
#include "load/v8/chunk.h"

/* Each is empty if the event lacks it. Ids are texts, since some writers give names for them. */
enum event_text {
    EVENT_NAME,
    EVENT_CATEGORY,
    EVENT_PID,
    EVENT_TID,
    EVENT_ID,
    ARGUMENT_NAME,
    ARGUMENT_DETAIL,
    ARGUMENT_FILE,
    ARGUMENT_AVERAGE,
    EVENT_TEXT_COUNT
};

/* Start with `handle`, `state` and the chunk's profile set, and trace_event_clear. */
struct trace_event {
    void (*handle)(void *state, const struct trace_event *event);
    void *state;

    char phase;
    struct text texts[EVENT_TEXT_COUNT];
    int64_t time, duration; /* in nanoseconds */
    bool has_time, has_duration, is_unreadable;
    uint32_t line;
    struct v8_chunk chunk;

    /* Of the whole trace. */
    bool is_bare_list, is_from_clang;
};

/* Its state is a trace_event. */
extern const struct json_schema trace_schema;
bool starts_as_trace(struct bytes head);

static inline struct line event_text(const struct trace_event *event, enum event_text which)
{
    return (struct line){text_string(&event->texts[which]), event->texts[which].length};
}

void trace_event_clear(struct trace_event *event);
void trace_event_free(struct trace_event *event);

#endif
