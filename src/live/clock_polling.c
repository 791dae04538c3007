#include "live/clock_polling.h"

#include <string.h>
#include <time.h>

#include "base/array.h"

static const struct {
    clockid_t id;
    uint64_t unit; /* of the second word, in nanoseconds */
} clocks[] = {{CLOCK_MONOTONIC, 1},
              {CLOCK_MONOTONIC_RAW, 1},
              {CLOCK_BOOTTIME, 1},
              {CLOCK_REALTIME, 1},
              {CLOCK_REALTIME, 1000}};

/* It errs on the side that makes a reading earlier, so that none seems to be yet to come. */
static uint64_t offset_from_monotonic(clockid_t clock)
{
    const uint64_t before = monotonic_now();
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return clock == CLOCK_MONOTONIC
               ? 0
               : (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - before;
}

uint64_t latest_clock_reading(const void *stack, size_t size, uint64_t limit)
{
    uint64_t latest = 0;
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        const uint64_t offset = offset_from_monotonic(clocks[i].id),
                       second = (limit + offset) / SECOND;
        uint64_t words[2];
        for (size_t at = 0; at + sizeof words <= size; at += sizeof *words) {
            memcpy(words, (const char *)stack + at, sizeof words);
            if (second - words[0] > 1 || words[1] >= SECOND / clocks[i].unit)
                continue;
            const uint64_t time = words[0] * SECOND + words[1] * clocks[i].unit - offset;
            latest = time <= limit ? MAXIMUM(latest, time) : latest;
        }
    }
    return latest;
}
