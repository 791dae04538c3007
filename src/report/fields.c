#include "report/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/system.h"
#include "report/phrases.h"

struct field text_field(const char *name, const char *text)
{
    return (struct field){.name = name, .kind = text ? FIELD_TEXT : FIELD_NULL, .text = text};
}

struct field amount_field(const char *name, uint64_t value, enum unit unit)
{
    struct field field = {.name = name, .kind = value == UNKNOWN ? FIELD_NULL : FIELD_LITERAL};
    char *text = field.literal.text;
    const uint64_t one = unit == UNIT_SECONDS      ? SECOND
                         : unit == UNIT_FRACTIONAL ? FRACTIONAL_ONE
                                                   : 1;
    if (one == 1) {
        snprintf(text, sizeof field.literal.text, "%" PRIu64, value);
        return field;
    }
    int length = snprintf(text, sizeof field.literal.text, "%" PRIu64 ".%09" PRIu64, value / one,
                          value % one * (SECOND / one));
    while (text[length - 1] == '0' && text[length - 2] != '.')
        text[--length] = '\0';
    return field;
}

struct field fact_field(const struct fact *fact)
{
    if (fact->kind == FACT_TEXT)
        return text_field(fact->key, fact->texts.items[0]);
    return amount_field(fact->key, fact->number, fact->kind == FACT_ID ? UNIT_COUNT : fact->unit);
}

static void add(struct fields *fields, struct field field)
{
    fields->list[fields->count++] = field;
}

static void add_count(struct fields *fields, const char *name, uint64_t count)
{
    add(fields, amount_field(name, count, UNIT_COUNT));
}

static void add_id(struct fields *fields, const char *name, int64_t id)
{
    add_count(fields, name, id < 0 ? UNKNOWN : (uint64_t)id);
}

static void add_flag(struct fields *fields, const char *name, bool flag)
{
    add(fields,
        (struct field){.name = name,
                       .kind = FIELD_LITERAL,
                       .literal = flag ? (struct figure){"true"} : (struct figure){"false"}});
}

static void add_costs(struct fields *fields, const struct row *row, enum unit unit)
{
    add(fields, amount_field("self", row->cost.self, unit));
    add(fields, amount_field("total", row->cost.total, unit));
    add_count(fields, "self_samples", row->cost.self_samples);
    add_count(fields, "total_samples", row->cost.total_samples);
}

static bool is_lower_bound(const struct row *row)
{
    return row->traced && row->traced->certainty == COUNT_AT_LEAST;
}

static void function_fields(struct fields *fields, const struct answer *answer,
                            const struct row *row)
{
    add(fields, text_field("name", row->name));
    add(fields, text_field("module", row->module));
    add_costs(fields, row, answer->metric.unit);
    add_count(fields, "calls", is_lower_bound(row) ? UNKNOWN : row->cost.count);
    add_flag(fields, "estimated", row->cost.estimated);
    if (answer->view->rows == ROWS_BRANCHES) {
        add_count(fields, "depth", row->depth);
        add_flag(fields, "recursive", row->flags & ROW_RECURSIVE);
    }
    if (answer->compared) {
        add(fields, amount_field("base_self", row->base.self, answer->metric.unit));
        add(fields, amount_field("base_total", row->base.total, answer->metric.unit));
    }
}

static void source_fields(struct fields *fields, const struct answer *answer, const struct row *row)
{
    add(fields, text_field("file", row->source.file));
    add_count(fields, "line", row->source.line ? row->source.line : UNKNOWN);
    add(fields, text_field("text", row->source.text));
    add_costs(fields, row, answer->metric.unit);
    add_count(fields, "count", row->cost.count);
    add_flag(fields, "estimated", row->cost.estimated);
    add_count(fields, "address", row->source.address ? row->source.address : UNKNOWN);
    if (answer->shows_change) {
        add(fields, amount_field("base_self", row->base.self, answer->metric.unit));
        add(fields, amount_field("base_total", row->base.total, answer->metric.unit));
    }
}

