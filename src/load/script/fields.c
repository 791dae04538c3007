#include "load/script/fields.h"

#include "base/system.h"
#include "load/scan.h"

/* perf pads these to the right, which tells them from the numbers around them. */
enum { PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16 };
/* A name of several words, the ids, the CPU, flags and the period come before the event. */
enum { MOST_LEADING_WORDS = 14 };

/* Much of the text is padding. */
static inline void skip_padding(struct line *line)
{
    take_prefix(line, "\t");
    while (take_prefix(line, "    "))
        continue;
    skip_blanks(line);
}

static bool is_time(struct line word, uint64_t *time)
{
    uint64_t seconds, fraction;
    if (!take_decimal(&word, &seconds) || !take_prefix(&word, "."))
        return false;
    size_t digits = word.length - 1;
    if (!take_decimal(&word, &fraction) || !line_is(word, ":") || digits > 9)
        return false;
    for (; digits < 9; digits++)
        fraction *= 10;
    /* perf stamps the waits that it adds up with a time far ahead, only to put them last. */
    *time = seconds <= UINT32_MAX ? seconds * SECOND + fraction : NO_TIME;
    return true;
}

static bool is_cpu(struct line word)
{
    uint64_t cpu;
    if (!take_prefix(&word, "["))
        return false;
    take_prefix(&word, "-");
    return take_decimal(&word, &cpu) && line_is(word, "]");
}

static bool take_id(struct line *word, int64_t *id)
{
    const bool is_negative = take_prefix(word, "-");
    uint64_t number;
    if (!take_decimal(word, &number) || number > UINT32_MAX)
        return false;
    *id = is_negative ? UNKNOWN_NUMBER : (int64_t)number;
    return true;
}

static bool read_ids(struct line word, struct sample_line *sample)
{
    int64_t pid = UNKNOWN_NUMBER, tid;
    if (!take_id(&word, &tid))
        return false;
    if (take_prefix(&word, "/")) {
        pid = tid;
        if (!take_id(&word, &tid))
            return false;
    }
    if (word.length)
        return false;
    sample->pid = pid;
    sample->tid = tid;
    return true;
}

/* The misc field: the processor's mode, or the kind of a record. */
static bool is_mode(struct line word)
{
    return word.length == 1 && *word.text && strchr("KUHGg", *word.text);
}

/* From the right, since a thread's name may hold blanks and digits. True if it has a number. */
static bool read_who(struct line who, struct sample_line *sample)
{
    struct line rest = who;
    drop_last_blanks(&rest);
    if (rest.length && !is_digit(rest.text[rest.length - 1]) && is_mode(take_last_word(&rest))) {
        struct line before = rest;
        const struct line word = take_last_word(&before);
        who = is_cpu(word) || (before.length && read_ids(word, sample)) ? rest : who;
    }
    rest = who;
    const bool has_cpu = is_cpu(take_last_word(&rest));
    rest = who = has_cpu ? rest : who;
    const bool has_ids = read_ids(take_last_word(&rest), sample);
    sample->comm = has_ids ? rest : who;
    skip_padding(&sample->comm);
    drop_last_blanks(&sample->comm);
    return has_cpu || has_ids;
}

static bool is_event(struct line word)
{
    return word.length > 1 && word.text[word.length - 1] == ':';
}

static void read_after_time(struct line line, struct sample_line *sample)
{
    struct line rest = line, word = take_word(&rest);
    /* With no event after it, only its width tells a period from an address. */
    if (is_decimal(word, &sample->period)) {
        struct line after = rest;
        sample->has_period =
            is_event(take_word(&after)) || line.length - rest.length <= ADDRESS_WIDTH;
    }
    if (sample->has_period) {
        line = rest;
        word = take_word(&rest);
    }
    if (is_event(word))
        sample->event = (struct line){word.text, word.length - 1};
    sample->rest = is_event(word) ? rest : line;
}

static bool read_before_event(struct line who, struct sample_line *sample)
{
    drop_last_blanks(&who);
    struct line rest = who;
    const struct line word = take_last_word(&rest);
    drop_last_blanks(&rest);
    sample->has_period = is_decimal(word, &sample->period) &&
                         who.length - rest.length >= (size_t)PERIOD_WIDTH + (rest.length != 0);
    return (read_who(sample->has_period ? rest : who, sample) && sample->comm.length) ||
           sample->has_period || sample->pid != UNKNOWN_NUMBER;
}

