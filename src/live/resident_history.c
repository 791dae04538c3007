#include "live/resident_history.h"

#define FIRST_STEP (SECOND / 4)

void resident_history_add(struct resident_history *history, const struct process_list *processes)
{
    const uint64_t now = monotonic_now();
    if (!history->step) {
        history->start = now;
        history->step = FIRST_STEP;
    }
    for (; (now - history->start) / history->step >= RESIDENT_STEPS; history->step *= 2)
        for (size_t i = 0; i < RESIDENT_STEPS; i++)
            history->largest[i] = 2 * i < RESIDENT_STEPS ? MAXIMUM(history->largest[2 * i],
                                                                   history->largest[2 * i + 1])
                                                         : 0;
    uint64_t size = 0, *largest = &history->largest[(now - history->start) / history->step];
    ARRAY_EACH (process, processes->list)
        size += process->state.resident_size;
    *largest = MAXIMUM(*largest, size);
}

void resident_history_describe(const struct resident_history *history, struct facts *facts)
{
    fact_list_clear(facts, "run", "resident_size");
    for (size_t i = 0; i < RESIDENT_STEPS; i++)
        if (history->largest[i])
            fact_list_add(facts, "run", "resident_size", "%s from %g s",
                          figure_bytes(history->largest[i]).text,
                          (double)(i * history->step) / SECOND);
}
