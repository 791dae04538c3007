/* notes.h - where the figures are not the whole truth, by how much, and what to do about it. */
#ifndef PROFTUI_NOTES_H
#define PROFTUI_NOTES_H

#include "base/array.h"
#include "model/ids.h"

enum note_code {
    NOTE_NO_DATA,
    NOTE_DAMAGED,
    NOTE_TRUNCATED,
    NOTE_STALE_BINARY,
    NOTE_NO_SOURCE,
    NOTE_LIVE_LIMITED,
    NOTE_NO_MATCH,
    NOTE_INEXACT_FILTER,
    NOTE_NO_ARCS,
    NOTE_NO_STACKS,
    NOTE_FEW_SAMPLES,
    NOTE_UNSAMPLED,
    NOTE_NO_SYMBOLS,
    NOTE_LOST_SAMPLES,
    NOTE_CUT_STACKS,
    NOTE_IDLE_HIDDEN,
    NOTE_OPEN_PORT,
    NOTE_RACY_COUNTS,
    NOTE_ONE_RANK,
    NOTE_ESTIMATED,
    NOTE_OTHER_METRIC,
    NOTE_MIXED_INPUTS,
    NOTE_COMMAND_FAILED,
    NOTE_COMMAND_KILLED,
    NOTE_LEFT_RUNNING,
    NOTE_DEADLOCK,
    NOTE_CODE_COUNT
};

struct note {
    enum note_code code;
    char *subject; /* tells apart notes of one code: a file's path, or "" */
    char *text;    /* sentences: the first fits one line and stands alone, the last is the remedy */
    double share;  /* of the answer that it affects, from 0 to 1: by default its code's usual */
    metric_id metric;             /* the only one that it is about; by default NO_ID */
    bool is_mended_by_better_run; /* see command.h */
};

/* All zeros is an empty list. */
struct notes {
    ARRAY(struct note) list;
};

/* Replaces any note with the same code and subject. The result is good until the next change. */
struct note *note_set(struct notes *notes, enum note_code code, const char *subject,
                      const char *format, ...) PRINTF_LIKE(4, 5);
static inline double note_share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

void note_withdraw(struct notes *notes, enum note_code code, const char *subject);
/* The first with that code, or NULL. */
const struct note *note_find(const struct notes *notes, enum note_code code);
/* Puts the note that affects most of the answer first. */
void notes_rank(struct notes *notes);
void notes_free(struct notes *notes);

/* Whether it tells of something that happened to the input or the command, and not of a limit. */
bool note_is_event(enum note_code code);
/* With the full stop. */
size_t first_sentence_length(const char *text);
/* As JSON and the manual give them. */
const char *note_code_name(enum note_code code);
const char *note_code_meaning(enum note_code code);

#endif
