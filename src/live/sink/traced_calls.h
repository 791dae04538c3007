/* traced_calls.h - a traced function's calls into arcs, which count them, and into model/traced.h.
 */
#ifndef PROFTUI_SINK_TRACED_CALLS_H
#define PROFTUI_SINK_TRACED_CALLS_H

#include "live/events.h"
#include "model/profile.h"
#include "symbols/signature.h"

struct sink;

/* The calls that one thread made from one place. */
struct call_tally {
    thread_id thread;
    arc_id arc;
    uint64_t in_burst;
    double uncounted; /* not yet in the arcs */
};

typedef ARRAY(struct call_tally) call_tallies;

struct found_function {
    function_id function;
    bool is_counted_by_pg; /* so the arcs have its calls already */
};

/* All zeros is a new one. */
struct traced_calls {
    const char *asked_name;             /* the latest, from profile_string; or NULL */
    ARRAY(struct found_function) found; /* by that name: each program can have its own */
    frame_id entry;                     /* that `signature` is of */
    struct signature signature;
    call_tallies tallies;
    struct idmap place_of_tally;
    struct tracing_quality_event quality;
};

/* For the events of exact calls. */
void traced_calls_take(struct sink *sink, const struct live_event *event);
/* For each stack that a sample or a wait shows. */
void traced_calls_see_stack(struct sink *sink, const struct live_event *event, stack_id stack);
void traced_calls_end_round(struct sink *sink, uint64_t time);
/* As samples_move_threads. */
void traced_calls_move_threads(struct traced_calls *calls, const thread_id *heirs);
void traced_calls_free(struct traced_calls *calls);
void traced_calls_describe(struct sink *sink);

#endif
