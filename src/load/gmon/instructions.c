#include "load/gmon/instructions.h"

#include <elf.h>

enum { LONGEST_DECODED = 1 << 20 };

bool instructions_decode(struct instructions *code, struct binary *binary,
                         const struct symbol *symbol)
{
    code->list.count = 0;
    if (symbol->size > LONGEST_DECODED)
        return false;
    const size_t size = (size_t)symbol->size;
    uint8_t *bytes = allocate_zeroed(size + INSTRUCTION_PADDING, 1);
    const bool is_decoded = binary_read(binary, symbol->address, bytes, size) &&
                            (binary_layout(binary).machine == EM_AARCH64
                                 ? instructions_of_aarch64(code, bytes, size, symbol->address)
                                 : instructions_of_x86(code, bytes, size, symbol->address));
    free(bytes);
    if (!is_decoded)
        code->list.count = 0;
    return is_decoded;
}

size_t instructions_find(const struct instructions *code, uint64_t address)
{
    size_t low = 0, high = code->list.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (code->list.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < code->list.count && code->list.items[low].address == address ? low : SIZE_MAX;
}
