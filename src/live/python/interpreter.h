/* interpreter.h - a CPython in another process: its version, its threads and its GIL. */
#ifndef PROFTUI_PYTHON_INTERPRETER_H
#define PROFTUI_PYTHON_INTERPRETER_H

#include <sys/types.h>

#include "agent/shared/python_objects.h"

struct python_interpreter {
    struct python_memory memory; /* its layout is NULL if we cannot read this build */
    struct python_build build;
    uint64_t runtime; /* the address of _PyRuntime */
    /* As in the layout, but always the offsets themselves. */
    uint64_t first_interpreter, next_interpreter, first_thread, modules;
};

/* How a thread is told from others. Start with all zeros. */
struct python_thread {
    uint64_t descriptor; /* an address in its pthread; or 0 if libc does not tell */
    pid_t own_tid;       /* in its pid namespace */
    uint64_t state;      /* the PyThreadState that it last had; or 0 */
};

/* `memory.read` is set. `images` are the starts of its program, and of any libpython. False if it
 * has no Python. */
bool interpreter_open(struct python_interpreter *python, const uint64_t *images, size_t count);
/* The first that was made, or 0. */
uint64_t interpreter_main(const struct python_interpreter *python);

/* Whether that PyThreadState is the thread's. */
bool interpreter_thread_has(const struct python_interpreter *python,
                            const struct python_thread *thread, uint64_t state);
/* Brings `state` up to date, and returns it. 0 if the thread is in no Python code. */
uint64_t interpreter_find_thread(const struct python_interpreter *python,
                                 struct python_thread *thread);

uint64_t interpreter_gil(const struct python_interpreter *python, uint64_t state);
/* The thread's GIL, if the futex is part of that; or 0. */
uint64_t interpreter_gil_at(const struct python_interpreter *python, uint64_t state,
                            uint64_t futex);
/* A PyThreadState, or 0 while it is free. */
uint64_t interpreter_gil_holder(const struct python_interpreter *python, uint64_t gil);

#endif
