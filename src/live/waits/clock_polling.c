#include "live/waits/clock_polling.h"

#include <time.h>

#include "base/array.h"

enum { WORDS_ON_EACH_SIDE = 128, WORD_COUNT = 2 * WORDS_ON_EACH_SIDE };

static bool is_current_second(uint64_t word, const uint64_t *seconds, size_t count)
{
    while (count && seconds[count - 1] - word > 1)
        count--;
    return count;
}

/* The side below may be past the stack's end. */
static void read_words(struct remote_memory *memory, pid_t tid, uint64_t stack_pointer,
                       uint64_t words[WORD_COUNT])
{
    const size_t size = WORDS_ON_EACH_SIDE * sizeof *words;
    remote_begin(memory, tid);
    remote_read(memory, stack_pointer - size, words, size);
    remote_read(memory, stack_pointer, words + WORDS_ON_EACH_SIDE, size);
}

bool is_polling_clock(struct remote_memory *memory, pid_t tid, uint64_t stack_pointer)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME,
                                       CLOCK_REALTIME};
    uint64_t before[WORD_COUNT] = {0}, after[WORD_COUNT] = {0}, seconds[COUNT_OF(clocks)];
    read_words(memory, tid, stack_pointer, before);
    read_words(memory, tid, stack_pointer, after);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        struct timespec now = {0};
        clock_gettime(clocks[i], &now);
        seconds[i] = (uint64_t)now.tv_sec;
    }
    /* A timespec or a timeval. */
    for (size_t i = 0; i + 1 < WORD_COUNT; i++)
        if (after[i + 1] > before[i + 1] && after[i] == before[i] &&
            is_current_second(after[i], seconds, COUNT_OF(clocks)))
            return true;
    return false;
}
