#include "report/info.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "report/phrases.h"

enum { ITEMS_OF_A_CUT_LIST = 10 };

/* "gc_pauses" as "GC pauses" */
static void phrase_key(struct text *text, const char *key)
{
    static const char *const initialisms[] = {"gc", "jit", "cpu", "cpus", "os", "pid", "id", "mpi"};
    for (const char *word = key; *word;) {
        const size_t length = strcspn(word, "_"), start = text->length;
        text_add_n(text, word, length);
        size_t capitals = word == key && length;
        for (size_t i = 0; i < COUNT_OF(initialisms); i++)
            if (strcmp(text->data + start, initialisms[i]) == 0)
                capitals = MINIMUM(length, 3);
        for (size_t i = 0; i < capitals; i++)
            text->data[start + i] = (char)toupper((unsigned char)word[i]);
        word += length;
        if (*word) {
            text_add(text, " ");
            word++;
        }
    }
}

static void lay_out_fact(const struct fact *fact, const struct info_layout *layout)
{
    struct text label = {0}, value = {0};
    phrase_key(&label, fact->key);
    const size_t count = fact->texts.count,
                 shown = count > layout->longest_list ? ITEMS_OF_A_CUT_LIST : count;
    for (size_t i = 0; i < shown; i++)
        layout->entry(layout->state, i ? "" : text_string(&label), fact->texts.items[i]);
    if (shown < count)
        text_format(&value, "and %zu more, which --report info lists", count - shown);
    else if (fact->kind == FACT_ID)
        text_format(&value, "%" PRIu64, fact->number);
    else if (fact->kind == FACT_AMOUNT)
        text_add(&value, (fact->unit == UNIT_COUNT ? figure_exact(fact->number)
                                                   : figure_of(fact->number, fact->unit))
                             .text);
    if (value.length)
        layout->entry(layout->state, count ? "" : text_string(&label), text_string(&value));
    text_free(&label);
    text_free(&value);
}

void lay_out_info(const struct answer *answer, const struct info_layout *layout)
{
    layout->entry(layout->state, "Format", answer->format);
    struct text line = {0};
    ARRAY_EACH (metric, answer->metrics) {
        text_format(&line, "%s%s", metric->name, metric->total == UNKNOWN ? "" : ": ");
        if (metric->total != UNKNOWN)
            phrase_metric(&line, metric);
        layout->entry(layout->state, metric == answer->metrics.items ? "Metrics" : "",
                      text_string(&line));
        text_clear(&line);
    }
    /* The top level, then each section in the order of its first fact. */
    struct pool sections = {0};
    pool_id(&sections, "", 0);
    ARRAY_EACH (fact, answer->facts.list)
        pool_id(&sections, fact->section, strlen(fact->section));
    ARRAY_EACH (section, sections.entries) {
        text_clear(&line);
        phrase_key(&line, section->text);
        if (line.length)
            layout->heading(layout->state, text_string(&line));
        ARRAY_EACH (fact, answer->facts.list)
            if (strcmp(fact->section, section->text) == 0)
                lay_out_fact(fact, layout);
    }
    pool_free(&sections);
    text_free(&line);
}
