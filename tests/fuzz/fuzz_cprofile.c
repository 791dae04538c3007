#include "tests/fuzz/harness.h"

extern const struct format cprofile_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_format(&cprofile_format, (struct load_options){0}, data, size);
}
