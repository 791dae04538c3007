/* A tree as a gzipped pprof profile. Protocol buffers that follow each other read as one, so each
 * entry is written as a profile of its own and nothing large is held in memory. */
#define ZLIB_CONST
#include <inttypes.h>
#include <pprof.pb-c.h>
#include <string.h>
#include <zlib.h>

#include "base/system.h"
#include "report/export.h"

enum { GZIP_WINDOW = 15 + 16, ZLIB_MEMORY_LEVEL = 8, PIECE_SIZE = 64 * 1024 };

struct writer {
    FILE *out;
    z_stream gzip;
    ARRAY(uint8_t) pending;
    struct pool strings;
    struct idmap function_of_identity, mapping_of_text;
    struct idmap namesakes; /* from a name and a module to how many functions have them */
};

static void compress_pending(struct writer *writer, int flush)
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

static void put(struct writer *writer, const Pprof__Profile *part)
{
    ARRAY_RESERVE(writer->pending, writer->pending.count + pprof__profile__get_packed_size(part));
    writer->pending.count +=
        pprof__profile__pack(part, writer->pending.items + writer->pending.count);
    if (writer->pending.count >= PIECE_SIZE)
        compress_pending(writer, Z_NO_FLUSH);
}

/* Returns its position among the strings. */
static int64_t put_text(struct writer *writer, const char *untrusted)
{
    struct text clean = {0};
    text_add_clean(&clean, untrusted);
    const size_t known = writer->strings.entries.count;
    const uint32_t id = pool_id(&writer->strings, text_string(&clean), clean.length);
    if (id == known) {
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_strings = 1;
        part.strings = &(ProtobufCBinaryData){clean.length, (uint8_t *)text_string(&clean)};
        put(writer, &part);
    }
    text_free(&clean);
    return id;
}

static void put_measure(struct writer *writer, const char *name, enum unit unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name_text = put_text(writer, name);
    measure.unit_text = put_text(writer, unit == UNIT_SECONDS      ? "nanoseconds"
                                         : unit == UNIT_FRACTIONAL ? "millionths"
                                                                   : unit_name(unit));
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_measures = 1;
    part.measures = (Pprof__Measure *[]){&measure};
    put(writer, &part);
}

/* Saying that it has everything keeps pprof from looking for the file. */
static uint32_t put_mapping(struct writer *writer, const char *module)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.path_text = put_text(writer, module);
    const uint32_t known = idmap_get(&writer->mapping_of_text, (uint64_t)mapping.path_text);
    if (known != NO_ID)
        return known;
    mapping.id = writer->mapping_of_text.count + 1;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    idmap_put(&writer->mapping_of_text, (uint64_t)mapping.path_text, (uint32_t)mapping.id);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_mappings = 1;
    part.mappings = (Pprof__Mapping *[]){&mapping};
    put(writer, &part);
    return (uint32_t)mapping.id;
}

/* Static functions of one name stay apart by a made-up linker name. The others get none, or pprof
 * would take the parameters off their names. */
static int64_t put_linker_name(struct writer *writer, const struct row *row, uint64_t key)
{
    const uint32_t earlier = idmap_get(&writer->namesakes, key) + 1;
    idmap_put(&writer->namesakes, key, earlier);
    if (!earlier)
        return 0;
    char *name = format_string("%s.%" PRIu32, row->name, earlier);
    const int64_t position = put_text(writer, name);
    free(name);
    return position;
}

/* A function has one location, of the same id. */
static uint32_t put_function(struct writer *writer, const struct row *row)
{
    uint32_t id = idmap_get(&writer->function_of_identity, row->identity);
    if (id != NO_ID)
        return id;
    id = (uint32_t)writer->function_of_identity.count + 1;
    idmap_put(&writer->function_of_identity, row->identity, id);

    Pprof__Function function = PPROF__FUNCTION__INIT;
    Pprof__Line line = PPROF__LINE__INIT;
    Pprof__Location location = PPROF__LOCATION__INIT;
    function.id = line.function_id = location.id = id;
    location.mapping_id = row->module ? put_mapping(writer, row->module) : 0;
    location.n_lines = 1;
    location.lines = (Pprof__Line *[]){&line};
    function.name_text = put_text(writer, row->name);
    function.linker_name_text =
        put_linker_name(writer, row, location.mapping_id << 32 | (uint64_t)function.name_text);

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_functions = part.n_locations = 1;
    part.functions = (Pprof__Function *[]){&function};
    part.locations = (Pprof__Location *[]){&location};
    put(writer, &part);
    return id;
}

/* pprof takes the first mapping for the program. */
static void put_functions(struct writer *writer, const struct answer *tree)
{
    ARRAY_EACH (row, tree->rows)
        if (tree->program && row->module && strcmp(row->module, base_name(tree->program)) == 0) {
            put_mapping(writer, row->module);
            break;
        }
    ARRAY_EACH (row, tree->rows)
        put_function(writer, row);
}

static void put_samples(struct writer *writer, const struct answer *tree, bool with_counts)
{
    struct stack_cost *costs = export_stack_costs(tree);
    /* The path fills this from its end, so that the innermost comes first. */
    const size_t room = tree->rows.count;
    uint64_t *path = allocate_zeroed(room, sizeof *path);
    for (size_t i = 0; i < tree->rows.count && !ferror(writer->out); i++) {
        const struct row *row = &tree->rows.items[i];
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.n_location_ids = (size_t)row->depth + 1;
        sample.location_ids = path + room - sample.n_location_ids;
        sample.location_ids[0] = put_function(writer, row);
        int64_t values[] = {(int64_t)MINIMUM(costs[i].samples, INT64_MAX),
                            (int64_t)MINIMUM(costs[i].value, INT64_MAX)};
        sample.n_values = with_counts ? 2 : 1;
        sample.values = values + !with_counts;
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_samples = 1;
        part.samples = (Pprof__Sample *[]){&sample};
        if (sample.values[0] || values[1])
            put(writer, &part);
    }
    free(path);
    free(costs);
}

void write_pprof(FILE *out, const struct answer *tree)
{
    struct writer writer = {.out = out};
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    put_text(&writer, "");
    const char *metric = tree->metric.name ? tree->metric.name : "samples";
    const bool with_counts = tree->metric.samples != UNKNOWN && strcmp(metric, "samples") != 0;
    if (with_counts)
        put_measure(&writer, "samples", UNIT_COUNT);
    put_measure(&writer, metric, tree->metric.unit);

    Pprof__Profile header = PPROF__PROFILE__INIT;
    if (tree->duration != UNKNOWN)
        header.duration_nanoseconds = (int64_t)(tree->to - MINIMUM(tree->from, tree->to));
    header.n_comments_text = !tree->has_stacks;
    header.comments_text = &(int64_t){
        put_text(&writer, tree->has_stacks ? "" : "These stacks are estimated from a call graph.")};
    put(&writer, &header);
    put_functions(&writer, tree);
    put_samples(&writer, tree, with_counts);

    compress_pending(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
    ARRAY_FREE(writer.pending);
    pool_free(&writer.strings);
    idmap_free(&writer.function_of_identity);
    idmap_free(&writer.mapping_of_text);
    idmap_free(&writer.namesakes);
}
