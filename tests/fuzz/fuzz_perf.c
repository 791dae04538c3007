#include <string.h>

#include "base/alloc.h"
#include "base/table.h"
#include "tests/fuzz/harness.h"

extern const struct format perf_format;

static void replace_all(uint8_t *data, size_t size, const char *text)
{
    for (uint8_t *at = data; (at = memmem(at, size - (size_t)(at - data), text, strlen(text)));)
        at[1] = '_';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Half of the inputs get names. Reading the system's libraries takes a hundred times as long as
     * the rest, so only a few may find those to unwind through. */
    const struct load_options options = {.symbols = size % 2 ? "data/samples/perf-fp.syms" : NULL};
    unsetenv("HOME"); /* where perf keeps copies of them */
    uint8_t *copy = copy_bytes(data, size);
    if (hash_bytes(data, size) % 64)
        replace_all(copy, size, "/lib");
    const int result = fuzz_format(&perf_format, options, copy, size);
    free(copy);
    return result;
}
