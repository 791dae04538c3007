/* A tree as a gzipped pprof profile. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "report/export.h"
#include "report/pprof_writer.h"

struct writer {
    struct pprof_writer file;
    struct idmap function_of_identity;
    struct idmap namesakes; /* from a name and a module to how many functions have them */
};

/* Static functions of one name stay apart by a made-up linker name. The others get none, or pprof
 * would take the parameters off their names. */
static int64_t put_linker_name(struct writer *writer, const struct row *row, uint64_t key)
{
    const uint32_t earlier = idmap_get(&writer->namesakes, key) + 1;
    idmap_put(&writer->namesakes, key, earlier);
    if (!earlier)
        return 0;
    char *name = format_string("%s.%" PRIu32, row->name, earlier);
    const int64_t position = pprof_put_text(&writer->file, name);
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
    location.mapping_id = row->module ? pprof_put_mapping(&writer->file, row->module) : 0;
    location.n_lines = 1;
    location.lines = (Pprof__Line *[]){&line};
    function.name_text = pprof_put_text(&writer->file, row->name);
    function.linker_name_text =
        put_linker_name(writer, row, location.mapping_id << 32 | (uint64_t)function.name_text);

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_functions = part.n_locations = 1;
    part.functions = (Pprof__Function *[]){&function};
    part.locations = (Pprof__Location *[]){&location};
    pprof_put(&writer->file, &part);
    return id;
}

static void put_functions(struct writer *writer, const struct answer *tree)
{
    ARRAY_EACH (row, tree->rows)
        if (tree->program && row->module && strcmp(row->module, base_name(tree->program)) == 0) {
            pprof_put_mapping(&writer->file, row->module);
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
    for (size_t i = 0; i < tree->rows.count && !ferror(writer->file.out); i++) {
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
            pprof_put(&writer->file, &part);
    }
    free(path);
    free(costs);
}

void write_pprof(FILE *out, const struct answer *tree)
{
    struct writer writer = {0};
    pprof_begin(&writer.file, out, Z_BEST_SPEED);
    pprof_put_text(&writer.file, "");
    const char *metric = tree->metric.name ? tree->metric.name : "samples";
    const bool with_counts = tree->metric.samples != UNKNOWN && strcmp(metric, "samples") != 0;
    if (with_counts)
        pprof_put_measure(&writer.file, "samples", UNIT_COUNT);
    pprof_put_measure(&writer.file, metric, tree->metric.unit);

    Pprof__Profile header = PPROF__PROFILE__INIT;
    if (tree->duration != UNKNOWN)
        header.duration_nanoseconds = (int64_t)(tree->to - MINIMUM(tree->from, tree->to));
    header.n_comments_text = !tree->has_stacks;
    header.comments_text = &(int64_t){pprof_put_text(
        &writer.file, tree->has_stacks ? "" : "These stacks are estimated from a call graph.")};
    pprof_put(&writer.file, &header);
    put_functions(&writer, tree);
    put_samples(&writer, tree, with_counts);

    pprof_end(&writer.file);
    idmap_free(&writer.function_of_identity);
    idmap_free(&writer.namesakes);
}
