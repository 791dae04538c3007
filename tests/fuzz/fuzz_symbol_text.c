/* nm and kallsyms text, and the decoding of each name in it. */
#include "symbols/names.h"
#include "symbols/symbol_text.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = allocate_zeroed(size + 1, 1);
    memcpy(text, data, size);
    struct symbol_list list = {0};
    symbol_text_parse(text, size, &list);
    ARRAY(struct symbol) given = {0};
    ARRAY_EACH (listed, list.symbols) {
        ARRAY_PUSH(given, listed->symbol);
        free(readable_name_in(listed->symbol.name, LANGUAGE_ADA));
        free(readable_name_in(listed->symbol.name, LANGUAGE_FORTRAN));
    }
    struct binaries *binaries = binaries_new(NULL);
    struct binary *binary = binaries_from_symbols(binaries, "input", given.items, given.count);
    size_t count;
    for (const struct symbol *symbol = binary_symbols(binary, &count); count--; symbol++) {
        if (binary_symbol(binary, symbol->address + symbol->size - 1) != symbol)
            abort();
        free(binary_symbol_name(binary, binary_symbol_owner(binary, symbol)));
    }
    binaries_free(binaries);
    ARRAY_FREE(given);
    ARRAY_FREE(list.symbols);
    free(text);
    return 0;
}
