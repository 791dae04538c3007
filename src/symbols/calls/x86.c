#include "symbols/calls/x86.h"

#include <stdbool.h>

#include "base/cursor.h"

/* What follows each opcode:
 *
 *   .  nothing                 m  a ModRM operand            x  it is invalid
 *   b  1 byte                  B  ModRM and 1 byte           p  it is a prefix
 *   z  4 bytes, or 2 after 66  Z  ModRM and the same         v  as z, but 8 after REX.W
 *   w  2 bytes                 e  3 bytes                    o  an address
 *   j  a jump of 1 byte        J  one of 4                   c  a call of 4
 *   t  ModRM, and for `test` an immediate */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp................"
                                     "xxxmppppzZbB....jjjjjjjjjjjjjjjj"
                                     "BZxBmmmmmmmmmmmm..........x....."
                                     "oooo....bz......bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZe.w..bx.mmmmxxx.mmmmmmmm"
                                     "jjjjbbbbcJxj....p.pp..tt......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.Bmmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
                                     "JJJJJJJJJJJJJJJJmmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmmmmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
_Static_assert(sizeof one_byte_forms == 257 && sizeof two_byte_forms == 257, "one for each opcode");

enum opcode_map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };

/* Skips the escape bytes, or a VEX or EVEX prefix. */
static unsigned read_map(const uint8_t **at)
{
    const uint8_t *start = *at;
    switch (start[0]) {
    case 0x0f:
        *at += start[1] == 0x38 || start[1] == 0x3a ? 2 : 1;
        return start[1] == 0x38 ? MAP_0F38 : start[1] == 0x3a ? MAP_0F3A : MAP_0F;
    case 0xc5:
        *at += 2;
        return MAP_0F;
    case 0xc4:
    case 0x62:
        *at += start[0] == 0xc4 ? 3 : 4;
        return start[1] & 7U;
    default:
        return MAP_PLAIN;
    }
}

static size_t operand_length(const uint8_t *operand)
{
    const unsigned mode = operand[0] >> 6, base = operand[0] & 7;
    const bool has_index = mode != 3 && base == 4;
    const bool has_no_base = mode == 0 && (has_index ? operand[1] & 7U : base) == 5;
    return 1U + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static enum x86_flow plain_flow(uint8_t opcode, const uint8_t *operand)
{
    if (opcode == 0xc2 || opcode == 0xc3)
        return X86_RETURNS;
    if (opcode == 0x01 && operand[0] >> 6 == 3)
        return X86_ADDS_REGISTERS;
    if (opcode == 0xff && (operand[0] >> 3 & 7) == 2)
        return X86_CALLS_BY_POINTER;
    if (opcode != 0xff || (operand[0] >> 3 & 7) != 4)
        return X86_GOES_ON;
    /* jmp *TABLE(,%register,8) */
    return operand[0] == 0x24 && (operand[1] & 0xc7) == 0xc5 ? X86_JUMPS_BY_TABLE
                                                             : X86_JUMPS_BY_POINTER;
}

struct x86_instruction x86_decode(const uint8_t *bytes)
{
    const uint8_t *at = bytes;
    bool is_short = false, has_short_address = false, is_wide = false;
    for (; one_byte_forms[*at] == 'p' && at < bytes + LONGEST_X86_INSTRUCTION; at++) {
        is_short |= *at == 0x66;
        has_short_address |= *at == 0x67;
        is_wide = (*at & 0xf8) == 0x48;
    }
    const unsigned map = read_map(&at);
    const uint8_t opcode = *at++;
    const int form = map == MAP_PLAIN  ? one_byte_forms[opcode]
                     : map == MAP_0F   ? two_byte_forms[opcode]
                     : map == MAP_0F3A ? 'B'
                                       : 'm';
    const size_t word = is_short && !is_wide ? 2 : 4;
    struct x86_instruction found = {.flow = map ? X86_GOES_ON : plain_flow(opcode, at)};
    struct cursor after = cursor_over(at, sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
    size_t rest = 0;
    switch (form) {
    case 'j':
    case 'J':
    case 'c':
        found.flow = form == 'c' ? X86_CALLS : X86_JUMPS;
        found.distance = form == 'j' ? (int8_t)*at : (int32_t)cursor_u32(&after);
        rest = form == 'j' ? 1 : 4;
        break;
    case 'm':
    case 'B':
    case 'Z':
        rest = operand_length(at) + (form == 'm' ? 0 : form == 'B' ? 1 : word);
        break;
    case 't':
        rest = operand_length(at) + ((*at >> 3 & 7) > 1 ? 0 : opcode == 0xf6 ? 1 : word);
        break;
    case 'x':
    case 'p':
        return (struct x86_instruction){.flow = X86_INVALID};
    case 'v':
    case 'z':
        rest = form == 'v' && is_wide ? 8 : word;
        break;
    case 'o':
        rest = has_short_address ? 4 : 8;
        break;
    default:
        rest = form == 'b' ? 1 : form == 'w' ? 2 : form == 'e' ? 3 : 0;
        break;
    }
    found.length = (size_t)(at - bytes) + rest;
    return found;
}
