/* The timeline as Chrome's trace events, which Perfetto opens. */
#include <inttypes.h>
#include <json-c/json.h>

#include "base/text.h"
#include "report/arguments.h"
#include "report/export.h"

static void write_string(FILE *out, const char *untrusted)
{
    struct text clean = {0};
    text_add_clean(&clean, untrusted);
    struct json_object *string = json_object_new_string(text_string(&clean));
    const char *quoted =
        string ? json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    if (!quoted)
        out_of_memory();
    fputs(quoted, out);
    json_object_put(string);
    text_free(&clean);
}

/* A thread with no ids of its own still needs a track apart. */
static void write_ids(FILE *out, const struct timed_row *row)
{
    fprintf(out, "\"pid\":%" PRId64 ",\"tid\":%" PRId64, row->pid < 0 ? 1 : row->pid,
            row->tid < 0 ? (int64_t)row->thread + 1 : row->tid % INT32_MAX);
}

void write_trace_events(FILE *out, const struct export *export)
{
    const struct answer *answer = export->tree;
    struct argument_filter arguments;
    argument_filter_init(&arguments, export->profile, export->options.all_arguments);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    ARRAY_EACH (row, answer->rows) {
        const struct timed_row *timed = row->timed;
        fputs(row == answer->rows.items ? "\n" : ",\n", out);
        if (timed->thread_name &&
            (row == answer->rows.items || row[-1].timed->thread != timed->thread)) {
            fputs("{\"ph\":\"M\",\"name\":\"thread_name\",", out);
            write_ids(out, timed);
            fputs(",\"args\":{\"name\":", out);
            write_string(out, stored_thread_name(&arguments,
                                                 &export->profile->threads.items[timed->thread]));
            fputs("}},\n", out);
        }
        fputs("{\"ph\":\"X\",\"name\":", out);
        write_string(out, row->name);
        fprintf(out,
                ",\"cat\":\"%s\",\"ts\":%" PRIu64 ".%03" PRIu64 ",\"dur\":%" PRIu64 ".%03" PRIu64
                ",",
                row->cost.estimated ? "estimated" : "exact", timed->start / 1000,
                timed->start % 1000, timed->duration / 1000, timed->duration % 1000);
        write_ids(out, timed);
        fputc('}', out);
    }
    fputs("\n]}\n", out);
    argument_filter_free(&arguments);
}
