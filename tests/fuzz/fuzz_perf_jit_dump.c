#include "tests/fuzz/jit_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* No sample seeds this format, so half of the inputs get a sound header. */
    static const uint32_t header[10] = {0x4A695444, 1, sizeof header};
    const int fd = memfd_create("dump", 0);
    if (size % 2)
        append_bytes(fd, header, sizeof header);
    return fuzz_jit(JIT_DUMP, fd, data, size);
}
