#include "load/gcov/counts.h"

#include <json.h>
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
    struct gcov_tally *tally;
    const char *path;
    struct idmap by_linker_name;
    struct idmap by_first_line;
};

void namesakes_free(struct namesakes *namesakes)
{
    idmap_free(&namesakes->latest);
    ARRAY_FREE(namesakes->earlier);
}

static struct json_object *member(struct json_object *object, const char *key, enum json_type type)
{
    struct json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

static const char *text_member(struct json_object *object, const char *key)
{
    return json_object_get_string(member(object, key, json_type_string));
}

static bool number_member(struct json_object *object, const char *key, uint64_t most,
                          uint64_t *number)
{
    struct json_object *value = member(object, key, json_type_int);
    *number = json_object_get_uint64(value);
    return value && json_object_get_int64(value) >= 0 && *number <= most;
}

static size_t length_of(struct json_object *array)
{
    return array ? json_object_array_length(array) : 0;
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

static bool add_function(struct covered_file *source, struct json_object *entry)
{
    struct profile *profile = source->profile;
    const char *raw = profile_string(profile, text_member(entry, "name"));
    uint64_t calls, line;
    if (!raw || !*raw || !number_member(entry, "execution_count", INT64_MAX, &calls) ||
        !number_member(entry, "start_line", UINT32_MAX, &line))
        return false;
    char *name = readable_name_in(raw, language_of(source->path));
    const function_id id = find_function(source, profile_string(profile, name), (uint32_t)line);
    free(name);
    struct function *function = &profile->functions.items[id];
    function->flags |= FUNCTION_COUNTED;
    function->counted_calls += calls;
    function->file = source->path;
    function->line = (uint32_t)line;
    idmap_put(&source->by_linker_name, (uintptr_t)raw, id);
    idmap_put(&source->by_first_line, line, id);
    source->tally->functions++;
    source->tally->calls += calls;
    return true;
}

/* gcov leaves out the function's name on some lines, such as those after a lambda. They go with the
 * function that starts there, or else with the line before. */
static bool add_line(struct covered_file *source, struct json_object *entry, function_id *function)
{
    struct profile *profile = source->profile;
    uint64_t line, count;
    if (!number_member(entry, "line_number", UINT32_MAX, &line) ||
        !number_member(entry, "count", INT64_MAX, &count))
        return false;
    const char *raw = profile_string(profile, text_member(entry, "function_name"));
    function_id named = idmap_get(&source->by_linker_name, (uintptr_t)raw);
    if (named == NO_ID)
        named = idmap_get(&source->by_first_line, line);
    if (named != NO_ID)
        *function = named;
    if (*function == NO_ID)
        *function = profile_function(profile, NO_MODULE, UNKNOWN_NAME);
    ARRAY_PUSH(profile->line_counts,
               (struct line_count){*function, (uint32_t)line, source->path, count});
    return true;
}

static bool add_source(struct covered_file source, struct json_object *entry, const char *folder)
{
    /* Some versions write the name last, so a document that is cut can lack it. */
    const char *file = text_member(entry, "file");
    char *path = folder && file && *file != '/' ? format_string("%s/%s", folder, file)
                                                : copy_string(file ? file : UNKNOWN_NAME);
    source.path = profile_string(source.profile, path);
    free(path);
    struct json_object *functions = member(entry, "functions", json_type_array);
    for (size_t i = 0; i < length_of(functions); i++)
        source.tally->unreadable += !add_function(&source, json_object_array_get_idx(functions, i));
    struct json_object *lines = member(entry, "lines", json_type_array);
    function_id function = NO_ID;
    for (size_t i = 0; i < length_of(lines); i++)
        source.tally->unreadable +=
            !add_line(&source, json_object_array_get_idx(lines, i), &function);
    idmap_free(&source.by_linker_name);
    idmap_free(&source.by_first_line);
    return file;
}

bool gcov_add_counts(struct profile *profile, struct namesakes *namesakes,
                     struct json_object *document, struct gcov_tally *tally)
{
    struct json_object *files = member(document, "files", json_type_array);
    const char *version = text_member(document, "gcc_version");
    if (version)
        fact_text(&profile->facts, "gcov", "gcc_version", "%s", version);
    const char *folder = text_member(document, "current_working_directory");
    if (folder && strlen(folder) > PATH_MAX)
        return false;
    const struct covered_file source = {.profile = profile, .namesakes = namesakes, .tally = tally};
    for (size_t i = 0; i < length_of(files); i++)
        tally->unreadable += !add_source(source, json_object_array_get_idx(files, i), folder);
    return files;
}
