/* Reports for people to read. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "report/columns.h"
#include "report/info.h"
#include "report/phrases.h"
#include "report/short_names.h"
#include "report/verdict.h"

enum { GAP = 2, DEEPEST_INDENT = 100, KEY_WIDTH = 26, LONGEST_COMMAND = 200 };

void write_clean(FILE *out, const char *untrusted)
{
    const size_t plain = plain_length(untrusted);
    fwrite_unlocked(untrusted, 1, plain, out);
    if (!untrusted[plain])
        return;
    struct text rest = {0};
    text_add_clean(&rest, untrusted + plain);
    fputs(text_string(&rest), out);
    text_free(&rest);
}

/* Its first sentence, and the remedy in its last. */
static void write_brief_note(FILE *out, const char *text)
{
    enum { LONGEST_WHOLE = 200 };
    const size_t first = first_sentence_length(text);
    const char *last = text;
    while (last[first_sentence_length(last)])
        last += first_sentence_length(last) + 1;
    char *brief = strlen(text) > LONGEST_WHOLE && last != text
                      ? format_string("%.*s %s", (int)first, text, last)
                      : copy_string(text);
    write_clean(out, brief);
    free(brief);
}

void write_notes(FILE *out, const struct answer *answer)
{
    enum { MOST_CAVEATS = 2 };
    const double least_share = 0.01;
    size_t written = 0, left_out = 0;
    ARRAY_EACH (note, answer->notes.list) {
        const bool is_whole = answer->view->rows == ROWS_NONE || note_is_event(note->code);
        if (!is_whole && (written >= MOST_CAVEATS || note->share < least_share)) {
            left_out += note->share >= least_share;
            continue;
        }
        written++;
        fprintf(out, "note (%s): ", note_code_name(note->code));
        (is_whole ? write_clean : write_brief_note)(out, note->text);
        putc('\n', out);
    }
    if (left_out)
        fprintf(out, "note: --report info has %zu more.\n", left_out);
}

static void finish_line(FILE *out, struct text *line)
{
    while (line->length && line->data[line->length - 1] == ' ')
        line->data[--line->length] = '\0';
    write_clean(out, text_string(line));
    putc('\n', out);
    text_clear(line);
}

static void pad(struct text *line, size_t count)
{
    static const char blanks[] = "                                ";
    for (size_t part; count; count -= part)
        text_add_n(line, blanks, part = MINIMUM(count, sizeof blanks - 1));
}

static void write_heading(FILE *out, const struct answer *answer, struct text *line)
{
    if (answer->program)
        text_format(line, "%s: ", answer->program);
    if (answer->view->rows == ROWS_OBJECTS) {
        phrase_shot(line, answer);
    } else if (answer->compared) {
        phrase_total_change(line, answer, "->");
    } else {
        text_format(line, "%s ", answer->metric.name);
        text_add(line, answer->self_estimated && !answer->metric.is_estimate ? "~" : "");
        phrase_metric(line, &answer->metric);
        phrase_threads_in_total(line, answer);
        if (answer->balance.is_known) {
            text_add(line, " (");
            phrase_balance(line, &answer->balance, ", ");
            text_add(line, ")");
        }
    }
    if (answer->runs[CURRENT].count > 1)
        text_format(line, ", mean of %u runs", answer->runs[CURRENT].count);
    finish_line(out, line);
    if (answer->view->rows == ROWS_THREADS) {
        if (answer->subject.name)
            text_format(line, "%s: ", answer->subject.name);
        phrase_spread(line, answer);
    } else if (answer->view->rows == ROWS_MOMENTS && answer->subject.name) {
        text_format(line, "%s: ", answer->subject.name);
        phrase_durations(line, &answer->slowest.durations);
    } else if (answer->view->rows == ROWS_LINES) {
        const char *file = answer->subject.source.file;
        text_format(line, "%s%s%s", answer->subject.name, file ? " in " : "", file ? file : "");
    } else if (answer->view->rows == ROWS_OBJECTS && answer->subject.name) {
        text_format(line, "What holds %s", answer->subject.name);
    }
    if (line->length)
        finish_line(out, line);
    putc('\n', out);
}

