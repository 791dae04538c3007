#include "agent/library/python.h"

#include "agent/library/channel.h"

/* The dynamic linker leaves these NULL in any other program. */
#define IF_PYTHON extern __attribute__((weak, visibility("default")))
IF_PYTHON const unsigned long Py_Version;
IF_PYTHON const char PyCode_Type[];
/* It only reads a thread-specific value. */
IF_PYTHON void *PyGILState_GetThisThreadState(void);
IF_PYTHON any_function PyCMethod_New, Py_NewRef, _Py_DecRefShared, _Py_ForgetReference;

enum { MOST_READERS = 64, PAGE_SLOTS = 128 };

/* Too large for a signal's stack. Few threads need one at the same time, so they share them. */
struct python_scratch {
    struct python_reader reader;
    atomic_flag *is_taken;
    uint64_t round;
    struct {
        uint64_t page, round;
    } readable[PAGE_SLOTS];
};

static const struct python_layout *layout;
static struct {
    atomic_flag is_taken;
    struct python_scratch *scratch; /* mapped when it is first needed */
} readers[MOST_READERS];

void python_start(void)
{
    if (!PyCode_Type || !PyGILState_GetThisThreadState)
        return;
    const struct python_build build = {&Py_Version ? (uint32_t)Py_Version : 0,
                                       PyCMethod_New != NULL, Py_NewRef != NULL,
                                       _Py_DecRefShared != NULL, _Py_ForgetReference != NULL};
    layout = python_layout_of(build);
    channel_send(AGENT_PYTHON, &build, sizeof build);
}

/* The interpreter may have been interrupted between freeing a frame and unlinking it. So the kernel
 * is asked about each page. The copy avoids memcpy, which a sanitizer would check. */
static bool read_own_memory(void *source, uint64_t address, void *to, size_t size)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) word;
    struct python_scratch *scratch = source;
    if (address < SMALLEST_PAGE || address + size < address)
        return false;
    for (uint64_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE;
         page++) {
        __typeof__(&scratch->readable[0]) known = &scratch->readable[page % PAGE_SLOTS];
        if ((known->page != page || known->round != scratch->round) &&
            !is_readable(page * SMALLEST_PAGE))
            return false;
        known->page = page;
        known->round = scratch->round;
    }
    size_t done = 0;
    for (; done + sizeof(word) <= size; done += sizeof(word))
        *(word *)((char *)to + done) = *(const volatile word *)(address + done);
    for (; done < size; done++)
        ((char *)to)[done] = *(const volatile char *)(address + done);
    return true;
}

static bool send_function(void *receiver, const struct python_function *function, size_t size)
{
    (void)receiver;
    const struct reservation reserved = channel_reserve(AGENT_PYTHON_FUNCTION, size);
    if (!reserved.body)
        return false;
    for (size_t i = 0; i < size; i++)
        ((char *)reserved.body)[i] = ((const volatile char *)function)[i];
    channel_commit(reserved);
    return true;
}

static struct python_scratch *take_scratch(void)
{
    for (size_t i = 0; i < MOST_READERS; i++) {
        if (atomic_flag_test_and_set(&readers[i].is_taken))
            continue;
        if (!readers[i].scratch)
            readers[i].scratch = map_memory(sizeof(struct python_scratch), -1);
        struct python_scratch *scratch = readers[i].scratch;
        if (scratch) {
            scratch->is_taken = &readers[i].is_taken;
            scratch->reader.describe = send_function;
        } else {
            atomic_flag_clear(&readers[i].is_taken);
        }
        return scratch;
    }
    return NULL;
}

struct python_stack python_take_stack(void)
{
    const void *thread =
        layout && agent_may_call_at_once() ? PyGILState_GetThisThreadState() : NULL;
    struct python_scratch *scratch = thread ? take_scratch() : NULL;
    if (!scratch)
        return (struct python_stack){0};
    scratch->round++;
    const struct python_memory memory = {layout, (uintptr_t)PyCode_Type, .read = read_own_memory,
                                         .source = scratch};
    return (struct python_stack){
        scratch->reader.frames, python_walk(&scratch->reader, &memory, (uintptr_t)thread), scratch};
}

void python_release_stack(struct python_stack stack)
{
    if (stack.scratch)
        atomic_flag_clear(stack.scratch->is_taken);
}
