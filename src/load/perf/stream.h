/* stream.h - the records of one file, with compressed ones unpacked and damage stepped over. */
#ifndef PROFTUI_PERF_STREAM_H
#define PROFTUI_PERF_STREAM_H

#include <zstd.h>

#include "base/array.h"
#include "load/perf/abi.h"

#define UNKNOWN_END UINT64_MAX

/* Start with the first four set and the rest zero. */
struct perf_stream {
    struct input *input;
    enum byte_order order;
    uint64_t end;    /* the offset at which the records stop, or UNKNOWN_END */
    bool unfinished; /* what is not a record may be the features, which perf is appending */

    uint64_t to_skip; /* bytes that belong to the last record, though outside its size */
    bool lost;        /* looking for the next record, after damage */
    uint64_t damaged_bytes, first_damage;
    size_t cut_bytes; /* of an incomplete record at the end of what has come */

    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* points into the input's buffer */
    bool may_unpack_more, zstd_failed;
    ARRAY(uint8_t) unpacked;
    size_t unpacked_start;
    uint64_t packed_total, unpacked_total;
};

enum perf_stream_state {
    STREAM_RECORD, /* good until the next call */
    STREAM_BUSY,   /* it made progress, but has no record yet */
    STREAM_DRY,    /* no whole record is left for now */
    STREAM_ENDED,  /* at `end`, or at the end of the input */
};

enum perf_stream_state perf_stream_next(struct perf_stream *stream, struct perf_record *record);
/* Whether what has come so far stops inside a record or before `end`. */
bool perf_stream_is_cut(const struct perf_stream *stream);
/* Leaves the input open. */
void perf_stream_free(struct perf_stream *stream);

#endif
