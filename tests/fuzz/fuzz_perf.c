#include "tests/fuzz/harness.h"

extern const struct format perf_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Half of the inputs get names, and the others may find real binaries to unwind through. */
    const struct load_options options = {.symbols = size % 2 ? "data/samples/perf-fp.syms" : NULL};
    return fuzz_format(&perf_format, options, data, size);
}
