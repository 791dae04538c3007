#include "report/pprof_writer.h"

#include <string.h>

#include "base/text.h"

enum { GZIP_WINDOW = 15 + 16, ZLIB_MEMORY_LEVEL = 8, PIECE_SIZE = 64 * 1024 };

void pprof_begin(struct pprof_writer *writer, FILE *out, int level)
{
    *writer = (struct pprof_writer){.out = out};
    if (deflateInit2(&writer->gzip, level, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
}

static void compress_pending(struct pprof_writer *writer, int flush)
{
    writer->gzip.next_in = writer->pending.items;
    writer->gzip.avail_in = (uInt)writer->pending.count;
    do {
        uint8_t piece[PIECE_SIZE];
        writer->gzip.next_out = piece;
        writer->gzip.avail_out = sizeof piece;
        deflate(&writer->gzip, flush);
        fwrite(piece, 1, sizeof piece - writer->gzip.avail_out, writer->out);
    } while (!writer->gzip.avail_out);
    writer->pending.count = 0;
}

void pprof_put(struct pprof_writer *writer, const Pprof__Profile *part)
{
    ARRAY_RESERVE(writer->pending, writer->pending.count + pprof__profile__get_packed_size(part));
    writer->pending.count +=
        pprof__profile__pack(part, writer->pending.items + writer->pending.count);
    if (writer->pending.count >= PIECE_SIZE)
        compress_pending(writer, Z_NO_FLUSH);
}

void pprof_put_bytes(struct pprof_writer *writer, const void *bytes, size_t size)
{
    ARRAY_RESERVE(writer->pending, writer->pending.count + size);
    memcpy(writer->pending.items + writer->pending.count, bytes, size);
    writer->pending.count += size;
    if (writer->pending.count >= PIECE_SIZE)
        compress_pending(writer, Z_NO_FLUSH);
}

int64_t pprof_put_text(struct pprof_writer *writer, const char *untrusted)
{
    struct text clean = {0};
    text_add_clean(&clean, untrusted);
    const size_t known = writer->strings.entries.count;
    const uint32_t id = pool_id(&writer->strings, text_string(&clean), clean.length);
    if (id == known) {
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_strings = 1;
        part.strings = &(ProtobufCBinaryData){clean.length, (uint8_t *)text_string(&clean)};
        pprof_put(writer, &part);
    }
    text_free(&clean);
    return id;
}

void pprof_put_measure(struct pprof_writer *writer, const char *name, enum unit unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name_text = pprof_put_text(writer, name);
    measure.unit_text = pprof_put_text(writer, unit == UNIT_SECONDS      ? "nanoseconds"
                                               : unit == UNIT_FRACTIONAL ? "millionths"
                                                                         : unit_name(unit));
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_measures = 1;
    part.measures = (Pprof__Measure *[]){&measure};
    pprof_put(writer, &part);
}

/* Saying that it has everything keeps pprof from looking for the file. */
uint32_t pprof_put_mapping(struct pprof_writer *writer, const char *module)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.path_text = pprof_put_text(writer, module);
    const uint32_t known = idmap_get(&writer->mapping_of_text, (uint64_t)mapping.path_text);
    if (known != NO_ID)
        return known;
    mapping.id = writer->mapping_of_text.count + 1;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    idmap_put(&writer->mapping_of_text, (uint64_t)mapping.path_text, (uint32_t)mapping.id);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_mappings = 1;
    part.mappings = (Pprof__Mapping *[]){&mapping};
    pprof_put(writer, &part);
    return (uint32_t)mapping.id;
}

void pprof_end(struct pprof_writer *writer)
{
    compress_pending(writer, Z_FINISH);
    deflateEnd(&writer->gzip);
    ARRAY_FREE(writer->pending);
    pool_free(&writer->strings);
    idmap_free(&writer->mapping_of_text);
}
