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

/* A thread with no ids of its own still needs a track apart. So do its traced calls, whose exact
 * ends do not nest among those of samples. */
static void write_ids(FILE *out, const struct row *row)
{
    enum { PAST_ALL_TIDS = 10000000 };
    const struct timed_row *timed = row->timed;
    fprintf(out, "\"pid\":%" PRId64 ",\"tid\":%" PRId64, timed->pid < 0 ? 1 : timed->pid,
            (timed->tid < 0 ? (int64_t)timed->thread + 1 : timed->tid % INT32_MAX) +
                (row->flags & ROW_TRACED_CALL ? PAST_ALL_TIDS : 0));
}

void write_trace_events(FILE *out, const struct export *export)
{
    const struct answer *answer = export->tree;
    struct argument_filter arguments;
    argument_filter_init(&arguments, export->profile, export->options.all_arguments);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    thread_id named_threads[] = {NO_ID, NO_ID};
    ARRAY_EACH (row, answer->rows) {
        const struct timed_row *timed = row->timed;
        fputs(row == answer->rows.items ? "\n" : ",\n", out);
        const bool is_traced = row->flags & ROW_TRACED_CALL;
        if (timed->thread_name && named_threads[is_traced] != timed->thread) {
            named_threads[is_traced] = timed->thread;
            fputs("{\"ph\":\"M\",\"name\":\"thread_name\",", out);
            write_ids(out, row);
            fputs(",\"args\":{\"name\":", out);
            write_string(out, stored_thread_name(&arguments,
                                                 &export->profile->threads.items[timed->thread]));
            fputs("}},\n", out);
        }
        fputs("{\"ph\":\"X\",\"name\":", out);
        write_string(out, row->name);
        fprintf(
            out,
            ",\"cat\":\"%s\",\"ts\":%" PRIu64 ".%03" PRIu64 ",\"dur\":%" PRIu64 ".%03" PRIu64 ",",
            row->cost.estimated || timed->resolution ? "estimated" : "exact", timed->start / 1000,
            timed->start % 1000, timed->duration / 1000, timed->duration % 1000);
        write_ids(out, row);
        fputc('}', out);
    }
    fputs("\n]}\n", out);
    argument_filter_free(&arguments);
}
