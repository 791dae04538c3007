/* Executables, PE and ELF: headers, symbols, stubs, unnamed functions, clones and names. DWARF is
 * libdw's to parse. */
#include <stdlib.h>

#include "symbols/exits.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct binaries *binaries = binaries_new(NULL);
    struct binary *binary = binaries_from_memory(binaries, "input", data, size);
    size_t count = 0;
    const struct symbol *symbols = binary ? binary_symbols(binary, &count) : NULL;
    for (const struct symbol *symbol = symbols; count--; symbol++) {
        uint8_t code[8];
        if (binary_symbol(binary, symbol->address + symbol->size - 1) != symbol)
            abort();
        binary_read(binary, symbol->address, code, sizeof code);
        free(binary_symbol_name(binary, binary_symbol_owner(binary, symbol)));
    }
    const struct symbol *first =
        binary ? binary_function(binary, binary_layout(binary).entry) : NULL;
    if (first) {
        const struct places entries = {{first->address}, 1};
        binary_namesake_mark(binary, first);
        find_exits(binary, &entries);
        find_return_addresses(binary, &entries);
    }
    uint64_t address;
    if (binary && binary_mentions(binary, "main") && binary_has_debug_info(binary))
        binary_symbol_address(binary, "main", &address);
    binaries_free(binaries);
    return 0;
}
