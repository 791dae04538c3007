#include "load/folded/dialect.h"

#include <ctype.h>
#include <math.h>

#include "load/scan.h"

/* "1,234", "20.", "0.31", or awk's "1.5e+06". A comma needs three digits after it, so that a
 * decimal comma is not misread. */
static bool read_odd_count(struct line word, struct folded_count *count)
{
    char plain[64];
    size_t length = 0;
    if (!word.length || word.length >= sizeof plain)
        return false;
    memcpy(plain, word.text, word.length);
    plain[word.length] = '\0';
    if (strspn(plain, "0123456789,.eE+-") < word.length || !strchr("0123456789.", *plain))
        return false;
    for (size_t i = 0; i < word.length; i++)
        if (plain[i] != ',')
            plain[length++] = plain[i];
        else if (*plain == '0' || strspn(&plain[i + 1], "0123456789") != 3 ||
                 memchr(plain, '.', length))
            return false;
    /* The locale's decimal point is not the file's, so strtod cannot serve. */
    struct line rest = {plain, length};
    double value = 0, place = 1;
    size_t digits = 0;
    for (; rest.length && is_digit(*rest.text); rest = line_after(rest, 1), digits++)
        value = value * 10 + (*rest.text - '0');
    if (take_prefix(&rest, "."))
        for (; rest.length && is_digit(*rest.text); rest = line_after(rest, 1), digits++)
            value += (*rest.text - '0') * (place /= 10);
    if (take_prefix(&rest, "e") || take_prefix(&rest, "E")) {
        const bool is_negative = take_prefix(&rest, "-");
        uint64_t exponent;
        if (!is_negative)
            take_prefix(&rest, "+");
        if (!take_decimal(&rest, &exponent))
            return false;
        value *= pow(10, is_negative ? -(double)exponent : (double)exponent);
    }
    if (!digits || rest.length || !(value < 1e19))
        return false;
    const uint64_t parts = (uint64_t)llround((value - floor(value)) * FRACTIONAL_ONE);
    *count =
        (struct folded_count){(uint64_t)value + parts / FRACTIONAL_ONE, parts % FRACTIONAL_ONE};
    return true;
}

static bool is_text(struct line line)
{
    return !memchr(line.text, '\0', line.length) && !memchr(line.text, '\r', line.length);
}

bool take_folded_count(struct line *line, struct folded_count *count)
{
    struct line rest = *line;
    const struct line word = take_last_word(&rest);
    count->fraction = 0;
    if (!rest.length || !is_text(rest) ||
        !(is_decimal(word, &count->whole) || read_odd_count(word, count)))
        return false;
    *line = (struct line){rest.text, rest.length - 1};
    return true;
}

static struct line before_brackets(struct line name)
{
    size_t length = 0;
    while (length < name.length && !strchr("(<[{", name.text[length]))
        length++;
    return (struct line){name.text, length};
}

bool is_tool_output(struct line stack)
{
    uint64_t number;
    struct line words = before_brackets(stack);
    return stack.length && !memchr(stack.text, ';', stack.length) &&
           (strchr(":=,", stack.text[stack.length - 1]) || line_find(words, ": ") ||
            line_find(words, "== ") || is_decimal(take_word(&words), &number));
}

static bool has_letter(struct line text)
{
    for (size_t i = 0; i < text.length; i++)
        if (isalpha((unsigned char)text.text[i]) || (unsigned char)text.text[i] >= 0x80)
            return true;
    return false;
}

/* A lone function's name, as opposed to a row that is padded, parted or holds other figures. */
static bool is_bare_name(struct line stack)
{
    struct line words = before_brackets(stack);
    if (!stack.length || is_blank(stack.text[stack.length - 1]) || is_tool_output(stack) ||
        (words.length && is_blank(*words.text)) || line_find(words, "  ") ||
        line_find(words, "\t") || line_find(words, ",") || line_find(words, ";"))
        return false;
    for (struct line word; (word = take_word(&words)).length;)
        if (!has_letter(word))
            return false;
    return true;
}

