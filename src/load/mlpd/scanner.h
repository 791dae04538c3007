/* scanner.h - stretches of the events that large files consist of, as plain numbers.
 *
 * The numbers are still relative to those before them, so a stretch depends only on its own bytes,
 * and can be scanned ahead on another core. */
#ifndef PROFTUI_MLPD_SCANNER_H
#define PROFTUI_MLPD_SCANNER_H

#include "load/leb128.h"
#include "load/mlpd/decoder.h"
#include "load/mlpd/header.h"
#include "load/read_ahead.h"

#define BUFFER_MAGIC "\x01LPM"

enum { BUFFER_HEADER_SIZE = 48, MOST_SCANNED_ALLOCATIONS = 256 };

/* An enter or a leave. */
struct scanned_call {
    bool enters;
    uint32_t elapsed;
    uint64_t method_step;
};

enum { ELAPSED_BITS = 14, LONGEST_CALL = 1 + 2 + 8 };

static inline bool is_call_byte(uint8_t byte)
{
    return byte == ENTER_BYTE || byte == LEAVE_BYTE;
}

/* Takes one that comes within 16 microseconds, with a step of up to seven bytes. Returns where it
 * ends, or NULL. */
static inline const uint8_t *scan_call(const uint8_t *at, const uint8_t *end,
                                       struct scanned_call *call)
{
    if (end - at < LONGEST_CALL)
        return NULL;
    const uint8_t *step = at + 2;
    call->enters = *at == ENTER_BYTE;
    call->elapsed = at[1];
    if (call->elapsed >= 0x80)
        call->elapsed += (uint32_t)(*step++ << 7) - 0x80;
    const uint64_t word = load_word(step), ends = number_ends(word) & UINT64_MAX >> 8;
    if (!is_call_byte(*at) || call->elapsed >> ELAPSED_BITS || !ends)
        return NULL;
    const unsigned length = bytes_to_end(ends);
    call->method_step = low_bits(join_groups(word), length * 7, true);
    return step + length;
}

/* One word is much less to pass from core to core. */
static inline uint64_t pack_call(struct scanned_call call)
{
    return call.method_step << (ELAPSED_BITS + 1) | call.elapsed << 1 | call.enters;
}

static inline struct scanned_call unpack_call(uint64_t packed)
{
    return (struct scanned_call){packed & 1, (uint32_t)packed >> 1 & ((1U << ELAPSED_BITS) - 1),
                                 (uint64_t)((int64_t)packed >> (ELAPSED_BITS + 1))};
}

/* Its backtrace is not decoded: after their first method, equal backtraces have equal bytes. */
struct scanned_allocation {
    uint64_t elapsed, type, object, size;
    uint64_t first_step; /* from the last method */
    uint64_t hash;       /* of the bytes after that */
    uint32_t position;   /* of those bytes, in the stretch */
    uint32_t depth;
};

struct scanned_stretch {
    uint64_t offset; /* in the file */
    uint32_t size;
    uint32_t first, count; /* among the calls or the allocations */
    bool is_of_calls;
};

/* All zeros is an empty one. */
struct stretches {
    ARRAY(struct scanned_stretch) list;
    size_t next;           /* the first that has not been passed */
    ARRAY(uint64_t) calls; /* packed */
    ARRAY(struct scanned_allocation) allocations;
};

/* Makes `stretches` hold only the one that starts there. NULL if the first event starts none. */
const struct scanned_stretch *scan_stretch(struct stretches *stretches, struct bytes bytes,
                                           unsigned version);
/* The same from a chunk that has been scanned, where the offsets must be asked for in order. */
const struct scanned_stretch *stretch_at(struct stretches *stretches, uint64_t offset,
                                         struct bytes bytes);
void stretches_free(struct stretches *stretches);

/* Gives each chunk a struct stretches. The header must outlast it. */
struct chunk_scanner mlpd_chunk_scanner(const struct mlpd_header *header);

#endif
