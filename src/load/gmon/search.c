#include "load/gmon/search.h"

#include <unistd.h>

#include "base/system.h"
#include "load/nearby.h"

enum { MOST_CANDIDATES = 64 };

struct fitting_program {
    struct binary *binary;
    uint64_t bias;
    size_t score;
};

struct program_search {
    struct load_context *context;
    const struct gmon_recording *recording;
    ARRAY(struct fitting_program) candidates;
    struct text near_miss; /* the first -pg program that did not fit, and why */
};

static void note_near_miss(struct program_search *search, const char *path,
                           const struct gmon_fit *fit)
{
    if (!search->near_miss.length)
        text_format(&search->near_miss, " %s does not fit, because %s.", path, fit->misfit);
}

static bool is_promising(struct program_search *search, struct binary *binary)
{
    struct gmon_fit fit;
    const bool fits = gmon_range_fits(search->recording, binary, &fit);
    if (!fits && !search->near_miss.length && gmon_is_profiled(binary))
        note_near_miss(search, binary_path(binary), &fit);
    /* With no histogram there is no range, and every program would pass. */
    return fits && (search->recording->histograms.count || gmon_is_profiled(binary));
}

/* A separate debug file has the layout of its program, but none of the code. */
static bool has_code(struct binary *binary)
{
    uint8_t byte;
    return binary_read(binary, binary_layout(binary).code_start, &byte, 1);
}

static void try_file(void *state, struct binary *nearby)
{
    const char *path = binary_path(nearby);
    struct program_search *search = state;
    struct error ignored;
    struct gmon_fit fit;
    if (search->candidates.count == MOST_CANDIDATES || !is_promising(search, nearby))
        return;
    struct binary *binary = binaries_open(search->context->binaries, path, &ignored);
    if (!binary || !has_code(binary))
        return;
    if (gmon_fits(search->recording, binary, &fit))
        ARRAY_PUSH(search->candidates,
                   (struct fitting_program){.binary = binary, .bias = fit.bias});
    else
        note_near_miss(search, path, &fit);
}

/* A stripped match may have its original further down, so that does not end the walk. */
static bool has_names(const void *state)
{
    const struct program_search *search = state;
    ARRAY_EACH (candidate, search->candidates)
        if (!binary_is_stripped(candidate->binary))
            return true;
    return search->context->options.symbols;
}

/* ---- Choosing ---- */

static bool same_content(const char *first_path, const char *second_path)
{
    char first[16384], second[sizeof first];
    const int first_fd = open_regular(first_path, NULL),
              second_fd = open_regular(second_path, NULL);
    ssize_t size;
    bool same;
    do {
        size = read(first_fd, first, sizeof first);
        same = size >= 0 && read(second_fd, second, sizeof second) == size &&
               memcmp(first, second, (size_t)size) == 0;
    } while (same && size);
    close(first_fd);
    close(second_fd);
    return same;
}

static bool same_names(struct binary *a, struct binary *b)
{
    size_t count, other_count;
    const struct symbol *first = binary_symbols(a, &count),
                        *second = binary_symbols(b, &other_count);
    for (size_t i = 0; count == other_count && i < count; i++)
        if (strcmp(first[i].name, second[i].name) != 0)
            return false;
    return count == other_count;
}

static bool same_program(struct binary *a, struct binary *b)
{
    /* A build id lasts through stripping, but need not cover the symbol table. */
    if (build_id_equal(binary_build_id(a), binary_build_id(b)) && same_names(a, b))
        return true;
    return binary_layout(a).file_size == binary_layout(b).file_size &&
           same_content(binary_path(a), binary_path(b));
}

/* Of copies, the one with lines; else the oldest, since copying later does not make it stale. */
static bool is_better_copy(struct binary *a, struct binary *b)
{
    if (binary_has_debug_info(a) != binary_has_debug_info(b))
        return binary_has_debug_info(a);
    return binary_layout(a).modified < binary_layout(b).modified;
}

/* Leaves one candidate for each different program among those that fit best. */
static void keep_best(struct program_search *search)
{
    size_t best = 0, kept = 0;
    ARRAY_EACH (candidate, search->candidates) {
        candidate->score =
            2 * gmon_fit_score(search->recording, candidate->binary, candidate->bias) +
            !binary_is_stripped(candidate->binary);
        best = MAXIMUM(best, candidate->score);
    }
    ARRAY_EACH (candidate, search->candidates) {
        if (candidate->score != best)
            continue;
        struct fitting_program *twin = search->candidates.items, *end = twin + kept;
        while (twin < end && !same_program(twin->binary, candidate->binary))
            twin++;
        if (twin == end || is_better_copy(candidate->binary, twin->binary))
            *twin = *candidate;
        kept += twin == end;
    }
    search->candidates.count = kept;
}

static void explain_tie(const struct program_search *search, const char *path, struct error *error)
{
    const size_t count = search->candidates.count, shown = MINIMUM(count, ERROR_MOST_CHOICES);
    struct text list = {0};
    for (size_t i = 0; i < shown; i++)
        text_format(&list, "%s%s", i ? ", " : "", binary_path(search->candidates.items[i].binary));
    fail(error,
         "%s: %zu different executables fit it equally well: %s%s. Name the one that ran, with "
         "--exe.",
         path, count, text_string(&list), shown < count ? " and others" : "");
    for (size_t i = 0; i < shown; i++)
        error_add_choice(error, binary_path(search->candidates.items[i].binary));
    text_free(&list);
}

static void explain_absence(const struct program_search *search, const char *path,
                            const char *places, struct error *error)
{
    fail(
        error,
        "%s: cannot find the executable that wrote it. Looked in %s.%s Name it with --exe, or give "
        "its symbols with -S. If it was rebuilt since, run it again.",
        path, places, text_string(&search->near_miss));
}

struct binary *gmon_find_executable(struct load_context *context,
                                    const struct gmon_recording *recording, const char *path,
                                    struct gmon_fit *fit, struct error *error)
{
    struct program_search search = {.context = context, .recording = recording};
    char *places =
        search_nearby(context, path, (struct nearby_visitor){&search, try_file, has_names});
    if (search.candidates.count > 1)
        keep_best(&search);

    struct binary *found = NULL;
    if (search.candidates.count == 1) {
        found = search.candidates.items[0].binary;
        fit->bias = search.candidates.items[0].bias;
    } else if (search.candidates.count) {
        explain_tie(&search, path, error);
    } else {
        explain_absence(&search, path, places, error);
    }
    error->kind = ERROR_EXECUTABLE;
    ARRAY_FREE(search.candidates);
    free(places);
    text_free(&search.near_miss);
    return found;
}
