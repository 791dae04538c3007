/* python.h - the calling thread's Python frames, in a process that has CPython linked in. */
#ifndef PROFTUI_AGENT_PYTHON_H
#define PROFTUI_AGENT_PYTHON_H

#include "agent/library/agent.h"

struct python_scratch;

struct python_stack {
    const struct python_frame *frames;
    uint32_t depth;
    struct python_scratch *scratch; /* which holds the frames; or NULL */
};

/* Once the channel is open. */
void python_start(void);
/* It is empty for a thread that runs no Python. These two are safe in a signal handler. */
struct python_stack python_take_stack(void);
void python_release_stack(struct python_stack stack);

#endif
