/* JSON reports. Rows are written one at a time, since there can be millions. */
#include <json-c/json.h>
#include <math.h>
#include <string.h>

#include "report/fields.h"
#include "report/verdict.h"

enum { SCHEMA = 1 };

static struct json_object *made(struct json_object *object)
{
    if (!object)
        out_of_memory();
    return object;
}

static struct json_object *clean_string(const char *untrusted)
{
    struct text text = {0};
    text_add_clean(&text, untrusted);
    struct json_object *string = made(json_object_new_string(text_string(&text)));
    text_free(&text);
    return string;
}

static void add(struct json_object *object, struct field field)
{
    struct json_object *value = NULL;
    if (field.kind == FIELD_TEXT)
        value = clean_string(field.text);
    else if (field.kind == FIELD_LITERAL)
        value = made(json_object_new_double_s(0, field.literal.text)); /* printed as spelt */
    json_object_object_add(object, field.name, value);
}

/* Keys are ours, or a loader's made from the file. */
static struct json_object *add_member(struct json_object *object, const char *key,
                                      struct json_object *member)
{
    struct text clean = {0};
    text_add_clean(&clean, key);
    json_object_object_add(object, text_string(&clean), made(member));
    text_free(&clean);
    return member;
}

static struct json_object *append_object(struct json_object *array)
{
    struct json_object *object = made(json_object_new_object());
    json_object_array_add(array, object);
    return object;
}

static void add_fact(struct json_object *info, const struct fact *fact)
{
    struct json_object *section = info;
    if (*fact->section && !(json_object_object_get_ex(info, fact->section, &section) &&
                            json_object_is_type(section, json_type_object)))
        section = add_member(info, fact->section, json_object_new_object());
    if (fact->kind == FACT_LIST) {
        struct json_object *list = add_member(section, fact->key, json_object_new_array());
        ARRAY_EACH (text, fact->texts)
            json_object_array_add(list, clean_string(*text));
        return;
    }
    struct text key = {0};
    text_add_clean(&key, fact->key);
    struct field field = fact_field(fact);
    field.name = text_string(&key);
    add(section, field);
    text_free(&key);
}

static void add_totals(struct json_object *object, const struct metric_summary *metric)
{
    add(object, amount_field("total", metric->name ? metric->total : UNKNOWN, metric->unit));
    add(object, amount_field("samples", metric->name ? metric->samples : UNKNOWN, UNIT_COUNT));
}

static void add_spread(struct json_object *head, const struct answer *answer)
{
    struct json_object *spread = add_member(head, "spread", json_object_new_object());
    add(spread, amount_field("min", answer->threads.spread.least, answer->metric.unit));
    add(spread, amount_field("mean", answer->threads.spread.mean, answer->metric.unit));
    add(spread, amount_field("max", answer->threads.spread.most, answer->metric.unit));
    json_object_object_add(
        spread, "imbalance",
        answer->threads.spread.mean && answer->threads.spread.among != AMONG_UNLIKE
            ? made(json_object_new_double(spread_imbalance(answer->threads.spread)))
            : NULL);
}

static void add_command(struct json_object *head, const struct command_run *run)
{
    struct json_object *command = add_member(head, "command", json_object_new_object());
    struct json_object *argv = add_member(command, "argv", json_object_new_array());
    for (char *const *word = run->argv; *word; word++)
        json_object_array_add(argv, clean_string(*word));
    const uint64_t code = (uint64_t)run->code;
    add(command, amount_field("status", run->state == COMMAND_EXITED ? code : UNKNOWN, UNIT_COUNT));
    add(command, amount_field("signal", run->state == COMMAND_KILLED ? code : UNKNOWN, UNIT_COUNT));
    add(command, amount_field("wall", run->wall, UNIT_SECONDS));
    add(command, amount_field("user", run->user, UNIT_SECONDS));
    add(command, amount_field("system", run->system, UNIT_SECONDS));
}

