/* fields.h - the fields of each view's rows, which JSON and TSV share. Scripts rely on their names,
 * and on their order in TSV: add only at the end. */
#ifndef PROFTUI_FIELDS_H
#define PROFTUI_FIELDS_H

#include "query/answer.h"

enum { MOST_FIELDS = 16 + 2 * MOST_METRIC_COLUMNS };

enum field_kind { FIELD_NULL, FIELD_TEXT, FIELD_LITERAL };

struct field {
    const char *name;
    enum field_kind kind;
    const char *text;      /* untrusted */
    struct figure literal; /* a number, true or false */
};

struct fields {
    struct field list[MOST_FIELDS];
    size_t count;
};

/* Every row of an answer has the same names. */
void fields_of_row(struct fields *fields, const struct answer *answer, const struct row *row);

/* Appends the bounds of totals that come from arcs. In TSV they follow the further metrics. */
void add_bound_fields(struct fields *fields, const struct answer *answer, const struct row *row);

struct field text_field(const char *name, const char *text);
/* Seconds are exact, with up to nine decimals. */
struct field amount_field(const char *name, uint64_t value, enum unit unit);
struct field fact_field(const struct fact *fact);
void add_traced_fields(struct fields *fields, const struct row *row);

#endif
