#include "load/gcov/counts.h"

#include <limits.h>
#include <string.h>

#include "base/system.h"
#include "symbols/binary.h"
#include "symbols/names.h"

/* Only this many functions of one name are compared. */
enum { MOST_NAMESAKES = 4096 };

/* One entry of "files". */
struct covered_file {
    struct profile *profile;
    struct namesakes *namesakes;
    const char *path;
    struct idmap by_linker_name;
    struct idmap by_first_line;
};

void namesakes_free(struct namesakes *namesakes)
{
    idmap_free(&namesakes->latest);
    ARRAY_FREE(namesakes->earlier);
}

static enum language language_of(const char *path)
{
    const char *dot = strrchr(base_name(path), '.');
    if (dot && starts_with(dot, ".ad"))
        return LANGUAGE_ADA;
    return dot && (dot[1] == 'f' || dot[1] == 'F') ? LANGUAGE_FORTRAN : LANGUAGE_OTHER;
}

enum fit { FIT_NONE, FIT_NAME, FIT_BASE_NAME, FIT_PATH, FIT_LINE };

static enum fit fit_of(const struct covered_file *source, const struct function *function,
                       uint32_t line)
{
    struct source_place place = {function->file, function->line};
    struct binary *binary = source->profile->modules.items[function->module].binary;
    if (!place.file && binary && function->size)
        place = binary_function_place(binary, function->address);
    if (!place.file)
        return FIT_NAME;
    if (strcmp(place.file, source->path) == 0)
        return place.line == line ? FIT_LINE : FIT_PATH;
    /* Another of gcov's own paths is another file; a debugger's may be spelled otherwise. */
    const bool may_be_same = !(function->flags & FUNCTION_COUNTED) &&
                             strcmp(base_name(place.file), base_name(source->path)) == 0;
    return may_be_same ? FIT_BASE_NAME : FIT_NONE;
}

static function_id find_function(struct covered_file *source, const char *name, uint32_t line)
{
    struct profile *profile = source->profile;
    struct namesakes *namesakes = source->namesakes;
    for (function_id id = (function_id)namesakes->earlier.count; id < profile->functions.count;
         id++) {
        const uint64_t key = (uintptr_t)profile->functions.items[id].name;
        ARRAY_PUSH(namesakes->earlier, idmap_get(&namesakes->latest, key));
        idmap_put(&namesakes->latest, key, id);
    }
    function_id best = NO_ID, id = idmap_get(&namesakes->latest, (uintptr_t)name);
    enum fit best_fit = FIT_NONE;
    for (size_t tried = 0; id != NO_ID && tried < MOST_NAMESAKES; tried++) {
        const enum fit fit = fit_of(source, &profile->functions.items[id], line);
        if (fit != FIT_NONE && fit >= best_fit) {
            best = id;
            best_fit = fit;
        }
        id = namesakes->earlier.items[id];
    }
    return best != NO_ID ? best : profile_function_in(profile, NO_MODULE, name, source->path, 0);
}

static void add_function(struct covered_file *source, const struct gcov_record *record)
{
    struct profile *profile = source->profile;
    char *name = readable_name_in(record->function, language_of(source->path));
    const function_id id = find_function(source, profile_string(profile, name), record->line);
    free(name);
    struct function *function = &profile->functions.items[id];
    function->flags |= FUNCTION_COUNTED;
    function->counted_calls += record->count;
    function->file = source->path;
    function->line = record->line;
    idmap_put(&source->by_linker_name, (uintptr_t)record->function, id);
    idmap_put(&source->by_first_line, record->line, id);
}

/* gcov leaves out the function's name on some lines, such as those after a lambda. They go with the
 * function that starts there, or else with the line before. */
static void add_line(struct covered_file *source, const struct gcov_record *record,
                     function_id *function)
{
    struct profile *profile = source->profile;
    function_id named = idmap_get(&source->by_linker_name, (uintptr_t)record->function);
    if (named == NO_ID)
        named = idmap_get(&source->by_first_line, record->line);
    if (named != NO_ID)
        *function = named;
    if (*function == NO_ID)
        *function = profile_function(profile, NO_MODULE, UNKNOWN_NAME);
    ARRAY_PUSH(profile->line_counts,
               (struct line_count){*function, record->line, source->path, record->count});
}

static void add_file(const struct gcov_document *document, const struct gcov_file *file,
                     struct namesakes *namesakes)
{
    char *path = document->folder && file->name && *file->name != '/'
                     ? format_string("%s/%s", document->folder, file->name)
                     : copy_string(file->name ? file->name : UNKNOWN_NAME);
    struct covered_file source = {.profile = document->profile,
                                  .namesakes = namesakes,
                                  .path = profile_string(document->profile, path)};
    free(path);
    ARRAY_EACH (record, file->functions) {
        add_function(&source, record);
        document->tally->functions++;
        document->tally->calls += record->count;
    }
    function_id function = NO_ID;
    ARRAY_EACH (record, file->lines)
        add_line(&source, record, &function);
    idmap_free(&source.by_linker_name);
    idmap_free(&source.by_first_line);
}

bool gcov_add_counts(const struct gcov_document *document, struct namesakes *namesakes)
{
    if (document->version)
        fact_text(&document->profile->facts, "gcov", "gcc_version", "%s", document->version);
    if (document->folder && strlen(document->folder) > PATH_MAX)
        return false;
    ARRAY_EACH (file, document->files)
        add_file(document, file, namesakes);
    return document->has_files;
}
