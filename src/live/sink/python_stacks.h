/* python_stacks.h - puts a thread's Python frames among its native ones.
 *
 * Each native _PyEval_EvalFrameDefault runs some Python calls, which take its place:
 *
 *     native, innermost first            Python                    together
 *     inflate                                                      inflate
 *     zlib_decompress                                              zlib_decompress
 *     _PyEval_EvalFrameDefault           unpack:12, load:30, entry unpack:12, load:30
 *     _PyFunction_Vectorcall, map_next
 *     _PyEval_EvalFrameDefault           main:41, entry            main:41
 *     Py_RunMain                                                   Py_RunMain
 *
 * The interpreter's frames between two Python ones are left out. So are those that have no name,
 * and if it is stripped, all that are within a Python call. */
#ifndef PROFTUI_SINK_PYTHON_STACKS_H
#define PROFTUI_SINK_PYTHON_STACKS_H

#include "live/sink/processes.h"
#include "model/profile.h"

/* The most CPU time that one sample from outside stands for. */
#define LONGEST_PYTHON_SAMPLE (100 * MILLISECOND)

struct known_function {
    const char *name, *file; /* from profile_string */
    uint32_t first_line;
    function_id id; /* NO_ID until it is in a stack */
};

/* All zeros is a new one. */
struct python_stacks {
    ARRAY(struct known_function) functions;
    struct idmap by_key;
    ARRAY(frame_id) native; /* these two are of the stack in hand */
    ARRAY(size_t) hosts;    /* for each entry, the place of its native frame; or SIZE_MAX */
    uint64_t outside_time;  /* that the samples of python/sampler.h stand for */
    bool is_shown;          /* a Python has been found whose frames the samples have */
    bool has_warned;
};

/* For EVENT_PYTHON and EVENT_PYTHON_FUNCTION. */
void python_take(struct sink *sink, const struct live_event *event);
frame_id python_frame_id(struct sink *sink, const struct python_frame *frame);
/* Changes the stack in hand. `first_user_frame` is where the resolver's trail starts in that, or
 * SIZE_MAX if it was not unwound. */
void python_merge(struct sink *sink, const struct python_frame *frames, size_t depth,
                  size_t first_user_frame);
/* For a stack with no Python frames, such as one of the interpreter's start or end. */
void python_tidy(struct sink *sink);
void python_describe(struct sink *sink);
void python_stacks_free(struct python_stacks *python);

#endif