static void thread_fields(struct fields *fields, const struct answer *answer, const struct row *row)
{
    add_id(fields, "pid", row->thread->pid);
    add_id(fields, "tid", row->thread->tid);
    add(fields, text_field("name", row->name));
    add_id(fields, "rank", row->thread->rank);
    add(fields, text_field("file", row->thread->file));
    add(fields, amount_field("total", row->cost.total, answer->metric.unit));
    add_count(fields, "samples", row->cost.total_samples);
    add_flag(fields, "estimated", row->cost.estimated);
    add(fields, text_field("command", row->thread->command));
    add(fields, amount_field("running", row->thread->running, UNIT_SECONDS));
    add(fields, amount_field("waiting", row->thread->waiting, UNIT_SECONDS));
    add(fields, amount_field("mpi", row->thread->mpi, UNIT_SECONDS));
    add_count(fields, "threads", row->thread->members);
    if (answer->shows_change)
        add(fields, amount_field("base_total", row->base.total, answer->metric.unit));
    const struct io_counts *io = &row->thread->io;
    add(fields, amount_field("ready", row->thread->ready, UNIT_SECONDS));
    add(fields, amount_field("start", row->thread->start, UNIT_SECONDS));
    add(fields, amount_field("end", row->thread->end, UNIT_SECONDS));
    add_id(fields, "parent", row->thread->parent ? row->thread->parent : UNKNOWN_NUMBER);
    add_count(fields, "reads", io->certainty ? io->reads : UNKNOWN);
    add_count(fields, "writes", io->certainty ? io->writes : UNKNOWN);
    add_count(fields, "read_bytes", io->certainty ? io->read_bytes : UNKNOWN);
    add_count(fields, "written_bytes", io->certainty ? io->written_bytes : UNKNOWN);
    add_flag(fields, "io_is_lower_bound", io->certainty == IO_AT_LEAST);
}

static void heap_fields(struct fields *fields, const struct answer *answer, const struct row *row)
{
    add(fields, text_field("name", row->name));
    add_count(fields, "count", row->cost.count);
    add_count(fields, "bytes", row->cost.self);
    add_count(fields, "retained", row->cost.total);
    if (answer->subject.name) {
        add_count(fields, "holders", row->holders);
        add_flag(fields, "root", !(row->flags & ROW_HAS_CHILDREN));
    }
    if (answer->shows_change) {
        add_count(fields, "base_count", row->base.count);
        add_count(fields, "base_bytes", row->base.self);
    }
}

static void timed_fields(struct fields *fields, const struct answer *answer, const struct row *row)
{
    add(fields, text_field("name", row->name));
    if (answer->view->rows == ROWS_BOXES)
        add_count(fields, "depth", row->depth);
    add_id(fields, "tid", row->timed->tid);
    add(fields, amount_field("start", row->timed->start, UNIT_SECONDS));
    add(fields,
        amount_field("duration", resolved_length(row->timed->duration, row->timed->resolution),
                     UNIT_SECONDS));
    add_flag(fields, "estimated", row->cost.estimated);
    if (answer->view->rows == ROWS_MOMENTS) {
        add(fields, amount_field("running", row->timed->running, UNIT_SECONDS));
        add(fields, amount_field("waiting", row->timed->waiting, UNIT_SECONDS));
    }
}

void fields_of_row(struct fields *fields, const struct answer *answer, const struct row *row)
{
    static void (*const adders[ROW_KIND_COUNT])(struct fields *, const struct answer *,
                                                const struct row *) = {
        [ROWS_LABELS] = function_fields, [ROWS_BRANCHES] = function_fields,
        [ROWS_LINES] = source_fields,    [ROWS_THREADS] = thread_fields,
        [ROWS_OBJECTS] = heap_fields,    [ROWS_MOMENTS] = timed_fields,
        [ROWS_BOXES] = timed_fields};
    fields->count = 0;
    adders[answer->view->rows](fields, answer, row);
}

void add_bound_fields(struct fields *fields, const struct answer *answer, const struct row *row)
{
    if (!rows_are_labels(answer->view) || answer->has_stacks || !answer->has_callers)
        return;
    add(fields, amount_field("total_low", row_bounds(row, CURRENT).low, answer->metric.unit));
    add(fields, amount_field("total_high", row_bounds(row, CURRENT).high, answer->metric.unit));
    if (answer->view->rows != ROWS_BRANCHES)
        add_flag(fields, "calls_is_lower_bound", row->flags & ROW_LACKS_CALLS);
}

void add_traced_fields(struct fields *fields, const struct row *row)
{
    if (!row->traced)
        return;
    add_flag(fields, "calls_estimated", row->traced->certainty);
    add_count(fields, "calls_at_least", is_lower_bound(row) ? row->cost.count : UNKNOWN);
    add(fields, amount_field("time_per_call",
                             resolved_length(row->traced->mean_length, row->traced->resolution),
                             UNIT_SECONDS));
    add(fields,
        amount_field("resolution", row->traced->resolution ? row->traced->resolution : UNKNOWN,
                     UNIT_SECONDS));
}
