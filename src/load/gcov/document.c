#include "load/gcov/document.h"

#include <json.h>
#include <json_visit.h>
#include <string.h>

static struct json_object *member(struct json_object *object, const char *key, enum json_type type)
{
    struct json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

static void take_text(struct gcov_document *document, struct json_object *object, const char *key,
                      const char **text)
{
    struct json_object *value = member(object, key, json_type_string);
    if (value)
        *text = profile_string(document->profile, json_object_get_string(value));
}

/* gcov 9 writes every number with six digits at most, so a million is 1e+06. */
static bool number_member(struct gcov_tally *tally, struct json_object *object, const char *key,
                          int64_t *number)
{
    struct json_object *rounded = member(object, key, json_type_double);
    struct json_object *value = rounded ? rounded : member(object, key, json_type_int);
    const double size = json_object_get_double(value);
    if (!value || !(size > -9e18 && size < 9e18))
        return false;
    tally->is_rounded |= rounded != NULL;
    *number = json_object_get_int64(value);
    return true;
}

static size_t length_of(struct json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static void empty_list(struct json_object *list)
{
    if (length_of(list))
        json_object_array_del_idx(list, 0, length_of(list));
}

static void take_records(struct gcov_document *document, struct json_object *list,
                         bool are_functions)
{
    struct gcov_tally *tally = document->tally;
    for (size_t i = 0; i < length_of(list); i++) {
        struct json_object *entry = json_object_array_get_idx(list, i);
        const char *name = NULL;
        int64_t line, count;
        take_text(document, entry, are_functions ? "name" : "function_name", &name);
        if ((are_functions && (!name || !*name)) ||
            !number_member(tally, entry, are_functions ? "start_line" : "line_number", &line) ||
            !number_member(tally, entry, are_functions ? "execution_count" : "count", &count) ||
            line < 0 || line > UINT32_MAX) {
            tally->unreadable++;
        } else if (count < 0) {
            tally->negative++;
        } else if (are_functions) {
            ARRAY_PUSH(document->open_file.functions,
                       (struct gcov_record){name, (uint32_t)line, (uint64_t)count});
        } else {
            ARRAY_PUSH(document->open_file.lines,
                       (struct gcov_record){name, (uint32_t)line, (uint64_t)count});
        }
    }
    empty_list(list);
}

static void take_from_file(struct gcov_document *document, struct json_object *file)
{
    take_text(document, file, "file", &document->open_file.name);
    take_records(document, member(file, "functions", json_type_array), true);
    take_records(document, member(file, "lines", json_type_array), false);
}

void gcov_end_file(struct gcov_document *document)
{
    if (document->open_file.functions.count || document->open_file.lines.count)
        ARRAY_PUSH(document->files, document->open_file);
    document->open_file = (struct gcov_file){0};
}

static void take_files(struct gcov_document *document, struct json_object *files)
{
    document->has_files |= json_object_is_type(files, json_type_array);
    for (size_t i = 0; i < length_of(files); i++) {
        take_from_file(document, json_object_array_get_idx(files, i));
        document->tally->unreadable += !document->open_file.name;
        gcov_end_file(document);
    }
    empty_list(files);
}

void gcov_take_whole(struct gcov_document *document, struct json_object *whole)
{
    take_text(document, whole, "gcc_version", &document->version);
    take_text(document, whole, "current_working_directory", &document->folder);
    take_files(document, member(whole, "files", json_type_array));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): json-c sets the type */
static int count_value(struct json_object *value, int flags, struct json_object *parent,
                       const char *key, size_t *index, void *count)
{
    (void)value, (void)flags, (void)parent, (void)key, (void)index;
    ++*(size_t *)count;
    return JSON_C_VISIT_RETURN_CONTINUE;
}

static bool is_reading(const struct json_tokener_srec *object, const char *key)
{
    return object->obj_field_name && strcmp(object->obj_field_name, key) == 0;
}

/* The parser's stack holds the lists and objects that are open, each with its complete members. */
size_t gcov_take_parsed(struct gcov_document *document, struct json_tokener *tokener)
{
    enum { WHOLE, FILES, ONE_FILE, RECORDS };
    const struct json_tokener_srec *open = tokener->stack;
    gcov_take_whole(document, open[WHOLE].current);
    if (tokener->depth >= FILES && is_reading(&open[WHOLE], "files")) {
        take_files(document, open[FILES].current);
        if (tokener->depth >= ONE_FILE)
            take_from_file(document, open[ONE_FILE].current);
        const bool in_functions =
            tokener->depth >= RECORDS && is_reading(&open[ONE_FILE], "functions");
        if (in_functions || (tokener->depth >= RECORDS && is_reading(&open[ONE_FILE], "lines")))
            take_records(document, open[RECORDS].current, in_functions);
    }
    size_t held = 0;
    for (int depth = 0; depth <= tokener->depth; depth++)
        json_c_visit(open[depth].current, 0, count_value, &held);
    return held;
}

void gcov_document_clear(struct gcov_document *document)
{
    gcov_end_file(document);
    ARRAY_EACH (file, document->files) {
        ARRAY_FREE(file->functions);
        ARRAY_FREE(file->lines);
    }
    ARRAY_FREE(document->files);
    *document = (struct gcov_document){.profile = document->profile, .tally = document->tally};
}