/* Names that semicolons join. Prose and code put a blank after theirs, a table has figures between
 * them, and JSON has quoted keys. */
static bool is_call_path(struct line stack)
{
    size_t names = 0, figures = 0;
    if (line_find(stack, "\":") || line_find(stack, "\","))
        return false;
    for (const char *end; stack.length; stack = line_after(stack, (size_t)(end - stack.text))) {
        take_prefix(&stack, ";");
        end = memchr(stack.text, ';', stack.length);
        end = end ? end : stack.text + stack.length;
        const struct line frame = line_before(stack, end);
        if (frame.length && !is_blank(*frame.text)) {
            const bool is_name = has_letter(frame) || memchr(frame.text, '?', frame.length);
            names += is_name;
            figures += !is_name;
        }
    }
    return names > 1 && names >= figures;
}

/* Frames such as "run - job.rb line 12" end in a number of their own, and then callers do too. */
static bool caller_ends_in_number(struct line stack)
{
    struct line callers = line_before(stack, memrchr(stack.text, ';', stack.length));
    uint64_t number;
    return is_decimal(take_last_word(&callers), &number) && callers.length;
}

struct evidence {
    size_t stacks;          /* lines that end in a count */
    size_t paths, names;    /* of those, the ones that surely look like stacks */
    size_t zeros;           /* and those that count nothing */
    size_t above, among;    /* other lines: before the first stack, and after */
    size_t pairs, numbered; /* stacks with a second count; paths whose caller ends in a number */
    bool has_fractions;
};

static void weigh(struct evidence *seen, struct line line)
{
    struct folded_count count, earlier;
    if (!take_folded_count(&line, &count) || (!seen->stacks && is_tool_output(line))) {
        ++*(seen->stacks ? &seen->among : &seen->above);
        return;
    }
    seen->stacks++;
    seen->zeros += !count.whole && !count.fraction;
    if (is_call_path(line)) {
        seen->paths++;
        seen->numbered += caller_ends_in_number(line);
    } else {
        seen->names += is_bare_name(line);
    }
    const bool is_pair = take_folded_count(&line, &earlier);
    seen->pairs += is_pair;
    seen->has_fractions |= count.fraction || (is_pair && earlier.fraction);
}

struct folded_dialect folded_dialect_of(struct bytes head)
{
    enum { SHORTEST_CUT_PATH = PROBE_SIZE / 2 };
    struct evidence seen = {0};
    const bool more_follows = head.size >= PROBE_SIZE;
    head.size = MINIMUM(head.size, PROBE_SIZE);
    const bool ends_in_line = head.size && head.data[head.size - 1] != '\n';
    for (struct line line; next_line(&head, &line);) {
        struct line rest = line;
        struct folded_count count;
        const bool is_last = ends_in_line && !head.size;
        if (is_comment_or_empty(line))
            continue;
        if (!is_last || (!more_follows && take_folded_count(&rest, &count))) {
            weigh(&seen, line);
        } else if (!seen.paths && line.length > SHORTEST_CUT_PATH && is_text(line) &&
                   is_call_path(line)) { /* one stack can be longer than all that we see */
            seen.stacks++;
            seen.paths++;
        }
    }
    const bool is_nested = seen.paths * 8 > seen.above + seen.among && seen.stacks > seen.among &&
                           (seen.paths + seen.names) * 3 > seen.stacks;
    /* With no semicolon to go by, nearly every line must be a name and a count. A profiler lists
     * only what it saw, so many zeros mean a fixed set of counters, such as /proc/vmstat. */
    const bool is_flat = !seen.above && seen.among * 20 < seen.stacks &&
                         seen.names * 10 > seen.stacks * 9 && seen.zeros * 4 < seen.stacks;
    return (struct folded_dialect){.is_folded = is_nested || is_flat,
                                   .has_two_counts = seen.pairs * 10 > seen.stacks * 9 &&
                                                     seen.numbered * 2 < seen.paths,
                                   .has_fractions = seen.has_fractions};
}
