#include "load/callgrind/sums.h"

#include <string.h>

struct sums *sums_new(struct profile *profile)
{
    struct sums *sums = allocate_zeroed(1, sizeof *sums);
    sums->profile = profile;
    sums->thread = NO_ID;
    for (size_t i = 0; i < REMEMBERED_LINES; i++)
        sums->lines[i].function = NO_ID;
    return sums;
}

void sums_free(struct sums *sums)
{
    ARRAY_FREE(sums->costs);
    ARRAY_FREE(sums->pending);
    free(sums);
}

static void hand_over(struct sums *sums, struct line_sum *slot)
{
    struct profile *profile = sums->profile;
    uint64_t *costs = sums_costs(sums, slot);
    stack_id stack = STACK_ROOT;
    for (size_t i = 0; i < sums->event_count; i++) {
        if (!costs[i])
            continue;
        if (stack == STACK_ROOT)
            stack = stacks_intern(&profile->stacks, STACK_ROOT, slot->frame);
        if (!sums->series[i])
            sums->series[i] = 1 + profile_series(profile, sums->events[i], sums->thread);
        samples_add(&profile->samples, sums->series[i] - 1, stack, NO_TIME, costs[i], 0);
        costs[i] = 0;
    }
}

void sums_flush(struct sums *sums)
{
    ARRAY_EACH (at, sums->pending) {
        hand_over(sums, &sums->lines[*at]);
        sums->lines[*at].is_pending = false;
    }
    sums->pending.count = 0;
    memset(sums->series, 0, sizeof sums->series);
}

void sums_replace(struct sums *sums, struct line_sum *slot, struct line_sum with)
{
    if (slot->is_pending)
        hand_over(sums, slot);
    with.is_pending = slot->is_pending;
    with.frame = profile_frame_at_line(sums->profile, with.function, with.line ? with.file : NULL,
                                       with.line);
    *slot = with;
    struct function *function = &sums->profile->functions.items[with.function];
    if (!function->line && function->file == with.file)
        function->line = with.line;
}

void sums_mark_pending(struct sums *sums, struct line_sum *slot)
{
    ARRAY_EXTEND(sums->costs, REMEMBERED_LINES * sums->event_count);
    ARRAY_PUSH(sums->pending, (uint16_t)(slot - sums->lines));
    slot->is_pending = true;
}
