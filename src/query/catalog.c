#include "query/catalog.h"

#include <string.h>

#include "base/system.h"
#include "query/analysis.h"

struct catalog *catalog_new(struct profile *profile)
{
    struct catalog *catalog = allocate_zeroed(1, sizeof *catalog);
    catalog->profile = profile;
    catalog->labels = catalog;
    ARRAY_PUSH(catalog->inlined, NO_ID);
    return catalog;
}

void catalog_refresh(struct catalog *catalog)
{
    for (size_t i = 0; i < CACHED_ANALYSES; i++) {
        analysis_free(catalog->analyses[i]);
        catalog->analyses[i] = NULL;
    }
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    catalog_refresh(catalog);
    ARRAY_FREE(catalog->identities);
    idmap_free(&catalog->by_identity);
    ARRAY_FREE(catalog->counterparts);
    idmap_free(&catalog->unclaimed);
    ARRAY_FREE(catalog->inline_runs);
    ARRAY_FREE(catalog->inlined);
    free(catalog);
}

size_t catalog_label_count(const struct catalog *catalog)
{
    return catalog->labels->profile->functions.count;
}

const struct function *catalog_describe(const struct catalog *catalog, function_id label)
{
    return &catalog->labels->profile->functions.items[label];
}

struct binary *catalog_binary(const struct catalog *catalog, function_id function)
{
    const struct profile *profile = catalog->profile;
    return profile->modules.items[profile->functions.items[function].module].binary;
}

struct source_place catalog_frame_place(const struct catalog *catalog, frame_id id)
{
    const struct frame *frame = &catalog->profile->frames.items[id];
    struct binary *binary = catalog_binary(catalog, frame->function);
    if (!frame->file && frame->address && binary)
        return binary_line(binary, frame->address);
    return (struct source_place){frame->file, frame->line};
}

struct source_place catalog_function_place(const struct catalog *catalog, function_id id)
{
    const struct function *function = &catalog->profile->functions.items[id];
    struct binary *binary = catalog_binary(catalog, id);
    if (!function->file && function->size && binary)
        return binary_function_place(binary, function->address);
    return (struct source_place){function->file, function->line};
}

static struct label_run inlined_functions(struct catalog *catalog, frame_id id)
{
    struct profile *profile = catalog->profile;
    ARRAY_EXTEND(catalog->inline_runs, profile->frames.count);
    struct label_run *run = &catalog->inline_runs.items[id];
    const struct frame *frame = &profile->frames.items[id];
    struct binary *binary = catalog_binary(catalog, frame->function);
    if (run->start || !binary || !frame->address)
        return *run;
    struct inlined_call calls[DEEPEST_INLINING];
    const size_t count = binary_inlined_calls(binary, frame->address, calls, DEEPEST_INLINING);
    *run = (struct label_run){(uint32_t)catalog->inlined.count, (uint32_t)count};
    const module_id module = profile->functions.items[frame->function].module;
    for (size_t i = 0; i < count; i++) {
        const function_id function =
            profile_function_in(profile, module, calls[i].name, NULL, INLINED_KEY);
        profile->functions.items[function].flags |= FUNCTION_INLINED;
        ARRAY_PUSH(catalog->inlined, function);
    }
    return *run;
}

size_t catalog_frame_labels(struct catalog *catalog, frame_id frame, bool inlines,
                            function_id labels[DEEPEST_INLINING + 1])
{
    labels[0] = catalog_label(catalog, catalog->profile->frames.items[frame].function);
    if (!inlines)
        return 1;
    const struct label_run run = inlined_functions(catalog, frame);
    for (uint32_t i = 0; i < run.count; i++)
        labels[i + 1] = catalog_label(catalog, catalog->inlined.items[run.start + i]);
    return run.count + 1;
}

function_id catalog_named_label(struct catalog *catalog, const char *name)
{
    return profile_function_in(catalog->labels->profile, NO_MODULE, name, NULL, GROUP_KEY);
}

function_id catalog_group_label(struct catalog *catalog, frame_id frame, enum grouping by)
{
    const function_id function = catalog->profile->frames.items[frame].function;
    const module_id module = catalog->profile->functions.items[function].module;
    const char *module_name = catalog->profile->modules.items[module].name;
    if (by == BY_MODULE)
        return catalog_named_label(catalog, *module_name ? module_name : UNKNOWN_NAME);

    struct source_place place = catalog_frame_place(catalog, frame);
    if (!place.file)
        place = (struct source_place){catalog_function_place(catalog, function).file, 0};
    struct profile *labels = catalog->labels->profile;
    if (!place.file)
        return profile_function_in(labels, profile_module(labels, module_name, ""), UNKNOWN_NAME,
                                   NULL, GROUP_KEY);
    const char *path = profile_string(labels, place.file);
    const uint32_t line = by == BY_LINE ? place.line : 0;
    char *name =
        line ? format_string("%s:%u", base_name(path), line) : copy_string(base_name(path));
    function_id label = catalog_named_label(catalog, name);
    /* Files of one name in two folders stay apart. A base, which may have been built in another
     * folder, goes by the name alone. */
    const char *first_path = labels->functions.items[label].file;
    if (first_path && first_path != path && catalog->labels == catalog)
        label = profile_function_in(labels, NO_MODULE, name, NULL, hash_string(path));
    if (!labels->functions.items[label].file) {
        labels->functions.items[label].file = path;
        labels->functions.items[label].line = line;
    }
    free(name);
    return label;
}
