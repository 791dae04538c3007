/* names.h - what a trace's events are called, and the frames that they stand for. */
#ifndef PROFTUI_CHROME_NAMES_H
#define PROFTUI_CHROME_NAMES_H

#include "load/chrome/event.h"

/* Ids of `texts`. */
struct event_name {
    uint32_t name, category, detail, file, line;
};

/* All zeros is an empty table. */
struct event_names {
    struct pool texts;
    ARRAY(struct event_name) list;
    struct idtable index;
    ARRAY(frame_id) frames; /* by name, plus one */
};

uint32_t event_names_text(struct event_names *names, struct line text);
uint32_t event_names_add(struct event_names *names, const struct trace_event *event);
/* Only the end of a file tells that it is clang's, so ask for frames after that. */
frame_id event_names_frame(struct event_names *names, uint32_t id, struct profile *profile,
                           bool is_from_clang);
void event_names_free(struct event_names *names);

#endif
