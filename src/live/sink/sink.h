/* sink.h - the one consumer of live events. It puts them in the profile, and in the file of --save.
 *
 * It runs on the worker's thread, and gets the events in the order of their times. */
#ifndef PROFTUI_SINK_H
#define PROFTUI_SINK_H

#include "live/events.h"
#include "live/plan.h"
#include "live/save.h"
#include "load/loader.h"

#define HEAP_FACTS "heap"

struct call_site_reader;

struct sink_options {
    const struct plan *plan;
    const struct save *save;
    const struct target_options *target;
    const char *command; /* as it was launched, with what we added; or NULL */
    pid_t first_pid;
    uint64_t start; /* no event is older, so a range of time keeps its place */
    struct call_site_reader *call_site_reader;
};

struct sink;

/* NULL if a file that the options name cannot be read. What they point to must outlast it. */
struct sink *sink_new(struct load_context *context, struct sink_options options,
                      struct error *error);
void sink_take(struct sink *sink, const struct live_event *event);
/* It has had every event up to this time. */
void sink_end_round(struct sink *sink, uint64_t time);
/* We are about to stop the command. */
void sink_note_stop(struct sink *sink, uint64_t time);
/* After the last round. `used` is the kernel's count for all that was watched. False, with the
 * error, if it could not save. */
bool sink_finish(struct sink *sink, uint64_t end, struct cpu_time used, struct error *error);
/* Adds the waits and gaps that it has held back to the profile. */
void sink_flush(struct sink *sink);
/* Brings names, notes and facts up to date. */
void sink_settle(struct sink *sink);

struct heap_size {
    uint64_t held, peak;
};

/* For METHOD_HEAP. */
struct heap_size sink_heap_size(const struct sink *sink);
/* Whether any event has been of that process. A run that was refused has no sink, and saw none. */
bool sink_has_seen(const struct sink *sink, pid_t pid);
/* The process's arguments or title, or NULL. */
const char *sink_command_of(const struct sink *sink, pid_t pid);
/* Accepts NULL. */
void sink_free(struct sink *sink);

#endif
