/* python_frames.h - the Python frames of a thread that stands still.
 *
 * The agent uses it in a signal handler, so it does not allocate. A frame gives its function by a
 * hash of the name and place, and each function is described before the first frame of it. */
#ifndef PROFTUI_AGENT_PYTHON_FRAMES_H
#define PROFTUI_AGENT_PYTHON_FRAMES_H

#include "agent/shared/python_objects.h"

enum { MOST_PYTHON_FRAMES = 4096, PYTHON_NAME_SIZE = 512, PYTHON_PATH_SIZE = 4096 };

enum python_frame_kind {
    PYTHON_CALL, /* its key is a function's */
    /* Ends the calls that one native _PyEval_EvalFrameDefault runs. Its key is an address in that
     * native frame, or 0 before 3.11. */
    PYTHON_ENTRY,
    PYTHON_TOO_DEEP,  /* last: there were more */
    PYTHON_UNSETTLED, /* first: the calls within the next one changed as they were read */
};

struct python_frame {
    uint64_t key;
    uint32_t line;
    uint16_t kind;
    /* The low bits of a call's instruction pointer, and where its frame keeps that. */
    uint16_t instruction;
    uint64_t instruction_address;
};

/* Its name and its file follow, each with a NUL. */
struct python_function {
    uint64_t key, first_line;
};

/* Start with all zeros but the first two. One thread uses it at a time. */
struct python_reader {
    /* False if it could not be sent. */
    bool (*describe)(void *receiver, const struct python_function *function, size_t size);
    void *receiver;

    uint32_t depth;
    struct python_frame frames[MOST_PYTHON_FRAMES]; /* innermost first */

    /* Lossy caches. A code object is good only for the walk that read it. */
    uint64_t walk;
    struct python_code {
        uint64_t address, walk, key;
        uint64_t name, file, lines;
        uint32_t first_line, first_traceable;
    } codes[64];
    struct python_place {
        uint64_t key;
        uint64_t function;
        uint32_t line;
    } places[2048];
    uint64_t described[2048];

    struct {
        struct python_function head;
        char text[PYTHON_NAME_SIZE + PYTHON_PATH_SIZE];
    } function;
};

/* Whether the thread, given by its PyThreadState, is within any Python code. */
bool python_has_frames(const struct python_memory *memory, uint64_t thread);
/* Sets `frames` and `depth`, and returns the second. That is 0 if any frame makes no sense. */
uint32_t python_walk(struct python_reader *reader, const struct python_memory *memory,
                     uint64_t thread);

#endif
