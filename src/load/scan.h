/* scan.h - taking words and numbers off a line. Nothing is taken when false is returned. */
#ifndef PROFTUI_SCAN_H
#define PROFTUI_SCAN_H

#include <string.h>

#include "load/lines.h"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* 16 for any other character. */
static inline unsigned hex_digit(char c)
{
    /* No branch, since digits and letters come in no order that a processor could predict. */
    const unsigned digit = (unsigned char)c - (unsigned)'0';
    const unsigned letter = ((unsigned char)c | 0x20U) - 'a';
    return 16 + (digit < 10) * (digit - 16) + (letter < 6) * (letter - 6);
}

static inline struct line line_after(struct line line, size_t count)
{
    return (struct line){line.text + count, line.length - count};
}

static inline struct line line_before(struct line line, const char *end)
{
    return (struct line){line.text, (size_t)(end - line.text)};
}

static inline bool is_comment_or_empty(struct line line)
{
    return !line.length || line.text[0] == '#';
}

static inline bool line_is(struct line line, const char *text)
{
    return line.length == strlen(text) && memcmp(line.text, text, line.length) == 0;
}

static inline const char *line_find(struct line line, const char *text)
{
    return memmem(line.text, line.length, text, strlen(text));
}

static inline void skip_blanks(struct line *line)
{
    while (line->length && is_blank(*line->text))
        *line = line_after(*line, 1);
}

static inline void drop_last_blanks(struct line *line)
{
    while (line->length && is_blank(line->text[line->length - 1]))
        line->length--;
}

static inline bool take_prefix(struct line *line, const char *prefix)
{
    const size_t length = strlen(prefix);
    if (line->length < length || memcmp(line->text, prefix, length) != 0)
        return false;
    *line = line_after(*line, length);
    return true;
}

static inline bool take_suffix(struct line *line, const char *suffix)
{
    const size_t length = strlen(suffix);
    if (line->length < length || memcmp(line->text + line->length - length, suffix, length) != 0)
        return false;
    line->length -= length;
    return true;
}

/* After any blanks. Empty at the end of the line. */
static inline struct line take_word(struct line *line)
{
    skip_blanks(line);
    struct line word = {line->text, 0};
    while (word.length < line->length && !is_blank(word.text[word.length]))
        word.length++;
    *line = line_after(*line, word.length);
    return word;
}

static inline struct line take_last_word(struct line *line)
{
    drop_last_blanks(line);
    const struct line whole = *line;
    while (line->length && !is_blank(line->text[line->length - 1]))
        line->length--;
    return line_after(whole, line->length);
}

/* False too if it needs more than 64 bits. */
static inline bool take_decimal(struct line *line, uint64_t *number)
{
    enum { SAFE_DIGITS = 19 };
    uint64_t value = 0;
    size_t at = 0;
    for (; at < line->length && is_digit(line->text[at]); at++) {
        const unsigned digit = (unsigned)(line->text[at] - '0');
        if (at >= SAFE_DIGITS && value > (UINT64_MAX - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *number = value;
    *line = line_after(*line, at);
    return at;
}

static inline bool take_hex(struct line *line, uint64_t *number)
{
    uint64_t value = 0;
    size_t at = 0;
    for (unsigned digit; at < line->length && (digit = hex_digit(line->text[at])) < 16; at++)
        value = value << 4 | digit;
    if (!at || at > 2 * sizeof value)
        return false;
    *number = value;
    *line = line_after(*line, at);
    return true;
}

static inline bool is_decimal(struct line word, uint64_t *number)
{
    return take_decimal(&word, number) && !word.length;
}

#endif
