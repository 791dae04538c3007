/* Go's pclntab: functions, lines, inlined calls and frame sizes. */
#include <stdlib.h>

#include "symbols/file/go_table.h"
#include "symbols/unwind.h"
#include "tests/fuzz/harness.h"

enum { MOST_FUNCTIONS = 16, MOST_BYTES = 48 };

static void look_at(struct binary *binary, struct unwinder *unwinder, uint64_t address)
{
    struct inlined_call calls[4];
    const struct source_place line = go_line(binary, address),
                              place = go_function_place(binary, address);
    if ((line.file && (!strlen(line.file) || !line.line)) || (place.file && !strlen(place.file)))
        abort();
    for (size_t i = go_inlined_calls(binary, address, calls, COUNT_OF(calls)); i--;)
        if (!strlen(calls[i].name))
            abort();
    /* libdw's tables are not ours to fuzz. */
    if (!binary_has_section(binary, ".eh_frame") && !binary->has_debug_frame) {
        unwinder_rule(unwinder, &unwind_x86_64, binary, address);
        unwinder_rule(unwinder, &unwind_aarch64, binary, address);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct binaries *binaries = binaries_new(NULL);
    struct binary *binary = binaries_from_memory(binaries, "input", data, size);
    struct unwinder *unwinder = unwinder_new();
    size_t count = 0;
    const struct symbol *symbols =
        binary && has_go_table(binary) ? binary_symbols(binary, &count) : NULL;
    for (size_t i = 0; i < MINIMUM(count, MOST_FUNCTIONS); i++)
        for (uint64_t at = 0; at < MINIMUM(symbols[i].size, MOST_BYTES); at += 4)
            look_at(binary, unwinder, symbols[i].address + at);
    unwinder_free(unwinder);
    binaries_free(binaries);
    return 0;
}
