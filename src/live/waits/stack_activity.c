#include "live/waits/stack_activity.h"

#include <string.h>
#include <sys/uio.h>
#include <time.h>

#include "base/array.h"

enum {
    /* A signal's handler runs beyond a frame of up to 5 KiB. */
    WORDS_BELOW = 768,
    WORDS_ABOVE = 128,
    WORD_COUNT = WORDS_BELOW + WORDS_ABOVE,
    FIRST_NEAR_WORD = WORDS_BELOW - WORDS_ABOVE,
    STRIPES = STACK_ZONES - FIRST_STRIPE,
};

/* Words past either end of the stack are left as they were. */
static bool read_words(pid_t tid, uint64_t stack_pointer, uint64_t words[WORD_COUNT])
{
    static const size_t starts[] = {0, FIRST_NEAR_WORD, WORDS_BELOW};
    for (const size_t *start = starts; start < starts + COUNT_OF(starts); start++) {
        const uintptr_t address = (uintptr_t)stack_pointer - (WORDS_BELOW - *start) * sizeof *words;
        const struct iovec ours = {words + *start, (WORD_COUNT - *start) * sizeof *words},
                           theirs = {(void *)address, ours.iov_len};
        if (process_vm_readv(tid, &ours, 1, &theirs, 1, 0) > (ssize_t)(stack_pointer - address))
            return true;
    }
    return false;
}

static bool is_current_second(uint64_t word)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME,
                                       CLOCK_REALTIME};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        struct timespec now = {0};
        clock_gettime(clocks[i], &now);
        if ((uint64_t)now.tv_sec - word <= 1)
            return true;
    }
    return false;
}

/* A timespec or a timeval. */
static bool has_later_time(const uint64_t *before, const uint64_t *after)
{
    for (size_t i = FIRST_NEAR_WORD; i + 1 < WORD_COUNT; i++)
        if (after[i + 1] > before[i + 1] && after[i] == before[i] && is_current_second(after[i]))
            return true;
    return false;
}

bool read_stack_activity(pid_t tid, uint64_t stack_pointer, uint16_t *activity)
{
    uint64_t before[WORD_COUNT] = {0}, after[WORD_COUNT] = {0};
    if (!read_words(tid, stack_pointer, before) || !read_words(tid, stack_pointer, after))
        return false;
    *activity = has_later_time(before, after) ? POLLS_CLOCK : 0;
    if (memcmp(before, after, FIRST_NEAR_WORD * sizeof *before) != 0)
        *activity |= 1 << DEEP_ZONE;
    for (size_t i = FIRST_NEAR_WORD; i < WORD_COUNT; i++) {
        const uint64_t stripe = (stack_pointer / sizeof *before + i) % STRIPES;
        if (before[i] != after[i])
            *activity |= (uint16_t)(1 << NEAR_ZONE | 1 << (FIRST_STRIPE + stripe));
    }
    return true;
}
