#include <string.h>

#include "report/fields.h"
#include "report/report.h"

/* A spreadsheet takes a cell for a formula by its first character that is not blank or a quote. A
 * reader of CSV takes a leading quote to open a cell that runs on until the next. */
static void write_cell(FILE *out, const char *text)
{
    const char first = text[strspn(text, " \"")];
    if ((first && strchr("=+-@", first)) || *text == '"')
        putc('\'', out);
    write_clean(out, text);
}

static void write_line(FILE *out, const struct field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fields[i].kind == FIELD_TEXT)
            write_cell(out, fields[i].text);
        else if (fields[i].kind == FIELD_LITERAL)
            fputs(fields[i].literal.text, out);
        putc(i + 1 < count ? '\t' : '\n', out);
    }
}

static void write_facts(FILE *out, const struct facts *facts)
{
    fputs("section\tkey\tvalue\n", out);
    ARRAY_EACH (fact, facts->list) {
        struct field line[] = {text_field("", fact->section), text_field("", fact->key), {0}};
        for (size_t i = 0; i < (fact->kind == FACT_LIST ? fact->texts.count : 1); i++) {
            line[2] =
                fact->kind == FACT_LIST ? text_field("", fact->texts.items[i]) : fact_field(fact);
            write_line(out, line, COUNT_OF(line));
        }
    }
}

void write_tsv_report(FILE *out, const struct answer *answer)
{
    if (answer->view->rows == ROWS_NONE) {
        write_facts(out, &answer->facts);
        return;
    }
    struct fields fields;
    fields_of_row(&fields, answer,
                  rows_have_times(answer->view) ? &(struct row){.timed = &UNKNOWN_TIMED_ROW}
                                                : &(struct row){.thread = &UNKNOWN_THREAD_ROW});
    for (size_t i = 0; i < fields.count; i++)
        fields.list[i] = text_field("", fields.list[i].name);
    struct arena names = {0};
    ARRAY_EACH (metric, answer->flat.columns) {
        fields.list[fields.count++] = text_field("", arena_format(&names, "%s_self", metric->name));
        fields.list[fields.count++] =
            text_field("", arena_format(&names, "%s_total", metric->name));
    }
    const size_t first_bound = fields.count;
    add_bound_fields(&fields, answer, &(struct row){0});
    for (size_t i = first_bound; i < fields.count; i++)
        fields.list[i] = text_field("", fields.list[i].name);
    write_line(out, fields.list, fields.count);
    arena_free(&names);
    ARRAY_EACH (row, answer->rows) {
        fields_of_row(&fields, answer, row);
        for (size_t i = 0; i < answer->flat.columns.count; i++) {
            fields.list[fields.count++] =
                amount_field("", row->columns[i].self, answer->flat.columns.items[i].unit);
            fields.list[fields.count++] =
                amount_field("", row->columns[i].total, answer->flat.columns.items[i].unit);
        }
        add_bound_fields(&fields, answer, row);
        write_line(out, fields.list, fields.count);
    }
}
