/* For each line of bytes in hexadecimal: the length of the first instruction, and 1 if it returns.
 */
#include <stdio.h>
#include <stdlib.h>

#include "symbols/calls/x86.h"

int main(void)
{
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        uint8_t bytes[2 * LONGEST_X86_INSTRUCTION] = {0};
        char *rest = line;
        for (size_t i = 0; i < LONGEST_X86_INSTRUCTION; i++)
            bytes[i] = (uint8_t)strtoul(rest, &rest, 16);
        const struct x86_instruction found = x86_decode(bytes);
        printf("%zu %d\n", found.length, found.flow == X86_RETURNS);
    }
    return 0;
}
