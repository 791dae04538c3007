/* A flame graph as one SVG file, with no script and nothing to fetch. Hovering shows the figures.
 */
#include <string.h>

#include "base/text.h"
#include "report/arguments.h"
#include "report/export.h"
#include "report/phrases.h"

enum { WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 18, HEADER_HEIGHT = 56, CHARACTER_WIDTH = 7 };

/* Writes at most `most` characters. */
static void write_escaped(FILE *out, const char *untrusted, size_t most)
{
    struct text clean = {0};
    text_add_clean(&clean, untrusted);
    for (const char *at = text_string(&clean); *at; at++) {
        if ((*at & 0xc0) != 0x80 && !most--) {
            fputs("\u2026", out);
            break;
        }
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            putc(*at, out);
    }
    text_free(&clean);
}

/* Warm and steady for a name; in a diff, red for slower, blue for faster and grey for noise. */
static void write_colour(FILE *out, const struct answer *tree, const struct row *row)
{
    const uint64_t hash = hash_string(row->name);
    const uint64_t before = known_or_zero(row->base.total), after = row->cost.total;
    if (!tree->compared) {
        fprintf(out, "rgb(%d,%d,%d)", 235 + (int)(hash % 20),
                120 + (int)(hash >> 8 & 0xff) * 90 / 255, 60 + (int)(hash >> 16 & 0xff) * 50 / 255);
    } else if (change_is_noise(tree, before, after)) {
        fputs("rgb(215,215,215)", out);
    } else {
        const double part = (double)size_of_change(before, after) / (double)MAXIMUM(before, after);
        const int pale = 205 - (int)(110 * part);
        fprintf(out, "rgb(%d,%d,%d)", after > before ? 250 : pale, pale + 10,
                after > before ? pale : 250);
    }
}

static void write_box(FILE *out, const struct answer *tree, const struct row *row, double x,
                      double width)
{
    const enum unit unit = tree->metric.unit;
    const unsigned y = HEADER_HEIGHT + row->depth * ROW_HEIGHT;
    fputs("<g><title>", out);
    write_escaped(out, row->name, SIZE_MAX);
    fprintf(out, " (%s, ", phrase_amount(row->cost.total, unit, row->cost.estimated).text);
    write_escaped(out, figure_share(row->cost.total, tree->metric.total).text, SIZE_MAX);
    if (tree->compared)
        fprintf(out, ", %s", phrase_change(row->base.total, row->cost.total, unit, false).text);
    fprintf(out, ")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
            x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
    write_colour(out, tree, row);
    fputs("\"/>", out);
    if (width > 5 * CHARACTER_WIDTH) {
        fprintf(out, "<text x=\"%.2f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 5);
        write_escaped(out, row->name, (size_t)(width / CHARACTER_WIDTH) - 2);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void write_header(FILE *out, const struct export *export, unsigned height)
{
    const struct answer *tree = export->tree;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11.5\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcf8\"/>\n"
            "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    struct text title = {0};
    struct argument_filter arguments;
    argument_filter_init(&arguments, export->profile, export->options.all_arguments);
    if (tree->program)
        text_format(&title, "%s: ", stored_text(&arguments, tree->program));
    argument_filter_free(&arguments);
    if (tree->compared)
        phrase_total_change(&title, tree, "\u2192");
    else
        text_format(&title, "%s %s", tree->metric.name,
                    figure_of(tree->metric.total, tree->metric.unit).text);
    write_escaped(out, text_string(&title), SIZE_MAX);
    text_free(&title);
    fprintf(
        out, "</text>\n<text x=\"%d\" y=\"43\" fill=\"#666\">%s%s</text>\n", MARGIN,
        tree->has_stacks
            ? ""
            : "An estimate: the profile has no stacks, so costs are shared out along its calls. ",
        tree->compared ? "Red costs more than before, blue less."
                       : "Hover over a box for its figures.");
}

void write_svg(FILE *out, const struct export *export)
{
    const struct answer *tree = export->tree;
    uint32_t levels = 0;
    ARRAY_EACH (row, tree->rows)
        levels = MAXIMUM(levels, row->depth + 1);
    write_header(out, export, HEADER_HEIGHT + levels * ROW_HEIGHT + MARGIN);
    const double scale = (WIDTH - 2.0 * MARGIN) / (double)MAXIMUM(tree->metric.total, 1);
    double *next_x = allocate_zeroed((size_t)levels + 1, sizeof *next_x);
    ARRAY_EACH (row, tree->rows) {
        const double width = (double)row->cost.total * scale;
        write_box(out, tree, row, MARGIN + next_x[row->depth], width);
        next_x[row->depth + 1] = next_x[row->depth];
        next_x[row->depth] += width;
    }
    free(next_x);
    fputs("</svg>\n", out);
}
