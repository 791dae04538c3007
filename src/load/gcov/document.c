#include "load/gcov/document.h"

#include "load/gcov/counts.h"

enum place {
    DOCUMENT = 1,
    COMPILER_VERSION,
    FOLDER,
    FILES,
    ONE_FILE,
    FILE_NAME,
    FUNCTIONS,
    FUNCTION,
    LINES,
    LINE,
    RECORD_NAME,
    RECORD_LINE,
    RECORD_COUNT,
};

static const struct json_member members[] = {
    {JSON_TOP, NULL, JSON_OBJECT, DOCUMENT},
    {DOCUMENT, "gcc_version", JSON_SCALAR, COMPILER_VERSION},
    {DOCUMENT, "current_working_directory", JSON_SCALAR, FOLDER},
    {DOCUMENT, "files", JSON_ARRAY, FILES},
    {FILES, NULL, JSON_OBJECT, ONE_FILE},
    {ONE_FILE, "file", JSON_SCALAR, FILE_NAME},
    {ONE_FILE, "functions", JSON_ARRAY, FUNCTIONS},
    {FUNCTIONS, NULL, JSON_OBJECT, FUNCTION},
    {FUNCTION, "name", JSON_SCALAR, RECORD_NAME},
    {FUNCTION, "start_line", JSON_SCALAR, RECORD_LINE},
    {FUNCTION, "execution_count", JSON_SCALAR, RECORD_COUNT},
    {ONE_FILE, "lines", JSON_ARRAY, LINES},
    {LINES, NULL, JSON_OBJECT, LINE},
    {LINE, "function_name", JSON_SCALAR, RECORD_NAME},
    {LINE, "line_number", JSON_SCALAR, RECORD_LINE},
    {LINE, "count", JSON_SCALAR, RECORD_COUNT},
};

static void begin(void *state, int place)
{
    struct gcov_document *document = state;
    document->has_files |= place == FILES;
    if (place == FUNCTION || place == LINE)
        document->open_record = (struct gcov_open_record){.line = -1};
}

static void take(void *state, int place, struct json_scalar value)
{
    struct gcov_document *document = state;
    struct gcov_open_record *record = &document->open_record;
    if (place == RECORD_LINE || place == RECORD_COUNT) {
        int64_t *number = place == RECORD_LINE ? &record->line : &record->count;
        const bool is_number = !value.is_string && json_number(value, 0, number);
        record->has_count |= is_number && place == RECORD_COUNT;
        /* gcov 9 writes every number with six digits at most, so a million is 1e+06. */
        document->tally->is_rounded |= is_number && memchr(value.text.text, 'e', value.text.length);
    } else if (value.is_string) {
        const char **text = place == COMPILER_VERSION ? &document->version
                            : place == FOLDER         ? &document->folder
                            : place == FILE_NAME      ? &document->open_file.name
                                                      : &record->name;
        *text = profile_string_n(document->profile, value.text.text, value.text.length);
    }
}

static void end_record(struct gcov_document *document, bool is_function)
{
    const struct gcov_open_record open = document->open_record;
    const struct gcov_record record = {open.name, (uint32_t)open.line, (uint64_t)open.count};
    if ((is_function && (!open.name || !*open.name)) || !open.has_count || open.line < 0 ||
        open.line > UINT32_MAX)
        document->tally->unreadable++;
    else if (open.count < 0)
        document->tally->negative++;
    else if (is_function)
        ARRAY_PUSH(document->open_file.functions, record);
    else
        ARRAY_PUSH(document->open_file.lines, record);
}

static void end_file(struct gcov_document *document)
{
    if (document->open_file.functions.count || document->open_file.lines.count)
        ARRAY_PUSH(document->files, document->open_file);
    document->open_file = (struct gcov_file){0};
}

/* The complete records of a document are kept, however it ended. */
static void end(void *state, int place, bool is_whole)
{
    struct gcov_document *document = state;
    if ((place == FUNCTION || place == LINE) && is_whole) {
        end_record(document, place == FUNCTION);
    } else if (place == ONE_FILE) {
        document->tally->unreadable += is_whole && !document->open_file.name;
        end_file(document);
    } else if (place == DOCUMENT) {
        document->tally->documents += gcov_add_counts(document, document->namesakes);
        gcov_document_clear(document);
    }
}

const struct json_schema gcov_schema = {members, COUNT_OF(members), .begin = begin, .take = take,
                                        .end = end};

void gcov_document_clear(struct gcov_document *document)
{
    end_file(document);
    ARRAY_EACH (file, document->files) {
        ARRAY_FREE(file->functions);
        ARRAY_FREE(file->lines);
    }
    ARRAY_FREE(document->files);
    *document = (struct gcov_document){
        .profile = document->profile, .tally = document->tally, .namesakes = document->namesakes};
}
