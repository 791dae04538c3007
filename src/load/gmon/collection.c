#include "load/gmon/collection.h"

#include "base/system.h"
#include "load/gmon/search.h"
#include "load/native/executable.h"

/* Files that were copied together get their times in no particular order. */
#define COPYING_TIME (SECOND / 2)

struct gmon_collection *gmon_collection(struct load_context *context)
{
    void **slot = load_shared(context, &gmon_format);
    if (!*slot)
        *slot = copy_bytes(&(struct gmon_collection){.context = context},
                           sizeof(struct gmon_collection));
    return *slot;
}

void gmon_collection_free(void *state)
{
    struct gmon_collection *collection = state;
    ARRAY_EACH (program, collection->programs)
        gmon_program_free(*program);
    ARRAY_FREE(collection->programs);
    ARRAY_FREE(collection->expected);
    free(collection);
}

struct gmon_program *gmon_program_of(struct gmon_collection *collection, struct binary *binary)
{
    ARRAY_EACH (program, collection->programs)
        if ((*program)->binary == binary)
            return *program;
    struct gmon_program *program = gmon_program_new(collection->context->profile, binary);
    ARRAY_PUSH(collection->programs, program);
    if (!collection->is_live)
        load_depends_on(collection->context, binary_path(binary));
    return program;
}

/* The quick way for every rank but the first. */
static struct binary *known_executable(const struct gmon_collection *collection,
                                       const struct gmon_recording *recording, struct gmon_fit *fit)
{
    ARRAY_EACH (known, collection->programs) {
        struct binary *binary = (*known)->binary;
        if (binary_layout(binary).has_file && gmon_range_fits(recording, binary, fit) &&
            (gmon_knows_callees(*known, recording, fit->bias) || gmon_fits(recording, binary, fit)))
            return binary;
    }
    ARRAY_EACH (binary, collection->expected)
        if (gmon_fits(recording, *binary, fit))
            return *binary;
    return NULL;
}

/* There is no code to check, but nm lists where it ends, and that tells a relocated image. */
static struct binary *symbols_alone(struct gmon_collection *collection,
                                    const struct gmon_recording *recording, struct gmon_fit *fit)
{
    struct load_context *context = collection->context;
    collection->symbols_alone = context->given.symbols;
    if (!gmon_symbols_fit(recording, collection->symbols_alone, fit)) {
        collection->doubts_executable = true;
        note_set(&context->profile->notes, NOTE_STALE_BINARY, context->options.symbols,
                 "%s may be from another build, so names may be wrong. The doubt is because %s. "
                 "Run nm on the executable that wrote the profile.",
                 base_name(context->options.symbols), fit->misfit);
    }
    return collection->symbols_alone;
}

/* A search that failed for one rank would fail, as slowly, for thousands more. */
static struct binary *search_once(struct gmon_collection *collection,
                                  const struct gmon_recording *recording, const char *name,
                                  struct gmon_fit *fit, struct error *error)
{
    char *folder = folder_of(name);
    const uint64_t key = hash_pair(hash_pair(recording->low, recording->high), hash_string(folder));
    free(folder);
    if (collection->failed_search == key) {
        fail(error,
             "%s: no one executable fits it, as with the files beside it. Name it with --exe.",
             name);
        error->kind = ERROR_EXECUTABLE;
        return NULL;
    }
    struct binary *binary = gmon_find_executable(collection->context, recording, name, fit, error);
    if (!binary) {
        collection->failed_search = key;
        collection->has_tie |= error->choice_count > 0;
    }
    return binary;
}

static struct binary *no_executable(struct gmon_collection *collection, const struct error *error)
{
    struct load_context *context = collection->context;
    if (!collection->symbols_alone) {
        collection->symbols_alone = binaries_from_symbols(context->binaries, UNKNOWN_NAME, NULL, 0);
        note_set(&context->profile->notes, NOTE_NO_SYMBOLS, "gmon",
                 "There is no executable, so nothing has a name. %s", error->text);
    }
    return collection->symbols_alone;
}

static struct binary *named_executable(struct gmon_collection *collection,
                                       const struct gmon_recording *recording, const char *name,
                                       struct gmon_fit *fit, struct error *error)
{
    struct load_context *context = collection->context;
    struct binary *binary = context->given.executable;
    if (!executable_give_symbols(context, binary, error))
        return NULL;
    if (gmon_fits(recording, binary, fit))
        return binary;
    const enum misfit_verdict verdict =
        executable_misfits(context, binary, name, fit->misfit, error);
    collection->doubts_executable |= verdict != MISFIT_REFUSED;
    if (verdict == MISFIT_SET_ASIDE && !collection->is_live)
        return no_executable(collection, error);
    return verdict == MISFIT_FORCED ? binary : NULL;
}

static struct binary *found_executable(struct gmon_collection *collection,
                                       const struct gmon_recording *recording, const char *name,
                                       struct gmon_fit *fit, struct error *error)
{
    const struct load_options *options = &collection->context->options;
    struct binary *binary =
        collection->symbols_alone ? NULL : search_once(collection, recording, name, fit, error);
    if (binary)
        return collection->programs.count ||
                       executable_give_symbols(collection->context, binary, error)
                   ? binary
                   : NULL;
    if (options->symbols)
        return symbols_alone(collection, recording, fit);
    const bool goes_without =
        options->header_suffices && !collection->is_live && !collection->has_tie;
    return goes_without ? no_executable(collection, error) : NULL;
}

static void note_if_newer(struct gmon_collection *collection, struct binary *binary,
                          struct input *input)
{
    const uint64_t written = modified_time(input_status(input));
    const uint64_t built = binary_layout(binary).modified;
    if (!S_ISREG(input_status(input)->st_mode) || built <= written + COPYING_TIME ||
        collection->doubts_executable)
        return;
    collection->doubts_executable = true;
    note_set(&collection->context->profile->notes, NOTE_STALE_BINARY, binary_path(binary),
             "%s is newer than %s. Its code still fits the profile, but if it was rebuilt from "
             "changed source, names and lines may be wrong. Run it again to be sure.",
             base_name(binary_path(binary)), base_name(input_name(input)));
}

struct gmon_program *gmon_bind(struct gmon_collection *collection, struct gmon_recording *recording,
                               struct input *input, struct error *error)
{
    struct load_context *context = collection->context;
    struct gmon_fit fit = {0};
    struct binary *binary = known_executable(collection, recording, &fit);
    if (!binary && executable_open_given(context, error))
        binary = (context->options.executable ? named_executable : found_executable)(
            collection, recording, input_name(input), &fit, error);
    if (!binary)
        return NULL;
    if (!collection->is_live)
        note_if_newer(collection, binary, input);
    gmon_shift(recording, fit.bias);
    /* A Windows `long` fills half of the word, and the rest is padding. */
    if (binary_layout(binary).is_pe)
        ARRAY_EACH (arc, recording->arcs)
            arc->count &= UINT32_MAX;
    struct gmon_program *program = gmon_program_of(collection, binary);
    ARRAY_EACH (histogram, recording->histograms)
        gmon_histogram_metric(program, histogram);
    return program;
}
