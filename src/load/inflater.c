#include "load/inflater.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/array.h"

enum { FREE_GROWTH = 256 << 20, MOST_GROWTH_FACTOR = 500 };

struct inflater {
    ZSTD_DStream *zstd; /* NULL for gzip */
    z_stream gzip;
    bool complete;
    uint64_t bytes_in, bytes_out;
};

struct inflater *inflater_for(struct bytes head)
{
    if (head.size < COMPRESSION_MAGIC_SIZE)
        return NULL;
    const bool is_gzip = bytes_start_with(head, "\x1f\x8b\x08");
    if (!is_gzip && !bytes_start_with(head, "\x28\xb5\x2f\xfd"))
        return NULL;
    struct inflater *inflater = allocate_zeroed(1, sizeof *inflater);
    if (is_gzip ? inflateInit2(&inflater->gzip, 16 + MAX_WBITS) != Z_OK
                : !(inflater->zstd = ZSTD_createDStream()))
        out_of_memory();
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (inflater && inflater->zstd)
        ZSTD_freeDStream(inflater->zstd);
    else if (inflater)
        inflateEnd(&inflater->gzip);
    free(inflater);
}

static bool run_zstd(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    const size_t hint = ZSTD_decompressStream(inflater->zstd, out, in);
    if (in->pos || out->pos)
        inflater->complete = hint == 0;
    return !ZSTD_isError(hint);
}

static bool run_gzip(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *gzip = &inflater->gzip;
    if (inflater->complete && in->size)
        inflateReset(gzip); /* `cat a.gz b.gz` is one stream */
    gzip->next_in = in->src;
    gzip->avail_in = (uInt)MINIMUM(in->size, UINT_MAX);
    gzip->next_out = out->dst;
    gzip->avail_out = (uInt)MINIMUM(out->size, UINT_MAX);
    const int status = inflate(gzip, Z_NO_FLUSH);
    in->pos = (size_t)(gzip->next_in - (const uint8_t *)in->src);
    out->pos = (size_t)(gzip->next_out - (uint8_t *)out->dst);
    inflater->complete = status == Z_STREAM_END;
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

size_t inflater_run(struct inflater *inflater, struct bytes *packed, uint8_t *out, size_t room,
                    const char **fault)
{
    ZSTD_inBuffer from = {packed->data, packed->size, 0};
    ZSTD_outBuffer to = {out, room, 0};
    if (!(inflater->zstd ? run_zstd : run_gzip)(inflater, &from, &to))
        *fault = "its compressed data is damaged";
    packed->data += from.pos;
    packed->size -= from.pos;
    inflater->bytes_in += from.pos;
    inflater->bytes_out += to.pos;
    if (inflater->bytes_out > FREE_GROWTH + inflater->bytes_in * MOST_GROWTH_FACTOR)
        *fault = "it grows more than 500-fold when decompressed, which is past the limit";
    return to.pos;
}

bool inflater_is_complete(const struct inflater *inflater)
{
    return inflater->complete;
}
