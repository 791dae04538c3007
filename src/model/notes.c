#include "model/notes.h"

#include <string.h>

#include "base/text.h"

static const struct {
    const char *name;
    double usual_share;
    const char *meaning;
} codes[NOTE_CODE_COUNT] = {
    [NOTE_NO_DATA] = {"no-data", 1, "There is a header, but nothing to measure"},
    [NOTE_DAMAGED] = {"damaged", 0.95, "Part of the file could not be read and was skipped"},
    [NOTE_TRUNCATED] = {"truncated", 0.9, "The file ends early, or its writer never finished it"},
    [NOTE_STALE_BINARY] = {"stale-binary", 0.85,
                           "A binary or source file changed after the recording"},
    [NOTE_NO_SOURCE] = {"no-source", 0.8, "A source file was not found"},
    [NOTE_LIVE_LIMITED] = {"live-limited", 0.75,
                           "One way of watching a live target is not available"},
    [NOTE_NO_MATCH] = {"no-match", 1, "The filters leave nothing"},
    [NOTE_INEXACT_FILTER] = {"inexact-filter", 0.6, "The data cannot answer a filter exactly"},
    [NOTE_NO_ARCS] = {"no-arcs", 0.5, "No calls were counted, so there are no callers"},
    [NOTE_NO_STACKS] = {"no-stacks", 0.5, "No stacks were recorded, so there are no callers"},
    [NOTE_FEW_SAMPLES] = {"few-samples", 0.4, "There are too few samples to trust the order"},
    [NOTE_UNSAMPLED] = {"unsampled", 0.3, "The run took time that the profile cannot see"},
    [NOTE_NO_SYMBOLS] = {"no-symbols", 0.25, "Some modules have no names for their functions"},
    [NOTE_LOST_SAMPLES] = {"lost-samples", 0.2, "The recorder dropped samples"},
    [NOTE_CUT_STACKS] = {"cut-stacks", 0.15, "Some stacks do not reach their root"},
    [NOTE_IDLE_HIDDEN] = {"idle-hidden", 0.03,
                          "Idle threads, or the samples of sleeping ones, are left out"},
    [NOTE_OPEN_PORT] = {"open-port", 0.02,
                        "An earlier release let Mono's profiler listen on TCP during this run"},
    [NOTE_RACY_COUNTS] = {"racy-counts", 0.2, "Counters that threads share may be too low"},
    [NOTE_ONE_RANK] = {"one-rank", 0.7, "The ranks of an MPI job may have written over one file"},
    [NOTE_ESTIMATED] = {"estimated", 0.01, "Inclusive costs are shared out by call counts"},
    [NOTE_OTHER_METRIC] = {"other-metric", 0.9,
                           "Another metric of this input holds far more of the run"},
    [NOTE_MIXED_INPUTS] =
        {"mixed-inputs", 0.8,
         "The inputs come from different programs or runs, or a file's siblings were left out"},
    [NOTE_COMMAND_FAILED] = {"command-failed", 1,
                             "The command crashed, or exited with a status other than 0"},
    [NOTE_COMMAND_KILLED] = {"command-killed", 1,
                             "The command was asked to stop, did not exit in time, and was killed"},
    [NOTE_LEFT_RUNNING] = {"left-running", 0.98,
                           "Processes outlived the command, and were left alone"},
    [NOTE_DEADLOCK] = {"deadlock", 1, "Threads wait for each other's locks"},
};

const char *note_code_name(enum note_code code)
{
    return codes[code].name;
}

const char *note_code_meaning(enum note_code code)
{
    return codes[code].meaning;
}

static struct note *find(const struct notes *notes, enum note_code code, const char *subject)
{
    ARRAY_EACH (note, notes->list)
        if (note->code == code && strcmp(note->subject, subject) == 0)
            return note;
    return NULL;
}

struct note *note_set(struct notes *notes, enum note_code code, const char *subject,
                      const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);

    struct note *note = find(notes, code, subject);
    if (!note) {
        ARRAY_PUSH(notes->list, (struct note){.subject = copy_string(subject)});
        note = &ARRAY_LAST(notes->list);
    }
    free(note->text);
    *note = (struct note){code, note->subject, text.data, codes[code].usual_share, NO_ID, false};
    return note;
}

void note_withdraw(struct notes *notes, enum note_code code, const char *subject)
{
    struct note *note = find(notes, code, subject);
    if (!note)
        return;
    free(note->subject);
    free(note->text);
    memmove(note, note + 1,
            (size_t)(notes->list.items + --notes->list.count - note) * sizeof *note);
}

static int by_share(const void *left, const void *right)
{
    const struct note *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : strverscmp(a->subject, b->subject);
}

void notes_rank(struct notes *notes)
{
    ARRAY_SORT(notes->list, by_share);
}

const struct note *note_find(const struct notes *notes, enum note_code code)
{
    ARRAY_EACH (note, notes->list)
        if (note->code == code)
            return note;
    return NULL;
}

bool note_is_event(enum note_code code)
{
    return code == NOTE_NO_DATA || code == NOTE_DAMAGED || code == NOTE_TRUNCATED ||
           code == NOTE_STALE_BINARY || code == NOTE_COMMAND_FAILED ||
           code == NOTE_COMMAND_KILLED || code == NOTE_LEFT_RUNNING || code == NOTE_DEADLOCK;
}

size_t first_sentence_length(const char *text)
{
    const char *stop = strstr(text, ". ");
    return stop ? (size_t)(stop - text) + 1 : strlen(text);
}

void notes_free(struct notes *notes)
{
    ARRAY_EACH (note, notes->list) {
        free(note->subject);
        free(note->text);
    }
    ARRAY_FREE(notes->list);
}
