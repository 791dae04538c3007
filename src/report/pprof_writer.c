#include "report/pprof_writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "pprof/comments.h"

enum { GZIP_WINDOW = 15 + 16, ZLIB_MEMORY_LEVEL = 8, PIECE_SIZE = 64 * 1024, LONGEST_TYPE = 200 };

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

static void pprof_put(struct pprof_writer *writer, const Pprof__Profile *part)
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

/* Returns its position among the strings. */
static int64_t pprof_put_text(struct pprof_writer *writer, const char *untrusted)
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

static Pprof__Measure put_measure_names(struct pprof_writer *writer, const char *type,
                                        enum unit unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name_text = pprof_put_text(writer, type);
    measure.unit_text = pprof_put_text(writer, unit == UNIT_SECONDS      ? "nanoseconds"
                                               : unit == UNIT_FRACTIONAL ? "millionths"
                                                                         : unit_name(unit));
    return measure;
}

void pprof_put_measure(struct pprof_writer *writer, const char *metric, enum unit unit)
{
    struct text type = {0};
    text_add(&type, isascii(*metric) && isalpha(*metric) ? "" : "_");
    for (const char *at = metric; *at && type.length < LONGEST_TYPE; at++)
        text_add_n(&type, isascii(*at) && isalnum(*at) ? at : "_", 1);
    const size_t count = writer->measures.entries.count;
    while (pool_id(&writer->measures, type.data, type.length) < count)
        text_format(&type, "_%zu", count);
    const char *kept = ARRAY_LAST(writer->measures.entries).text;
    idmap_put(&writer->measure_of_metric, hash_string(metric), (uint32_t)count);
    text_clear(&type);
    text_format(&type, METRIC_COMMENT "%s=%s", kept, metric);

    pprof_put_text(writer, ""); /* must be the first string */
    Pprof__Measure measure = put_measure_names(writer, kept, unit);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_measures = part.n_comments_text = 1;
    part.measures = (Pprof__Measure *[]){&measure};
    part.comments_text = &(int64_t){pprof_put_text(writer, type.data)};
    pprof_put(writer, &part);
    text_free(&type);
}

/* Pyroscope and Parca name a series by the period's type too, and file it under the start. */
void pprof_put_header(struct pprof_writer *writer, struct pprof_header header)
{
    const uint32_t at = idmap_get(&writer->measure_of_metric, hash_string(header.metric));
    Pprof__Measure period =
        put_measure_names(writer, writer->measures.entries.items[at].text, header.unit);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.period_measure = &period;
    part.period = (int64_t)MINIMUM(header.period, INT64_MAX);
    part.default_measure_text = period.name_text;
    part.start_nanoseconds = (int64_t)MINIMUM(header.start, INT64_MAX);
    part.duration_nanoseconds = (int64_t)MINIMUM(header.duration, INT64_MAX);
    part.n_comments_text = header.comment != NULL;
    part.comments_text = &(int64_t){pprof_put_text(writer, header.comment ? header.comment : "")};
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

/* Static functions of one name stay apart by a made-up linker name. The others get none, or pprof
 * would take the parameters off their names. */
static int64_t put_linker_name(struct pprof_writer *writer, const struct pprof_line *line,
                               uint64_t name_in_module)
{
    uint32_t number = idmap_get(&writer->namesake_numbers, line->identity);
    if (number == NO_ID) {
        number = idmap_get(&writer->namesake_counts, name_in_module) + 1;
        idmap_put(&writer->namesake_counts, name_in_module, number);
        idmap_put(&writer->namesake_numbers, line->identity, number);
    }
    if (!number)
        return 0;
    char *name = format_string("%s.%" PRIu32, line->name, number);
    const int64_t position = pprof_put_text(writer, name);
    free(name);
    return position;
}

/* A function has an entry for each file that it has lines in. */
static uint64_t function_key(const struct pprof_line *line)
{
    return hash_pair(line->identity, line->file ? hash_string(line->file) : 0);
}

static uint32_t put_function(struct pprof_writer *writer, uint64_t mapping,
                             const struct pprof_line *line)
{
    const uint64_t key = function_key(line);
    if (idmap_get(&writer->functions, key) != NO_ID)
        return idmap_get(&writer->functions, key);
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = writer->functions.count + 1;
    function.name_text = pprof_put_text(writer, line->name);
    function.linker_name_text =
        put_linker_name(writer, line, mapping << 32 | (uint64_t)function.name_text);
    function.file_text = pprof_put_text(writer, line->file ? line->file : "");
    function.first_line = line->first_line;
    idmap_put(&writer->functions, key, (uint32_t)function.id);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_functions = 1;
    part.functions = (Pprof__Function *[]){&function};
    pprof_put(writer, &part);
    return (uint32_t)function.id;
}

uint32_t pprof_put_location(struct pprof_writer *writer, const char *module,
                            const struct pprof_line *lines, size_t count)
{
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = hash_pair(hash_pair(key, function_key(&lines[i])), lines[i].number);
    if (idmap_get(&writer->locations, key) != NO_ID)
        return idmap_get(&writer->locations, key);
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line *entries = allocate_zeroed(count, sizeof *entries);
    location.id = writer->locations.count + 1;
    idmap_put(&writer->locations, key, (uint32_t)location.id);
    location.mapping_id = module && *module ? pprof_put_mapping(writer, module) : 0;
    location.n_lines = count;
    location.lines = allocate_zeroed(count, sizeof(Pprof__Line *));
    for (size_t i = 0; i < count; i++) {
        pprof__line__init(location.lines[count - 1 - i] = &entries[i]);
        entries[i].function_id = put_function(writer, location.mapping_id, &lines[i]);
        entries[i].number = lines[i].number;
    }
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_locations = 1;
    part.locations = (Pprof__Location *[]){&location};
    pprof_put(writer, &part);
    free(location.lines);
    free(entries);
    return (uint32_t)location.id;
}

void pprof_put_sample(struct pprof_writer *writer, const uint64_t *locations, size_t depth,
                      const int64_t *values)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_ids = depth;
    sample.location_ids = (uint64_t *)locations;
    sample.n_values = writer->measures.entries.count;
    sample.values = (int64_t *)values;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    pprof_put(writer, &part);
}

void pprof_end(struct pprof_writer *writer)
{
    compress_pending(writer, Z_FINISH);
    deflateEnd(&writer->gzip);
    ARRAY_FREE(writer->pending);
    pool_free(&writer->strings);
    pool_free(&writer->measures);
    idmap_free(&writer->measure_of_metric);
    idmap_free(&writer->functions);
    idmap_free(&writer->locations);
    idmap_free(&writer->namesake_counts);
    idmap_free(&writer->namesake_numbers);
    idmap_free(&writer->mapping_of_text);
}