bool split_sample_line(struct line line, struct sample_line *sample)
{
    struct line rest = line;
    skip_padding(&rest);
    for (size_t i = 0; i < MOST_LEADING_WORDS && rest.length; i++) {
        const struct line word = take_word(&rest);
        if (!is_event(word))
            continue;
        *sample = (struct sample_line){.event = {"", 0},
                                       .rest = rest,
                                       .pid = UNKNOWN_NUMBER,
                                       .tid = UNKNOWN_NUMBER,
                                       .time = NO_TIME};
        if (is_time(word, &sample->time)) {
            read_who(line_before(line, word.text), sample);
            read_after_time(rest, sample);
            return true;
        }
        sample->event = (struct line){word.text, word.length - 1};
        if (read_before_event(line_before(line, word.text), sample))
            return true;
    }
    return false;
}

bool split_frame_line(struct line line, uint64_t *address, struct line *place)
{
    skip_padding(&line);
    if (!take_hex(&line, address) || (line.length && !is_blank(*line.text)))
        return false;
    skip_blanks(&line);
    *place = line;
    return true;
}

struct line without_later_fields(struct line line)
{
    static const char *const labels[] = {" ABI:", " ilen: ", " insn: ", "\t IPC: "};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *label = line_find(line, labels[i]);
        line = label ? line_before(line, label) : line;
    }
    /* The others have no label: addresses, sizes of pages and branches. A module ends before them.
     */
    const char *module = line_find(line, " (/");
    module = module ? module : line_find(line, " ([");
    const char *end =
        module ? memrchr(module, ')', line.length - (size_t)(module - line.text)) : NULL;
    return end ? line_before(line, end + 1) : line;
}

bool is_later_fields(struct line line)
{
    uint64_t number;
    if (take_prefix(&line, "|"))
        return take_decimal(&line, &number);
    if (take_prefix(&line, "\t IPC: "))
        return true;
    if (line.length < 2 || *line.text != ' ' || is_blank(line.text[1]))
        return false;
    line = without_later_fields(line);
    while (line.length) {
        struct line word = take_word(&line);
        const bool is_branch = take_prefix(&word, "0x") && memchr(word.text, '/', word.length);
        const bool is_size =
            take_decimal(&word, &number) && word.length == 1 && strchr("BKMG", *word.text);
        if (word.length && !is_branch && !is_size && !line_is(word, "N/A"))
            return false;
    }
    return true;
}

/* A tracepoint's fields or a data address may come first, so the last padded address counts. */
bool split_rest(struct line rest, struct line *place)
{
    uint64_t address;
    rest = rest.length && rest.text[rest.length - 1] != ')' ? without_later_fields(rest) : rest;
    for (struct line before = rest; before.length;) {
        const char *end = before.text + before.length;
        struct line word = take_last_word(&before);
        drop_last_blanks(&before);
        if (end - (before.text + before.length) > ADDRESS_WIDTH && take_hex(&word, &address) &&
            !word.length)
            return split_frame_line(line_after(rest, before.length), &address, place);
    }
    return rest.length && rest.text[rest.length - 1] == ')' &&
           split_frame_line(rest, &address, place);
}

/* The "(" that the last ")" closes: a path may end in " (deleted)". */
static const char *module_start(struct line place)
{
    if (!place.length || place.text[place.length - 1] != ')')
        return NULL;
    size_t depth = 0;
    for (size_t at = place.length; at--;) {
        depth += place.text[at] == ')';
        if (place.text[at] == '(' && !--depth)
            return !at || is_blank(place.text[at - 1]) ? place.text + at : NULL;
    }
    return NULL;
}

void split_place(struct line place, struct line *symbol, struct line *module)
{
    const char *open = module_start(place);
    *symbol = open ? line_before(place, open) : place;
    *module = (struct line){open ? open + 1 : NULL, open ? place.length - symbol->length - 2 : 0};
    drop_last_blanks(symbol);
    struct line bare = *symbol;
    while (bare.length && hex_digit(bare.text[bare.length - 1]) < 16)
        bare.length--;
    if (take_suffix(&bare, "+0x"))
        *symbol = bare;
}

bool split_source_line(struct line line, struct line *file, uint32_t *number, bool *is_inlined)
{
    if (!take_prefix(&line, "  ") || !line.length || is_blank(*line.text))
        return false;
    line = without_later_fields(line);
    *is_inlined = take_suffix(&line, " (inlined)");
    const char *colon = memrchr(line.text, ':', line.length);
    *file = colon ? line_before(line, colon) : line;
    uint64_t value = 0;
    const bool has_number = colon && is_decimal(line_after(line, file->length + 1), &value);
    *number = has_number && value <= UINT32_MAX ? (uint32_t)value : 0;
    return has_number || take_suffix(&line, "]");
}
