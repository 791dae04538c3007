/* sums.h - self costs on their way into the profile, added up by source line first.
 *
 * A file is large because --dump-instr, --separate-callers or many parts repeat the same lines.
 * Remembering the recent ones spares most lines of the file every look-up in the profile. */
#ifndef PROFTUI_CALLGRIND_SUMS_H
#define PROFTUI_CALLGRIND_SUMS_H

#include "model/profile.h"

enum { MOST_EVENTS = 64, REMEMBERED_LINES = 1 << 13 };

struct line_sum {
    const char *file;
    function_id function; /* NO_ID in an empty slot */
    uint32_t line;
    frame_id frame;
    bool is_pending;
};

struct sums {
    struct profile *profile;
    /* Flush before changing any of these three. */
    thread_id thread;
    metric_id events[MOST_EVENTS];
    size_t event_count;

    struct line_sum lines[REMEMBERED_LINES];
    ARRAY(uint64_t) costs;         /* `event_count` for each of `lines`; zero unless pending */
    ARRAY(uint16_t) pending;       /* positions in `lines` */
    series_id series[MOST_EVENTS]; /* plus one */
};

RETURNS_MEMORY struct sums *sums_new(struct profile *profile);
void sums_free(struct sums *sums);
/* Hands everything to the profile. */
void sums_flush(struct sums *sums);

void sums_replace(struct sums *sums, struct line_sum *slot, struct line_sum with);
void sums_mark_pending(struct sums *sums, struct line_sum *slot);

/* Good until the next call. */
static inline struct line_sum *sums_find(struct sums *sums, function_id function, const char *file,
                                         uint32_t line)
{
    const uint64_t start = hash_number((uintptr_t)file + function);
    struct line_sum *slot = &sums->lines[(start + line) % REMEMBERED_LINES];
    if (slot->line != line || slot->function != function || slot->file != file)
        sums_replace(sums, slot,
                     (struct line_sum){.file = file, .function = function, .line = line});
    return slot;
}

/* Where to add the line's costs, one for each event. */
static inline uint64_t *sums_costs(struct sums *sums, struct line_sum *slot)
{
    if (!slot->is_pending)
        sums_mark_pending(sums, slot);
    return &sums->costs.items[(size_t)(slot - sums->lines) * sums->event_count];
}

#endif
