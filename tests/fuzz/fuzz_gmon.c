#include "load/gmon/collection.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Any small executable gives the call decoder code to read. A quarter go without one. */
    const struct load_options options = {.executable = size % 4 ? "/bin/true" : NULL,
                                         .symbols = "data/samples/gmon-x86-64.syms",
                                         .force = true};
    return fuzz_format(&gmon_format, options, data, size);
}
