/* A Python's memory. Each read gets the next bytes of the input, so any address may hold anything,
 * and may have changed by the next read. */
#include <string.h>

#include "agent/shared/python_frames.h"
#include "live/python/exports.h"
#include "live/python/thread_names.h"
#include "tests/fuzz/harness.h"

static bool read_input(void *input, uint64_t address, void *to, size_t size)
{
    (void)address;
    struct cursor *c = input;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = cursor_u8(c);
    return !c->failed;
}

static bool check_function(void *receiver, const struct python_function *function, size_t size)
{
    (void)receiver;
    const char *name = (const char *)(function + 1), *file = name + strlen(name) + 1;
    if (file + strlen(file) + 1 != (const char *)function + size)
        abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct python_reader reader = {.describe = check_function};
    static uint64_t runs;
    struct cursor c = cursor_over(data, size, LITTLE_ENDIAN_ORDER);
    const unsigned minor = 9 + cursor_u8(&c) % 6U, job = cursor_u8(&c) % 5U;
    const struct python_build build = {.version = 3 << 24 | minor << 16 | 0xf0};
    struct python_interpreter python = {
        {python_layout_of(build), .identity = ++runs, .read = read_input, .source = &c},
        .runtime = 1};
    struct python_thread thread = {.descriptor = cursor_u8(&c), .own_tid = 1};
    char name[PYTHON_THREAD_NAME_SIZE];
    if (job == 0 && python_walk(&reader, &python.memory, 1) > MOST_PYTHON_FRAMES)
        abort();
    if (job == 1 && read_thread_name(&python, find_active_threads(&python), 1, name) &&
        !memchr(name, '\0', sizeof name))
        abort();
    if (job == 2)
        interpreter_gil_holder(
            &python, interpreter_gil_at(&python, interpreter_find_thread(&python, &thread), 1));
    if (job == 3)
        exports_find(&python.memory, &(struct export_table){0}, "PyCode_Type");
    if (job == 4)
        interpreter_open(&python, (const uint64_t[]){1}, 1);
    return 0;
}
