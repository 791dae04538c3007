/* traced.h - the calls of functions that were timed exactly, in a run that was otherwise sampled.
 *
 * Their counts are in the arcs. Here each has the lengths of all its calls, to within 1%, and the
 * longest calls themselves. */
#ifndef PROFTUI_TRACED_H
#define PROFTUI_TRACED_H

#include "base/array.h"
#include "model/ids.h"

enum { TRACED_ARGUMENTS = 3, CALL_RESULT = TRACED_ARGUMENTS, CALL_VALUES };
/* 64 to each doubling. */
enum { FINE_LENGTH_CLASSES = 64 * 59 };

struct call_values {
    int64_t list[CALL_VALUES];
    uint8_t known; /* a bit for each */
};

/* Its times are on the timeline. */
struct timed_call {
    uint64_t from, to;
    series_id series; /* any of the thread's */
    stack_id stack;   /* only the caller and the function */
    struct call_values values;
};

/* Snapshots hold these numbers. Each is less sure than the one before. */
enum count_certainty { COUNT_EXACT, COUNT_ESTIMATED, COUNT_AT_LEAST };

struct traced_function {
    function_id function;
    const char *asked_name; /* from profile_string */
    enum count_certainty certainty;
    bool are_lengths_partial; /* the calls that were timed may not stand for the others */
    uint64_t seen;            /* calls that began, timed or not */
    uint64_t timed, total_length, least_length;
    uint64_t resolution;            /* of a shorter length, only that is known */
    ARRAY(uint64_t) counts;         /* by fine_length_class */
    ARRAY(struct timed_call) calls; /* in no order */
    uint64_t shortest_kept;
};

typedef ARRAY(struct traced_function) traced_functions;

/* Adds it if new. The pointer is good until the next is added. */
struct traced_function *traced_function(traced_functions *traced, function_id function);
/* Adds a call to the lengths. */
void traced_count_length(struct traced_function *traced, uint64_t length);
/* Keeps a call, unless it is among the shorter of too many. */
void traced_keep_call(struct traced_function *traced, struct timed_call call);
size_t fine_length_class(uint64_t length);
/* The length in the middle of the class. */
uint64_t fine_class_length(size_t class);

/* As trace_delay and trace_move_series. */
void traced_delay(traced_functions *traced, const int64_t *delays);
void traced_move_series(traced_functions *traced, const series_id *moved);
void traced_free(traced_functions *traced);

#endif
