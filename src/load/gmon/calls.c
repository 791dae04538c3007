#include "load/gmon/calls.h"

#include <elf.h>

#include "base/array.h"
#include "load/gmon/instructions.h"

enum { LONGEST_CALL = 8, X86_CALL = 0xe8, X86_CALL_LENGTH = 5 };

/* Reads the bytes before `end`, and sets the target of a direct call. */
typedef bool decode_call(const uint8_t *end, enum byte_order order, struct call *call);

static uint32_t word_before(const uint8_t *end, enum byte_order order)
{
    struct cursor c = cursor_over(end - 4, 4, order);
    return cursor_u32(&c);
}

/* The length of `ff /2` with these addressing bytes. */
static int x86_indirect_length(uint8_t modrm, uint8_t index)
{
    const int mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    const bool has_index = base == 4;
    const bool is_absolute = mode == 0 && (has_index ? index & 7 : base) == 5;
    return 2 + has_index + (mode == 2 || is_absolute ? 4 : mode);
}

static bool decode_x86(const uint8_t *end, enum byte_order order, struct call *call)
{
    if (end[-X86_CALL_LENGTH] == X86_CALL) {
        call->target = call->return_address + sign_extend(word_before(end, order), 32);
        return true;
    }
    for (int length = 2; length <= 7; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xff && (start[1] & 0x38) == 0x10 &&
            x86_indirect_length(start[1], length > 2 ? start[2] : 0) == length)
            return true;
    }
    return false;
}

static bool decode_aarch64(const uint8_t *end, enum byte_order order, struct call *call)
{
    (void)order; /* its code is little-endian even where its data is not */
    const uint32_t word = word_before(end, LITTLE_ENDIAN_ORDER);
    if (call->return_address % 4 || word >> 26 != 0x25)
        return call->return_address % 4 == 0 && (word & 0xfefff000) == 0xd63f0000;
    call->target = call->return_address - 4 + sign_extend((uint64_t)word << 2, 28);
    return true;
}

/* Either instruction set: the address does not tell which. */
static bool decode_arm(const uint8_t *end, enum byte_order order, struct call *call)
{
    (void)order;
    const uint32_t word = word_before(end, LITTLE_ENDIAN_ORDER);
    const uint32_t first = word & 0xffff, second = word >> 16;
    if (call->return_address % 2)
        return false;
    if (first >> 11 == 0x1e && second >> 14 == 3) {
        const uint32_t sign = first >> 10 & 1;
        const uint32_t offset = sign << 24 | (~(second >> 13 ^ sign) & 1) << 23 |
                                (~(second >> 11 ^ sign) & 1) << 22 | (first & 0x3ff) << 12 |
                                (second & 0x7ff) << 1;
        const bool stays_thumb = second >> 12 & 1;
        call->target =
            (call->return_address & ~(uint64_t)(stays_thumb ? 0 : 3)) + sign_extend(offset, 25);
        return true;
    }
    const bool is_aligned = call->return_address % 4 == 0, to_thumb = word >> 25 == 0x7d;
    if (is_aligned && (to_thumb || (word >> 24 & 0xf) == 0xb)) {
        call->target = call->return_address + 4 + sign_extend((uint64_t)word << 2, 26) +
                       (to_thumb ? word >> 23 & 2 : 0);
        return true;
    }
    return (second & 0xff87) == 0x4780 || (is_aligned && (word & 0x0ffffff0) == 0x012fff30);
}

static bool decode_powerpc(const uint8_t *end, enum byte_order order, struct call *call)
{
    const uint32_t word = word_before(end, order);
    if (call->return_address % 4 || (word & 0xfc000003) != 0x48000001)
        return call->return_address % 4 == 0 && (word & 0xfc0003df) == 0x4c000001;
    call->target = call->return_address - 4 + sign_extend(word & 0x03fffffc, 26);
    return true;
}

static decode_call *decoding_of(uint16_t machine)
{
    switch (machine) {
    case EM_386:
    case EM_X86_64:
        return decode_x86;
    case EM_AARCH64:
        return decode_aarch64;
    case EM_ARM:
        return decode_arm;
    case EM_PPC:
    case EM_PPC64:
        return decode_powerpc;
    default:
        return NULL;
    }
}

struct call_decoder call_decoder_for(struct binary *binary)
{
    const struct binary_layout layout = binary_layout(binary);
    return (struct call_decoder){binary, layout.machine, layout.byte_order};
}

bool call_decoder_works(const struct call_decoder *decoder)
{
    return decoding_of(decoder->machine) != NULL;
}

/* Returns how much of the window there is code for: it can reach past the end. */
static size_t read_window(const struct call_decoder *decoder, uint64_t from, size_t width,
                          uint8_t code[LONGEST_CALL + WIDEST_CALL_WINDOW])
{
    width = call_decoder_works(decoder) ? MINIMUM(width, WIDEST_CALL_WINDOW) : 0;
    while (width &&
           !binary_read(decoder->binary, from - LONGEST_CALL, code, LONGEST_CALL + width - 1))
        width /= 2;
    return width;
}

size_t calls_returning_into(const struct call_decoder *decoder, uint64_t from, size_t width,
                            struct call calls[WIDEST_CALL_WINDOW])
{
    decode_call *decode = decoding_of(decoder->machine);
    uint8_t code[LONGEST_CALL + WIDEST_CALL_WINDOW];
    size_t count = 0;
    width = read_window(decoder, from, width, code);
    for (size_t i = 0; decode && i < width; i++) {
        calls[count] = (struct call){.return_address = from + i};
        count += decode(code + LONGEST_CALL + i, decoder->order, &calls[count]);
    }
    return count;
}

uint64_t direct_call_into(const struct call_decoder *decoder, uint64_t from, size_t width,
                          uint64_t first_target, uint64_t target_count)
{
    decode_call *decode = decoding_of(decoder->machine);
    uint8_t code[LONGEST_CALL + WIDEST_CALL_WINDOW];
    width = read_window(decoder, from, width, code);
    for (size_t i = 0; decode && i < width; i++) {
        /* This runs for every arc, and on x86 a call can end at any byte. */
        if (decode == decode_x86) {
            const uint8_t *const starts = code + LONGEST_CALL - X86_CALL_LENGTH;
            const uint8_t *const found = memchr(starts + i, X86_CALL, width - i);
            if (!found)
                return 0;
            i = (size_t)(found - starts);
        }
        struct call call = {.return_address = from + i};
        if (decode(code + LONGEST_CALL + i, decoder->order, &call) && call.target &&
            call.target - first_target < target_count)
            return call.return_address;
    }
    return 0;
}
