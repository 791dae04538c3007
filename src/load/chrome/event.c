#include "load/chrome/event.h"

enum place {
    BARE_LIST = V8_PLACE_COUNT,
    NAMED_LIST,
    CLANG_START,
    EVENT,
    PHASE,
    TIME,
    DURATION,
    ARGUMENTS,
    ARGUMENT_LINE,
    TEXT, /* plus an event_text */
};

/* The object around the list is read as an event with no phase. So events with no list around them,
 * as after damage, are read too. */
static const struct json_member members[] = {
    {JSON_TOP, NULL, JSON_ARRAY, BARE_LIST},
    {JSON_TOP, NULL, JSON_OBJECT, EVENT},
    {BARE_LIST, NULL, JSON_OBJECT, EVENT},
    {NAMED_LIST, NULL, JSON_OBJECT, EVENT},
    {EVENT, "traceEvents", JSON_ARRAY, NAMED_LIST},
    {EVENT, "beginningOfTime", JSON_SCALAR, CLANG_START},
    {EVENT, "ph", JSON_SCALAR, PHASE},
    {EVENT, "ts", JSON_SCALAR, TIME},
    {EVENT, "dur", JSON_SCALAR, DURATION},
    {EVENT, "name", JSON_SCALAR, TEXT + EVENT_NAME},
    {EVENT, "cat", JSON_SCALAR, TEXT + EVENT_CATEGORY},
    {EVENT, "pid", JSON_SCALAR, TEXT + EVENT_PID},
    {EVENT, "tid", JSON_SCALAR, TEXT + EVENT_TID},
    {EVENT, "id", JSON_SCALAR, TEXT + EVENT_ID},
    {EVENT, "args", JSON_OBJECT, ARGUMENTS},
    {ARGUMENTS, "name", JSON_SCALAR, TEXT + ARGUMENT_NAME},
    {ARGUMENTS, "detail", JSON_SCALAR, TEXT + ARGUMENT_DETAIL},
    {ARGUMENTS, "avg ms", JSON_SCALAR, TEXT + ARGUMENT_AVERAGE},
    {ARGUMENTS, "filename", JSON_SCALAR, TEXT + ARGUMENT_FILE},
    {ARGUMENTS, "line", JSON_SCALAR, ARGUMENT_LINE},
    {ARGUMENTS, "data", JSON_OBJECT, V8_PROFILE},
    {V8_PROFILE, "cpuProfile", JSON_OBJECT, V8_PROFILE},
    V8_MEMBERS,
};

static void begin(void *state, int place)
{
    struct trace_event *event = state;
    if (place < V8_PLACE_COUNT)
        v8_chunk_begin(&event->chunk, place);
    else if (place == EVENT)
        trace_event_clear(event);
    event->is_bare_list |= place == BARE_LIST;
}

static bool take_time(struct trace_event *event, struct json_scalar value, int64_t *time)
{
    enum { MICROSECOND_DECIMALS = 3 };
    const bool is_time =
        json_number(value, MICROSECOND_DECIMALS, time) && (uint64_t)llabs(*time) < LATEST_TIME;
    event->is_unreadable |= !is_time && value.text.length;
    return is_time;
}

static void take(void *state, int place, struct json_scalar value)
{
    struct trace_event *event = state;
    int64_t line;
    if (place >= TEXT) {
        text_clear(&event->texts[place - TEXT]);
        text_add_n(&event->texts[place - TEXT], value.text.text,
                   strnlen(value.text.text, MINIMUM(value.text.length, LONGEST_NAME / 8)));
    } else if (place == PHASE) {
        event->phase = (char)(value.text.length == 1 ? *value.text.text : '?');
    } else if (place == TIME) {
        event->has_time = take_time(event, value, &event->time);
    } else if (place == DURATION) {
        event->has_duration = take_time(event, value, &event->duration) && event->duration >= 0;
    } else if (place == ARGUMENT_LINE) {
        event->line =
            json_number(value, 0, &line) && line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
    } else if (place == CLANG_START) {
        event->is_from_clang = true;
    } else {
        v8_chunk_take(&event->chunk, place, value);
    }
}

static void end(void *state, int place, bool is_whole)
{
    struct trace_event *event = state;
    if (place < V8_PLACE_COUNT)
        v8_chunk_end(&event->chunk, place, is_whole);
    if (place != EVENT)
        return;
    if (is_whole && event->phase)
        event->handle(event->state, event);
    event->phase = 0;
}

const struct json_schema trace_schema = {members, COUNT_OF(members),        begin, take,
                                         end,     .allows_last_comma = true};

bool starts_as_trace(struct bytes head)
{
    const uint64_t places = json_places_in(&trace_schema, head);
    const uint64_t in_events = JSON_BIT(TIME) | JSON_BIT(TEXT + EVENT_PID);
    return places & JSON_BIT(NAMED_LIST) || (places & JSON_BIT(PHASE) && places & in_events);
}

void trace_event_clear(struct trace_event *event)
{
    for (size_t i = 0; i < EVENT_TEXT_COUNT; i++)
        if (event->texts[i].length)
            text_clear(&event->texts[i]);
    event->phase = 0;
    event->line = 0;
    event->has_time = event->has_duration = event->is_unreadable = false;
    v8_chunk_clear(&event->chunk);
}

void trace_event_free(struct trace_event *event)
{
    for (size_t i = 0; i < EVENT_TEXT_COUNT; i++)
        text_free(&event->texts[i]);
    v8_chunk_free(&event->chunk);
}
