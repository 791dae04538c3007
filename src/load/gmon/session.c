#include "load/gmon/session.h"

#include "base/system.h"
#include "load/gmon/search.h"

/* Files that were copied together get their times in no particular order. */
#define COPYING_TIME (SECOND / 2)

struct gmon_session *gmon_session(struct load_context *context)
{
    void **slot = load_shared(context, &gmon_format);
    if (!*slot)
        *slot = copy_bytes(&(struct gmon_session){.context = context}, sizeof(struct gmon_session));
    return *slot;
}

void gmon_session_free(void *state)
{
    struct gmon_session *session = state;
    ARRAY_EACH (program, session->programs)
        gmon_program_free(*program);
    ARRAY_FREE(session->programs);
    ARRAY_FREE(session->expected);
    free(session);
}

struct gmon_program *gmon_program_of(struct gmon_session *session, struct binary *binary)
{
    ARRAY_EACH (program, session->programs)
        if ((*program)->binary == binary)
            return *program;
    struct gmon_program *program = gmon_program_new(session->context->profile, binary);
    ARRAY_PUSH(session->programs, program);
    if (!session->is_live)
        load_depends_on(session->context, binary_path(binary));
    return program;
}

/* The quick way for every rank but the first. */
static struct binary *known_executable(const struct gmon_session *session,
                                       const struct gmon_recording *recording, struct gmon_fit *fit)
{
    ARRAY_EACH (known, session->programs) {
        struct binary *binary = (*known)->binary;
        if (binary_layout(binary).has_file && gmon_range_fits(recording, binary, fit) &&
            (gmon_knows_callees(*known, recording, fit->bias) || gmon_fits(recording, binary, fit)))
            return binary;
    }
    ARRAY_EACH (binary, session->expected)
        if (gmon_fits(recording, *binary, fit))
            return *binary;
    return NULL;
}

/* Symbols go in before any is looked up. */
static bool attach_symbols(struct gmon_session *session, struct binary *binary, struct error *error)
{
    struct load_context *context = session->context;
    if (!context->options.symbols || session->symbols_are_read)
        return true;
    load_depends_on(context, context->options.symbols);
    session->symbols_are_read =
        binaries_read_symbols(context->binaries, binary, context->options.symbols, error);
    return session->symbols_are_read;
}

static struct binary *named_executable(struct gmon_session *session,
                                       const struct gmon_recording *recording, const char *name,
                                       struct gmon_fit *fit, struct error *error)
{
    struct load_context *context = session->context;
    const char *path = context->options.executable;
    load_depends_on(context, path);
    struct binary *binary = binaries_open(context->binaries, path, error);
    if (!binary || !attach_symbols(session, binary, error))
        return NULL;
    if (gmon_fits(recording, binary, fit))
        return binary;
    if (!context->options.force) {
        fail(error,
             "%s: it was not written by %s, because %s. Name the executable that ran, or run this "
             "one again; --force uses it anyway.",
             name, path, fit->misfit);
        return NULL;
    }
    note_set(
        &context->profile->notes, NOTE_STALE_BINARY, path,
        "%s does not match the profile, so names may be wrong. It would be refused because %s. "
        "Run it again for a profile that matches.",
        base_name(path), fit->misfit);
    return binary;
}

/* There is no code to check, but nm lists where it ends, and that tells a relocated image. */
static struct binary *symbols_alone(struct gmon_session *session,
                                    const struct gmon_recording *recording, struct gmon_fit *fit,
                                    struct error *error)
{
    struct load_context *context = session->context;
    if (!session->symbols_alone)
        session->symbols_alone =
            binaries_read_symbols(context->binaries, NULL, context->options.symbols, error);
    if (session->symbols_alone && !gmon_symbols_fit(recording, session->symbols_alone, fit))
        note_set(&context->profile->notes, NOTE_STALE_BINARY, context->options.symbols,
                 "%s may be from another build, so names may be wrong. The doubt is because %s. "
                 "Run nm on the executable that wrote the profile.",
                 base_name(context->options.symbols), fit->misfit);
    return session->symbols_alone;
}

/* A search that failed for one rank would fail, as slowly, for thousands more. */
static struct binary *search_once(struct gmon_session *session,
                                  const struct gmon_recording *recording, const char *name,
                                  struct gmon_fit *fit, struct error *error)
{
    char *folder = folder_of(name);
    const uint64_t key = hash_pair(hash_pair(recording->low, recording->high), hash_string(folder));
    free(folder);
    if (session->failed_search == key) {
        fail(error,
             "%s: no one executable fits it, as with the files beside it. Name it with --exe.",
             name);
        return NULL;
    }
    struct binary *binary = gmon_find_executable(session->context, recording, name, fit, error);
    if (!binary) {
        session->failed_search = key;
        session->has_tie |= error->choice_count > 0;
    }
    return binary;
}

static struct binary *no_executable(struct gmon_session *session, const struct error *error)
{
    struct load_context *context = session->context;
    if (!session->symbols_alone) {
        session->symbols_alone = binaries_from_symbols(context->binaries, UNKNOWN_NAME, NULL, 0);
        note_set(&context->profile->notes, NOTE_NO_SYMBOLS, "gmon",
                 "There is no executable, so nothing has a name. %s", error->text);
    }
    return session->symbols_alone;
}

static struct binary *found_executable(struct gmon_session *session,
                                       const struct gmon_recording *recording, const char *name,
                                       struct gmon_fit *fit, struct error *error)
{
    const struct load_options *options = &session->context->options;
    struct binary *binary =
        session->symbols_alone ? NULL : search_once(session, recording, name, fit, error);
    if (binary)
        return attach_symbols(session, binary, error) ? binary : NULL;
    if (options->symbols)
        return symbols_alone(session, recording, fit, error);
    const bool goes_without = options->header_suffices && !session->is_live && !session->has_tie;
    return goes_without ? no_executable(session, error) : NULL;
}

static void note_if_newer(struct profile *profile, struct binary *binary, struct input *input)
{
    const uint64_t written = modified_time(input_status(input));
    const uint64_t built = binary_layout(binary).modified;
    if (S_ISREG(input_status(input)->st_mode) && built > written + COPYING_TIME &&
        !note_find(&profile->notes, NOTE_STALE_BINARY))
        note_set(&profile->notes, NOTE_STALE_BINARY, binary_path(binary),
                 "%s is newer than %s. Its code still fits the profile, but if it was rebuilt from "
                 "changed source, names and lines may be wrong. Run it again to be sure.",
                 base_name(binary_path(binary)), base_name(input_name(input)));
}

struct gmon_program *gmon_bind(struct gmon_session *session, struct gmon_recording *recording,
                               struct input *input, struct error *error)
{
    struct load_context *context = session->context;
    struct gmon_fit fit = {0};
    struct binary *binary = known_executable(session, recording, &fit);
    if (!binary)
        binary = (context->options.executable ? named_executable : found_executable)(
            session, recording, input_name(input), &fit, error);
    if (!binary)
        return NULL;
    if (!session->is_live)
        note_if_newer(context->profile, binary, input);
    gmon_shift(recording, fit.bias);
    /* A Windows `long` fills half of the word, and the rest is padding. */
    if (binary_layout(binary).is_pe)
        ARRAY_EACH (arc, recording->arcs)
            arc->count &= UINT32_MAX;
    struct gmon_program *program = gmon_program_of(session, binary);
    ARRAY_EACH (histogram, recording->histograms)
        gmon_histogram_metric(program, histogram);
    return program;
}
