#include "tests/fuzz/jit_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_jit(JIT_MAP, memfd_create("map", 0), data, size);
}
