#include "live/python/interpreter.h"

#include <pthread.h>

#include "agent/shared/python_frames.h"
#include "live/python/exports.h"

enum {
    MOST_IMAGES = 2,
    MOST_INTERPRETERS = 256,
    MOST_STATES = 1 << 14,
    /* glibc's is about 2,300 bytes, and the smallest stack keeps two of them far apart. */
    LARGEST_PTHREAD = 4096,
    /* The GIL ends in two condition variables, each with its mutex. */
    GIL_SIZE = PYTHON_GIL_CONDITION + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)),
};

struct loaded_images {
    const struct python_memory *memory;
    struct export_table tables[MOST_IMAGES];
    size_t count;
};

/* The program comes first, since it may have a copy of the library's variable. */
static uint64_t find_symbol(const struct loaded_images *images, const char *name)
{
    uint64_t address = 0;
    for (size_t i = 0; i < images->count && !address; i++)
        address = exports_find(images->memory, &images->tables[i], name);
    return address;
}

static uint64_t real_offset(const struct python_interpreter *python, uint16_t in_layout)
{
    return python->memory.layout->minor >= 13
               ? python_word(&python->memory, python->runtime, in_layout)
               : in_layout;
}

bool interpreter_open(struct python_interpreter *python, const uint64_t *images, size_t count)
{
    struct python_memory *memory = &python->memory;
    struct loaded_images loaded = {.memory = memory};
    for (size_t i = 0; i < count && i < MOST_IMAGES; i++)
        loaded.count += exports_open(memory, images[i], &loaded.tables[loaded.count]);
    if (!(memory->code_type = find_symbol(&loaded, "PyCode_Type")))
        return false;
    const uint64_t version = find_symbol(&loaded, "Py_Version");
    python->build = (struct python_build){
        (uint32_t)python_word(memory, version, 0), find_symbol(&loaded, "PyCMethod_New") != 0,
        find_symbol(&loaded, "Py_NewRef") != 0, find_symbol(&loaded, "_Py_DecRefShared") != 0,
        find_symbol(&loaded, "_Py_ForgetReference") != 0};
    /* The dynamic linker may still be at work. */
    if (version && !python->build.version)
        return false;
    python->runtime = find_symbol(&loaded, "_PyRuntime");
    const struct python_layout *layout = python_layout_of(python->build);
    if ((memory->layout = python->runtime ? layout : NULL)) {
        python->first_interpreter = real_offset(python, layout->first_interpreter);
        python->next_interpreter = real_offset(python, layout->next_interpreter);
        python->first_thread = real_offset(python, layout->first_thread);
        python->modules = real_offset(python, layout->modules);
    }
    return !memory->layout || (python->first_interpreter && python->first_thread);
}

static uint64_t newest_interpreter(const struct python_interpreter *python)
{
    return python_word(&python->memory, python->runtime, python->first_interpreter);
}

uint64_t interpreter_main(const struct python_interpreter *python)
{
    uint64_t oldest = 0, next = newest_interpreter(python);
    for (int i = 0; next && i < MOST_INTERPRETERS; i++)
        next = python_word(&python->memory, oldest = next, python->next_interpreter);
    return oldest;
}

/* The kernel's tid is there only from 3.11 on, and may be the parent's after a fork. */
bool interpreter_thread_has(const struct python_interpreter *python,
                            const struct python_thread *thread, uint64_t state)
{
    const struct python_memory *memory = &python->memory;
    const struct python_layout *layout = memory->layout;
    if (thread->descriptor)
        return thread->descriptor - python_word(memory, state, layout->thread_id) < LARGEST_PTHREAD;
    return layout->thread_native_id && thread->own_tid &&
           python_word(memory, state, layout->thread_native_id) == (uint64_t)thread->own_tid;
}

static bool runs_in(const struct python_interpreter *python, const struct python_thread *thread,
                    uint64_t state)
{
    return interpreter_thread_has(python, thread, state) &&
           python_has_frames(&python->memory, state);
}

uint64_t interpreter_find_thread(const struct python_interpreter *python,
                                 struct python_thread *thread)
{
    const struct python_memory *memory = &python->memory;
    if (runs_in(python, thread, thread->state))
        return thread->state;
    uint64_t interpreter = newest_interpreter(python);
    for (int i = 0, states = 0; interpreter && i < MOST_INTERPRETERS; i++) {
        for (uint64_t state = python_word(memory, interpreter, python->first_thread);
             state && states++ < MOST_STATES;
             state = python_word(memory, state, memory->layout->next_thread))
            if (runs_in(python, thread, state))
                return thread->state = state;
        interpreter = python_word(memory, interpreter, python->next_interpreter);
    }
    return thread->state = 0;
}

uint64_t interpreter_gil(const struct python_interpreter *python, uint64_t state)
{
    const struct python_memory *memory = &python->memory;
    const struct python_layout *layout = memory->layout;
    if (layout->minor < 12)
        return python->runtime + layout->gil;
    /* A thread that has yet to run any code has no state that we know of. */
    return python_word(memory,
                       state ? python_word(memory, state, PYTHON_THREAD_INTERPRETER)
                             : interpreter_main(python),
                       layout->gil);
}

uint64_t interpreter_gil_at(const struct python_interpreter *python, uint64_t state, uint64_t futex)
{
    const uint64_t gil = interpreter_gil(python, state);
    return futex - gil < GIL_SIZE ? gil : 0;
}

uint64_t interpreter_gil_holder(const struct python_interpreter *python, uint64_t gil)
{
    return (int32_t)python_word(&python->memory, gil, PYTHON_GIL_IS_LOCKED) > 0
               ? python_word(&python->memory, gil, PYTHON_GIL_HOLDER)
               : 0;
}
