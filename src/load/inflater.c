#include "load/inflater.h"

#include <limits.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/array.h"

enum { FREE_GROWTH = 256 << 20, MOST_GROWTH_FACTOR = 500 };

/* The most that a stream may ask for its window: `zstd --long=31` does. */
enum { LARGEST_WINDOW_BITS = sizeof(size_t) > 4 ? 31 : 30 };

struct inflater {
    bool (*run)(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out);
    ZSTD_DStream *zstd;
    z_stream gzip;
    lzma_stream xz;
    bool complete;
    uint64_t bytes_in, bytes_out;
};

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
    if (inflater->complete)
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

static bool start_xz(lzma_stream *xz)
{
    return lzma_stream_decoder(xz, UINT64_C(1) << LARGEST_WINDOW_BITS, 0) == LZMA_OK;
}

static bool run_xz(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    lzma_stream *xz = &inflater->xz;
    if (inflater->complete && !start_xz(xz))
        out_of_memory();
    xz->next_in = in->src;
    xz->avail_in = in->size;
    xz->next_out = out->dst;
    xz->avail_out = out->size;
    const lzma_ret status = lzma_code(xz, LZMA_RUN);
    in->pos = in->size - xz->avail_in;
    out->pos = out->size - xz->avail_out;
    inflater->complete = status == LZMA_STREAM_END;
    return status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
}

struct inflater *inflater_for(struct bytes head)
{
    const bool is_gzip = bytes_start_with(head, "\x1f\x8b\x08");
    const bool is_xz = bytes_start_with(head, "\xfd\x37zX");
    /* pzstd starts with a frame that is to be skipped. */
    const bool is_zstd =
        bytes_start_with(head, "\x28\xb5\x2f\xfd") || bytes_start_with(head, "P*M\x18");
    if (head.size < COMPRESSION_MAGIC_SIZE || !(is_gzip || is_xz || is_zstd))
        return NULL;
    struct inflater *inflater = allocate_zeroed(1, sizeof *inflater);
    inflater->run = is_gzip ? run_gzip : is_xz ? run_xz : run_zstd;
    if ((is_gzip && inflateInit2(&inflater->gzip, 16 + MAX_WBITS) != Z_OK) ||
        (is_xz && !start_xz(&inflater->xz)) ||
        (is_zstd && !(inflater->zstd = ZSTD_createDStream())))
        out_of_memory();
    if (is_zstd)
        ZSTD_DCtx_setParameter(inflater->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS);
    return inflater;
}

/* Each library passes over a stream that was never started. */
void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    ZSTD_freeDStream(inflater->zstd);
    inflateEnd(&inflater->gzip);
    lzma_end(&inflater->xz);
    free(inflater);
}

size_t inflater_run(struct inflater *inflater, struct bytes *packed, uint8_t *out, size_t room,
                    const char **fault)
{
    /* Zeros may pad a stream, as on tape or between the streams of xz. */
    while (inflater->complete && packed->size && !*packed->data)
        *packed = (struct bytes){packed->data + 1, packed->size - 1};
    if (inflater->complete && !packed->size)
        return 0;
    ZSTD_inBuffer from = {packed->data, packed->size, 0};
    ZSTD_outBuffer to = {out, room, 0};
    if (!inflater->run(inflater, &from, &to))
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
