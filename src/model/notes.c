#include "model/notes.h"

#include <string.h>

#include "base/text.h"

static const struct {
    const char *name, *meaning;
} codes[NOTE_CODE_COUNT] = {
    [NOTE_NO_DATA] = {"no-data", "There is a header, but nothing to measure"},
    [NOTE_DAMAGED] = {"damaged", "Part of the file could not be read and was skipped"},
    [NOTE_TRUNCATED] = {"truncated", "The file ends early, or its writer never finished it"},
    [NOTE_STALE_BINARY] = {"stale-binary", "A binary or source file changed after the recording"},
    [NOTE_NO_SOURCE] = {"no-source", "A source file was not found"},
    [NOTE_LIVE_LIMITED] = {"live-limited", "One way of watching a live target is not available"},
    [NOTE_NO_MATCH] = {"no-match", "The filters leave nothing"},
    [NOTE_INEXACT_FILTER] = {"inexact-filter", "The data cannot answer a filter exactly"},
    [NOTE_NO_ARCS] = {"no-arcs", "No calls were counted, so there are no callers"},
    [NOTE_NO_STACKS] = {"no-stacks", "No stacks were recorded, so there are no callers"},
    [NOTE_FEW_SAMPLES] = {"few-samples", "There are too few samples to trust the order"},
    [NOTE_UNSAMPLED] = {"unsampled", "The run took time that the profile cannot see"},
    [NOTE_NO_SYMBOLS] = {"no-symbols", "Some modules have no names for their functions"},
    [NOTE_LOST_SAMPLES] = {"lost-samples", "The recorder dropped samples"},
    [NOTE_CUT_STACKS] = {"cut-stacks", "Some stacks do not reach their root"},
    [NOTE_IDLE_HIDDEN] = {"idle-hidden", "Samples of sleeping threads are left out"},
    [NOTE_OPEN_PORT] = {"open-port", "Mono's profiler listens on a TCP port while it runs"},
    [NOTE_ESTIMATED] = {"estimated", "Inclusive costs are shared out by call counts"},
};

const char *note_code_name(enum note_code code)
{
    return codes[code].name;
}

const char *note_code_meaning(enum note_code code)
{
    return codes[code].meaning;
}

/* The note's place, or the one where it belongs. */
static size_t place_of(const struct notes *notes, enum note_code code, const char *subject,
                       bool *found)
{
    size_t at = 0;
    for (*found = false; at < notes->list.count && notes->list.items[at].code <= code; at++) {
        const struct note *note = &notes->list.items[at];
        if ((*found = note->code == code && strcmp(note->subject, subject) == 0))
            break;
    }
    return at;
}

void note_set(struct notes *notes, enum note_code code, const char *subject, const char *format,
              ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);

    bool found;
    const size_t at = place_of(notes, code, subject, &found);
    if (found) {
        free(notes->list.items[at].text);
        notes->list.items[at].text = text.data;
        return;
    }
    ARRAY_RESERVE(notes->list, notes->list.count + 1);
    struct note *note = &notes->list.items[at];
    memmove(note + 1, note, (notes->list.count++ - at) * sizeof *note);
    *note = (struct note){code, copy_string(subject), text.data};
}

void note_withdraw(struct notes *notes, enum note_code code, const char *subject)
{
    bool found;
    const size_t at = place_of(notes, code, subject, &found);
    if (!found)
        return;
    struct note *note = &notes->list.items[at];
    free(note->subject);
    free(note->text);
    memmove(note, note + 1, (--notes->list.count - at) * sizeof *note);
}

const struct note *note_find(const struct notes *notes, enum note_code code)
{
    ARRAY_EACH (note, notes->list)
        if (note->code == code)
            return note;
    return NULL;
}

size_t note_first_sentence(const struct note *note)
{
    const char *stop = strstr(note->text, ". ");
    return stop ? (size_t)(stop - note->text) + 1 : strlen(note->text);
}

void notes_free(struct notes *notes)
{
    ARRAY_EACH (note, notes->list) {
        free(note->subject);
        free(note->text);
    }
    ARRAY_FREE(notes->list);
}
