/* gmon.out as a format: read the file, find its executable, then add its bins and arcs. */
#include <inttypes.h>

#include "base/system.h"
#include "load/gmon/collection.h"

enum { RECORDS_PER_STEP = 16384 };

struct gmon_file {
    struct gmon_collection *collection;
    struct input *input;
    struct gmon_recording recording;
    struct gmon_program *program; /* NULL until the file is read */
    thread_id thread;
    size_t bins_added, arcs_added;
    bool has_all_arcs;
};

static void *open_gmon(struct load_context *context, struct input *input)
{
    struct gmon_file *file = allocate(sizeof *file);
    *file = (struct gmon_file){.collection = gmon_collection(context), .input = input};
    return file;
}

static void set_header_facts(struct facts *facts, const struct gmon_recording *recording)
{
    static const char *const styles[] = {
        [GMON_GNU] = "GNU", [GMON_BSD] = "4.4BSD", [GMON_OLD_BSD] = "old BSD"};
    const struct gmon_layout layout = recording->layout;
    fact_text(facts, "gmon", "layout", "%s", styles[layout.style]);
    fact_text(facts, "gmon", "byte_order", "%s-endian",
              layout.order == BIG_ENDIAN_ORDER ? "big" : "little");
    if (recording->histograms.count || recording->arcs.count)
        fact_id(facts, "gmon", "address_bits", layout.word * 8);
    if (!recording->histograms.count)
        return;
    fact_text(facts, "gmon", "sampled_addresses", "0x%" PRIx64 "-0x%" PRIx64, recording->low,
              recording->high);
    fact_amount(facts, "gmon", "samples_per_second", recording->histograms.items[0].rate,
                UNIT_COUNT);
}

static void note_faults(const struct gmon_file *file)
{
    struct profile *profile = file->collection->context->profile;
    const struct gmon_recording *recording = &file->recording;
    const char *name = input_name(file->input);
    if (recording->is_cut)
        origin_truncated(
            profile,
            "%s ends early, so %s missing. What it holds is shown. The program was stopped "
            "while it wrote the file, or the disk or a copy ran short: run it again.",
            base_name(name),
            recording->arcs.count  ? "some calls are"
            : recording->bins_left ? "some time and all calls are"
                                   : "its calls are");
    if (recording->damaged_records)
        origin_damaged(
            profile,
            "%s damaged record%s of %s could not be read. The first is at byte %" PRIu64
            ". Copy the file again in binary mode. If several processes wrote it at once, set "
            "GMON_OUT_PREFIX so that each has its own.",
            figure_exact(recording->damaged_records).text, plural(recording->damaged_records),
            base_name(name), recording->first_damage);
}

static enum step bind_file(struct gmon_file *file, struct error *error)
{
    struct gmon_recording *recording = &file->recording;
    struct profile *profile = file->collection->context->profile;
    const char *name = input_name(file->input);
    set_header_facts(&profile->facts, recording);
    if (recording->histograms.count || recording->arcs.count)
        file->program = gmon_bind(file->collection, recording, file->input, error);
    /* With nothing to name, the lack of data is the thing to tell. */
    if (!file->program && (recording->bins.count || recording->arcs.count))
        return STEP_FAILED;
    note_faults(file);
    file->collection->files++;
    file->collection->has_lone_name = strcmp(base_name(name), "gmon.out") == 0;
    file->collection->is_cut |= recording->is_cut;
    file->collection->has_histogram |= recording->histograms.count > 0;
    file->thread = profile_add_thread(
        profile, pid_in_file_name(name), UNKNOWN_NUMBER,
        file->program ? profile->modules.items[file->program->module].name : NULL, name);
    return file->program ? STEP_MORE : STEP_DONE;
}

static enum step add_records(struct gmon_file *file)
{
    const struct gmon_recording *recording = &file->recording;
    if (file->has_all_arcs) {
        const size_t count = MINIMUM(recording->bins.count - file->bins_added, RECORDS_PER_STEP);
        gmon_add_bins(file->program, file->thread, NO_TIME, recording,
                      (struct gmon_slice){file->bins_added, count});
        file->bins_added += count;
        return file->bins_added < recording->bins.count ? STEP_MORE : STEP_DONE;
    }
    const struct gmon_arc *arcs = recording->arcs.items;
    size_t end = MINIMUM(recording->arcs.count, file->arcs_added + RECORDS_PER_STEP);
    while (end < recording->arcs.count && arcs[end].from == arcs[end - 1].from)
        end++;
    gmon_add_arcs(file->program, file->thread, NO_TIME, recording,
                  (struct gmon_slice){file->arcs_added, end - file->arcs_added});
    file->arcs_added = end;
    file->has_all_arcs = end == recording->arcs.count;
    return STEP_MORE;
}

static enum step step_gmon(void *state, struct error *error)
{
    struct gmon_file *file = state;
    if (file->program)
        return add_records(file);
    const enum step step = gmon_read(&file->recording, file->input, error);
    return step == STEP_DONE ? bind_file(file, error) : step;
}

static void settle_gmon(void *state, enum settle reason)
{
    const struct gmon_file *file = state;
    if (reason == SETTLE_ENDED)
        gmon_describe(file->collection);
}

static void close_gmon(void *state)
{
    struct gmon_file *file = state;
    gmon_recording_free(&file->recording);
    free(file);
}

static bool belongs_to(struct input *input, struct binary *executable)
{
    struct gmon_recording recording = {0};
    struct gmon_fit fit;
    struct error ignored;
    const bool belongs = gmon_read_whole(&recording, input, &ignored) &&
                         (recording.histograms.count || recording.arcs.count) &&
                         gmon_fits(&recording, executable, &fit);
    gmon_recording_free(&recording);
    return belongs;
}

const struct format gmon_format = {
    .name = "gmon",
    .judges_executable = true,
    .probe = gmon_probe,
    .open = open_gmon,
    .step = step_gmon,
    .settle = settle_gmon,
    .close = close_gmon,
    .free_shared = gmon_collection_free,
    .belongs_to = belongs_to,
};
