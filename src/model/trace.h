/* trace.h - samples, waits and calls with their own times, beside the rows that sum them.
 *
 * It is kept only when it is asked for, and is bounded. Once it is full, it keeps the recent past
 * whole, and of the time before that only the stalls. Of calls it keeps the longest. */
#ifndef PROFTUI_TRACE_H
#define PROFTUI_TRACE_H

#include "base/array.h"
#include "model/ids.h"

struct profile;

/* Snapshots hold these numbers. */
enum span_kind {
    SPAN_SAMPLE,  /* taken at `to` */
    SPAN_WAIT,    /* or several like it, one after another */
    SPAN_DIFFUSE, /* `value` is time that lay somewhere within it, ready to run or with no sample */
    SPAN_CALL,    /* with exact ends */
    SPAN_KIND_COUNT
};

/* Its times are on the timeline. */
struct span {
    uint64_t from, to, value;
    series_id series;
    stack_id stack;
    /* Only in tracks.h: the frames that go on from the span before, if the others are known to be
     * new calls; or NO_ID. */
    stack_id continued;
    uint16_t waits; /* how many began in it */
    uint8_t kind;
};

/* A time that one thread spent in one place. */
struct moment {
    uint64_t from, to;
    series_id series;     /* any of the thread's */
    uint32_t traced_call; /* its place among a traced function's calls, if it is one */
};

typedef ARRAY(struct moment) moment_list;

/* How many spans, and how many calls. A live run and a snapshot have the smaller. */
enum { SMALL_TRACE = 1 << 17, LARGE_TRACE = 1 << 22 };

/* All zeros keeps nothing. */
struct trace {
    size_t budget;
    ARRAY(struct span) spans, calls; /* in no order */
    uint64_t whole_from;             /* before this, the only spans are those of `old_stalls` */
    moment_list old_stalls;
    uint64_t shortest_call; /* those that were shorter are gone */
};

/* Just after the same has been added to the samples, with times on the clock that is fed from. */
void trace_add(struct profile *profile, struct span span);
static inline struct span sample_span(series_id series, stack_id stack, uint64_t time,
                                      uint64_t value)
{
    return (struct span){time, time, value, series, stack, .kind = SPAN_SAMPLE};
}

/* A copy within that budget. The caller frees it. */
struct trace trace_reduced(const struct profile *profile, size_t budget);
/* As samples_delay and samples_move_threads, for which they are. Both go by series. */
void trace_delay(struct trace *trace, const int64_t *delays);
void trace_move_series(struct trace *trace, const series_id *moved);
void trace_free(struct trace *trace);

#endif