static void add_source(struct text *line, const struct row *row)
{
    if (row->source.address)
        text_format(line, "      %8" PRIx64 "  ", row->source.address);
    else if (!row->source.file)
        text_add(line, row->source.text ? "" : "(no line)");
    else if (row->flags & ROW_ELSEWHERE)
        text_format(line, "%s%s:%u  ", row->depth ? "         " : "", base_name(row->source.file),
                    row->source.line);
    else
        text_format(line, "%5u  ", row->source.line);
    text_add(line, row->source.text ? row->source.text : "");
    /* Such a line can have all of the total, and do none of the work. */
    if (row->source.recursion > known_or_zero(row->cost.total) / 2)
        text_add(line, "  (recursive)");
}

/* JSON and TSV have the whole command. */
static void add_cut(struct text *line, const char *name)
{
    size_t length = strnlen(name, LONGEST_COMMAND + 1);
    const bool is_cut = length > LONGEST_COMMAND;
    for (length -= is_cut; is_cut && length && (name[length] & 0xc0) == 0x80;)
        length--;
    text_add_n(line, name, length);
    if (is_cut)
        text_add(line, "...");
}

/* As "Source vector.h" does, in clang's traces. */
static bool opens_with_module(const struct row *row)
{
    return starts_with(row->name, row->module) && strchr(" ", row->name[strlen(row->module)]);
}

static void add_name(struct text *line, const struct answer *answer, const struct row *row,
                     const char *name, bool with_module)
{
    if (answer->view->rows == ROWS_LINES) {
        add_source(line, row);
        return;
    }
    pad(line, 2 * (size_t)MINIMUM(row->depth, DEEPEST_INDENT));
    if (row->depth > DEEPEST_INDENT)
        text_format(line, "[%u] ", row->depth);
    text_add(line, name);
    if (answer->view->rows == ROWS_THREADS && row->thread->command) {
        text_add(line, "  ");
        add_cut(line, row->thread->command);
    }
    if (answer->view->rows == ROWS_MOMENTS && row->timed->wait)
        text_format(line, " %s", row->timed->wait);
    if (row->flags & ROW_INLINED)
        text_add(line, " (inlined)");
    if (row->flags & ROW_RECURSIVE)
        text_add(line, " (recursive)");
    if (with_module && row->module && !opens_with_module(row)) {
        text_add(line, row->module[0] == '[' ? "  " : "  [");
        text_add(line, row->module);
        text_add(line, row->module[0] == '[' ? "" : "]");
    }
    if (answer->shows_change && main_base_cost(answer, row) != main_cost(answer, row) &&
        change_is_noise(answer, main_base_cost(answer, row), main_cost(answer, row)))
        text_add(line, "  (within noise)");
}

