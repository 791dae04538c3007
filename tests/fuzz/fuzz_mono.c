/* An assembly and its debug data, a method's name, and an entry of our map of methods. */
#include "tests/fuzz/harness.h"
#include "tests/fuzz/mono_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_debug_data(data, size);
    char *text = allocate_zeroed(size + 1, 1);
    memcpy(text, data, size);
    free(mono_name_as_written(text));
    struct assemblies *assemblies = assemblies_new();
    struct mono_method method;
    assemblies_describe(assemblies, &(struct jit_symbol){.end = 4096, .name = text}, size % 4096,
                        "tests/programs/live/compiled/", &method);
    assemblies_free(assemblies);
    free(text);
    return 0;
}
