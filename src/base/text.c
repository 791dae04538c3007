#include "base/text.h"

#include <iconv.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

enum { REPLACEMENT = 0xfffd, LONGEST_UTF8 = 4 };

static void reserve(struct text *text, size_t more)
{
    if (text->length + more + 1 > text->capacity || !text->data)
        text->data = array_grow(text->data, &text->capacity, text->length + more + 1, 1);
}

void text_add_n(struct text *text, const char *more, size_t length)
{
    reserve(text, length);
    memcpy(text->data + text->length, more, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *more)
{
    text_add_n(text, more, strlen(more));
}

void text_vformat(struct text *text, const char *format, va_list arguments)
{
    /* Not in place, since an argument may be the text itself. */
    char usual[512], *more = usual;
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(usual, sizeof usual, format, arguments);
    if (length < 0)
        out_of_memory();
    if ((size_t)length >= sizeof usual)
        vsnprintf(more = allocate((size_t)length + 1), (size_t)length + 1, format, again);
    va_end(again);
    text_add_n(text, more, (size_t)length);
    if (more != usual)
        free(more);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

/* iconv, unlike mbrtowc, reads UTF-8 whatever the locale. */
static wchar_t decode(const char **bytes)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static iconv_t from_utf8;
    wchar_t character = REPLACEMENT;
    char sequence[LONGEST_UTF8], *in = sequence, *out = (char *)&character;
    size_t in_left = strnlen(*bytes, LONGEST_UTF8), out_left = sizeof character;
    memcpy(sequence, *bytes, in_left);

    pthread_mutex_lock(&lock);
    if (!from_utf8)
        from_utf8 = iconv_open("WCHAR_T", "UTF-8");
    iconv(from_utf8, &in, &in_left, &out, &out_left);
    pthread_mutex_unlock(&lock);

    *bytes += MAXIMUM(in - sequence, 1);
    return character;
}

/* Controls, and the marks that reorder or break the text around them. */
static bool is_unsafe(wchar_t c)
{
    return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff || c > 0x10ffff;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

wchar_t next_clean_character(const char **untrusted)
{
    if (!**untrusted)
        return 0;
    if (is_plain(**untrusted))
        return (unsigned char)*(*untrusted)++;
    const wchar_t character = decode(untrusted);
    return is_unsafe(character) ? REPLACEMENT : character;
}

size_t plain_length(const char *untrusted)
{
    const char *end = untrusted;
    while (is_plain(*end))
        end++;
    return (size_t)(end - untrusted);
}

void text_add_clean(struct text *text, const char *untrusted)
{
    while (*untrusted) {
        const char *start = untrusted;
        untrusted += plain_length(untrusted);
        if (untrusted == start && next_clean_character(&untrusted) == REPLACEMENT)
            text_add(text, "\uFFFD");
        else
            text_add_n(text, start, (size_t)(untrusted - start));
    }
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

void text_clear(struct text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