static void write_table(FILE *out, const struct answer *answer, struct text *line)
{
    const struct columns columns = columns_of(answer);
    size_t widths[MOST_COLUMNS];
    for (size_t c = 0; c < columns.count; c++)
        widths[c] = strnlen(columns.list[c].heading, sizeof(struct figure) - 1);
    /* Each cell is spelt once, and kept behind its length until the widths are known. */
    struct text cells = {0};
    struct figure latest[MOST_COLUMNS];
    ARRAY_EACH (row, answer->rows)
        for (size_t c = 0; c < columns.count; c++) {
            const enum column_kind kind = columns.list[c].kind;
            /* Most rows of a long list have the same self cost as the row before. */
            if (row == answer->rows.items || (kind != COLUMN_SELF && kind != COLUMN_SELF_SHARE) ||
                row->cost.self != row[-1].cost.self)
                latest[c] = column_text(answer, &columns.list[c], row, true);
            const size_t length = strlen(latest[c].text);
            widths[c] = MAXIMUM(widths[c], length);
            char counted[1 + sizeof latest[c].text] = {(char)length};
            memcpy(counted + 1, latest[c].text, sizeof latest[c].text);
            text_add_n(&cells, counted, 1 + length);
        }

    for (size_t c = 0; c < columns.count; c++)
        text_format(line, "%*.*s  ", (int)widths[c], (int)widths[c], columns.list[c].heading);
    text_add(line, phrase_row_kind(answer));
    finish_line(out, line);
    const bool with_module = rows_span_modules(answer);
    struct arena strings = {0};
    const char **names = short_names_of(answer, &strings);
    const char *cell = text_string(&cells);
    char figures[MOST_COLUMNS * (sizeof(struct figure) + GAP)];
    ARRAY_EACH (row, answer->rows) {
        memset(figures, ' ', sizeof figures);
        char *end = figures;
        for (size_t c = 0; c < columns.count; c++) {
            const size_t length = (size_t)*cell++;
            memcpy(end + widths[c] - length, cell, length);
            end += widths[c] + GAP;
            cell += length;
        }
        text_add_n(line, figures, (size_t)(end - figures));
        add_name(line, answer, row, names[row - answer->rows.items], with_module);
        finish_line(out, line);
    }
    free(names);
    arena_free(&strings);
    text_free(&cells);
}

static void write_left_out(FILE *out, uint64_t count, const char *what)
{
    if (count)
        fprintf(out, "\n%s row%s %s\n", figure_exact(count).text, plural(count), what);
}

/* Gives the cause of the widest. */
static void explain_ranges(FILE *out, const struct answer *answer)
{
    struct total_bounds widest = {0};
    ARRAY_EACH (row, answer->rows)
        for (int side = 0; side < SIDES && row->bounds; side++)
            if (row->bounds[side].shown_as_range &&
                row->bounds[side].high - row->bounds[side].low >= widest.high - widest.low)
                widest = row->bounds[side];
    if (widest.shown_as_range && (!answer->compared || answer->is_about_totals))
        fprintf(out, "\nA range is all that the profile proves of a total.\n%s\n",
                phrase_range_cause(widest.shown_as_range));
}

struct info_page {
    FILE *out;
    int indent;
};

static void write_info_heading(void *state, const char *heading)
{
    struct info_page *page = state;
    putc('\n', page->out);
    write_clean(page->out, heading);
    putc('\n', page->out);
    page->indent = 2;
}

static void write_info_entry(void *state, const char *label, const char *text)
{
    const struct info_page *page = state;
    struct text line = {0};
    text_format(&line, "%*s%-*s  %s", page->indent, "", KEY_WIDTH - 2 - page->indent, label, text);
    finish_line(page->out, &line);
    text_free(&line);
}

void write_text_report(FILE *out, const struct answer *answer)
{
    struct text line = {0};
    if (answer->view->rows == ROWS_NONE) {
        lay_out_info(answer, &(struct info_layout){write_info_heading, write_info_entry,
                                                   &(struct info_page){out, 0}, SIZE_MAX});
    } else {
        write_heading(out, answer, &line);
        if (answer->view->rows == ROWS_MOMENTS && !answer->rows.count)
            fprintf(out, "%s\n", phrase_no_moments(answer));
        else if (answer->rows.count || !answer->gate.verdict)
            write_table(out, answer, &line);
        explain_ranges(out, answer);
        write_left_out(out, answer->small_rows,
                       "below --min left out, with all that is under them.");
        write_left_out(out, answer->deep_rows, "not opened, because of --depth.");
        write_left_out(out, answer->rows_left_out,
                       answer->view->rows == ROWS_BRANCHES
                           ? "left out, by --top or the limit on a tree's size."
                           : "left out by --top.");
    }
    if (answer->gate.verdict) {
        if (answer->rows.count)
            putc('\n', out);
        write_verdict(out, answer);
    }
    text_free(&line);
}