static void add_runs(struct json_object *head, const char *key, const struct run_costs *runs,
                     enum unit unit)
{
    struct json_object *list = add_member(head, key, json_object_new_array());
    for (uint32_t i = 0; i < runs->count; i++) {
        struct json_object *run = append_object(list);
        add(run, amount_field("total", runs->totals[i], unit));
        if (runs->subjects)
            add(run, amount_field("subject", runs->subjects[i], unit));
    }
}

static struct field percent_field(const char *name, double percent, bool is_known)
{
    struct field field = {.name = name,
                          .kind = is_known && isfinite(percent) ? FIELD_LITERAL : FIELD_NULL};
    snprintf(field.literal.text, sizeof field.literal.text, "%.9g", percent);
    return field;
}

static void add_gate(struct json_object *head, const struct gate *gate)
{
    struct json_object *object = add_member(head, "gate", json_object_new_object());
    add(object, text_field("verdict", verdict_name(gate->verdict)));
    add(object, percent_field("change", gate->change, !gate->obstacle));
    add(object, percent_field("limit", gate->limit, true));
    add(object, percent_field("noise", gate->noise, !gate->obstacle));
}

static void add_run_members(struct json_object *head, const struct answer *answer)
{
    const struct run_costs *runs = answer->runs;
    if (answer->command.argv)
        add_command(head, &answer->command);
    for (int side = 0; side < SIDES; side++)
        if (runs[side].totals && (runs[CURRENT].count > 1 || runs[BASE].count > 1))
            add_runs(head, side == BASE ? "base_runs" : "runs", &runs[side], answer->metric.unit);
    if (answer->gate.verdict)
        add_gate(head, &answer->gate);
}

static void add_durations(struct json_object *head, const struct durations *durations)
{
    struct json_object *object = add_member(head, "durations", json_object_new_object());
    const struct {
        const char *name;
        uint64_t length;
    } lengths[] = {{"min", durations->least},
                   {"median", durations->median},
                   {"p90", durations->p90},
                   {"p99", durations->p99},
                   {"max", durations->most}};
    add(object, amount_field("count", durations->count, UNIT_COUNT));
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        add(object, amount_field(lengths[i].name,
                                 durations->count
                                     ? resolved_length(lengths[i].length, durations->resolution)
                                     : UNKNOWN,
                                 UNIT_SECONDS));
    add(object, amount_field("resolution", durations->resolution ? durations->resolution : UNKNOWN,
                             UNIT_SECONDS));
    add(object, amount_field("untimed", durations->untimed, UNIT_COUNT));
    add_member(object, "estimated", json_object_new_boolean(durations->is_estimate));
}

static void add_view_members(struct json_object *head, const struct answer *answer)
{
    if (answer->subject.name)
        add(head, text_field("subject", answer->subject.name));
    if (answer->view->rows == ROWS_THREADS)
        add_spread(head, answer);
    if (answer->view->rows == ROWS_MOMENTS && answer->subject.name)
        add_durations(head, &answer->slowest.durations);
    if (answer->view->rows == ROWS_OBJECTS) {
        add(head, amount_field("shot", answer->heap.shots[CURRENT].number, UNIT_COUNT));
        add(head, amount_field("shots", answer->shot_count, UNIT_COUNT));
        add(head, amount_field("objects", answer->heap.shots[CURRENT].objects, UNIT_COUNT));
        add(head, amount_field("bytes", answer->heap.shots[CURRENT].bytes, UNIT_COUNT));
    }
    if (answer->view->rows == ROWS_NONE) {
        struct json_object *info = add_member(head, "info", json_object_new_object());
        ARRAY_EACH (fact, answer->facts.list)
            add_fact(info, fact);
    } else {
        add(head, amount_field("rows_left_out",
                               answer->rows_left_out + answer->small_rows + answer->deep_rows,
                               UNIT_COUNT));
    }
}

