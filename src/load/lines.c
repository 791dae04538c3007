#include "load/lines.h"

#include <inttypes.h>
#include <string.h>

static inline struct line trimmed(const uint8_t *start, size_t length)
{
    const char *text = (const char *)start;
    if (length >= 3 && *start == 0xef && memcmp(text, BYTE_ORDER_MARK, 3) == 0) {
        text += 3;
        length -= 3;
    }
    while (length &&
           (text[length - 1] == '\r' || text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    return (struct line){text, length};
}

bool next_line(struct bytes *text, struct line *line)
{
    if (!text->size)
        return false;
    const uint8_t *end = memchr(text->data, '\n', text->size);
    const size_t length = end ? (size_t)(end - text->data) : text->size;
    *line = trimmed(text->data, length);
    const size_t taken = length + (end != NULL);
    text->data += taken;
    text->size -= taken;
    return true;
}

bool starts_as_text(struct bytes head)
{
    struct line first;
    return next_line(&head, &first) && !memchr(first.text, '\0', first.length);
}

static void count_bad(struct lines *lines)
{
    if (!lines->bad_count++)
        lines->first_bad = lines->number;
}

/* The unread bytes, as far as the last line end; size 0 if there is none yet. */
static struct bytes whole_lines(struct input *input, size_t longest, struct bytes *unread)
{
    for (size_t searched = 0;; searched = unread->size) {
        *unread = input_peek(input, searched + 1);
        const uint8_t *end = memrchr(unread->data + searched, '\n', unread->size - searched);
        if (end || unread->size == searched || unread->size > longest)
            return (struct bytes){unread->data, end ? (size_t)(end - unread->data) + 1 : 0};
    }
}

enum step lines_step(struct lines *lines, line_handler *handle, void *state)
{
    const size_t longest = lines->takes_pieces ? PROBE_SIZE : LONGEST_LINE;
    struct bytes unread, text = whole_lines(lines->input, longest, &unread);
    if (!text.size && unread.size > longest) {
        lines->skipping = lines->skipping || !lines->takes_pieces ||
                          !handle(state, (struct line){(const char *)unread.data, unread.size});
        input_skip(lines->input, unread.size);
        return STEP_MORE;
    }
    if (!text.size && !input_ended(lines->input))
        return STEP_WAITING;
    const bool last = !text.size;
    if (last)
        text = unread;
    lines->unterminated = last && text.size;
    if (last && lines->skipping && !text.size) { /* the last line was too long, and has no end */
        lines->number++;
        count_bad(lines);
    }
    input_skip(lines->input, text.size);
    for (struct line line; next_line(&text, &line); lines->skipping = false) {
        lines->number++;
        if (lines->skipping || (!handle(state, line) && lines->in_data))
            count_bad(lines);
        if (lines->take_run && !last)
            lines->number += lines->take_run(state, &text);
    }
    return last ? STEP_DONE : STEP_MORE;
}

void lines_state_flaws(const struct lines *lines, struct profile *profile)
{
    const char *name = input_name(lines->input);
    if (lines->bad_count == 1 && lines->unterminated && lines->first_bad == lines->number)
        origin_truncated(profile,
                         "%s ends in the middle of line %" PRIu64
                         ". The lines before it are shown. Copy or write the file again.",
                         name, lines->number);
    else if (lines->bad_count)
        origin_damaged(profile,
                       "%s: %s line%s could not be read, the first at line %" PRIu64
                       ". The rest is shown. Check that nothing else wrote to the file.",
                       name, figure_exact(lines->bad_count).text, plural(lines->bad_count),
                       lines->first_bad);
}
