#include "tests/fuzz/harness.h"

extern const struct format gmem_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct load_options options = {.symbols = "data/samples/gmem-leaks.syms", .force = true};
    return fuzz_format(&gmem_format, options, data, size);
}