static struct json_object *head_of(const struct answer *answer)
{
    struct json_object *head = made(json_object_new_object());
    add(head, amount_field("schema", SCHEMA, UNIT_COUNT));
    add(head, text_field("view", answer->view->name));
    add(head, text_field("format", answer->format));
    add(head, text_field("metric", answer->metric.name));
    struct json_object *metrics = add_member(head, "metrics", json_object_new_array());
    ARRAY_EACH (metric, answer->metrics) {
        struct json_object *object = append_object(metrics);
        add(object, text_field("name", metric->name));
        add(object, text_field("unit", unit_name(metric->unit)));
        add_totals(object, metric);
    }
    add_totals(head, &answer->metric);
    if (answer->compared)
        add(head, amount_field("base_total", answer->base_total, answer->metric.unit));
    add(head, amount_field("duration", answer->duration, UNIT_SECONDS));
    struct json_object *notes = add_member(head, "notes", json_object_new_array());
    ARRAY_EACH (note, answer->notes.list) {
        struct json_object *object = append_object(notes);
        add(object, text_field("code", note_code_name(note->code)));
        add(object, text_field("text", note->text));
    }
    add_run_members(head, answer);
    add_view_members(head, answer);
    return head;
}

static void add_columns(struct json_object *object, const struct answer *answer,
                        const struct row *row)
{
    struct json_object *columns = add_member(object, "columns", json_object_new_object());
    for (size_t i = 0; i < answer->flat.columns.count; i++) {
        const struct metric_summary *metric = &answer->flat.columns.items[i];
        struct json_object *costs = add_member(columns, metric->name, json_object_new_object());
        add(costs, amount_field("self", row->columns[i].self, metric->unit));
        add(costs, amount_field("total", row->columns[i].total, metric->unit));
    }
}

static void add_call_values(struct json_object *object, const struct call_values *values)
{
    if (!values->known)
        return;
    struct json_object *arguments = add_member(object, "arguments", json_object_new_array());
    for (unsigned place = 0; place < TRACED_ARGUMENTS && values->known >> place & 1; place++)
        json_object_array_add(arguments, made(json_object_new_int64(values->list[place])));
    if (values->known >> CALL_RESULT)
        add_member(object, "result", json_object_new_int64(values->list[CALL_RESULT]));
}

static void write_value(FILE *out, struct json_object *value, const char *indent)
{
    const int style = JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_SPACED;
    const char *text = json_object_to_json_string_ext(value, style);
    if (!text)
        out_of_memory();
    fprintf(out, "%s%s", indent, text);
}

void write_json_report(FILE *out, const struct answer *answer)
{
    struct json_object *head = head_of(answer);
    fputs("{\n", out);
    json_object_object_foreach(head, key, value)
    {
        fprintf(out, "  \"%s\":", key);
        write_value(out, value, " ");
        fputs(",\n", out);
    }
    json_object_put(head);

    fputs("  \"rows\": [", out);
    ARRAY_EACH (row, answer->rows) {
        struct fields fields;
        fields_of_row(&fields, answer, row);
        add_bound_fields(&fields, answer, row);
        add_traced_fields(&fields, row);
        struct json_object *object = made(json_object_new_object());
        for (size_t i = 0; i < fields.count; i++)
            add(object, fields.list[i]);
        if (answer->flat.columns.count)
            add_columns(object, answer, row);
        if (answer->view->rows == ROWS_MOMENTS) {
            struct json_object *stack = add_member(object, "stack", json_object_new_array());
            for (const char *const *name = row->timed->stack; *name; name++)
                json_object_array_add(stack, clean_string(*name));
            add_call_values(object, &row->timed->values);
        }
        write_value(out, object, row == answer->rows.items ? "\n    " : ",\n    ");
        json_object_put(object);
    }
    fputs(answer->rows.count ? "\n  ]\n}\n" : "]\n}\n", out);
}
