#include "ui/traffic.h"

#include <string.h>

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"

enum { BYTES_PER_SECOND = 14000, LONGEST_COUNTERS = 1024 };
#define AFTER_KEY (200 * MILLISECOND)
#define LONGEST_QUIET (2 * SECOND)
/* What a calm screen has left unsent lets a sudden change show at once. */
#define LONGEST_CREDIT (SECOND)

/* curses writes to the terminal itself, and does not say how much. */
static uint64_t bytes_written(void)
{
    static const char field[] = "wchar:";
    struct text counters = {0};
    read_regular("/proc/thread-self/io", LONGEST_COUNTERS, &counters);
    const char *found = strstr(text_string(&counters), field);
    const uint64_t bytes = found ? strtoull(found + strlen(field), NULL, 10) : 0;
    text_free(&counters);
    return bytes;
}

void traffic_note_key(struct traffic *traffic)
{
    traffic->last_key = monotonic_now();
    traffic->quiet_until = 0;
}

void traffic_note_paint(struct traffic *traffic)
{
    const uint64_t written = bytes_written(), now = monotonic_now();
    const uint64_t quiet =
        (written - MINIMUM(written, traffic->written)) * (SECOND / BYTES_PER_SECOND);
    traffic->written = written;
    if (now - traffic->last_key > AFTER_KEY)
        traffic->quiet_until =
            MINIMUM(MAXIMUM(traffic->quiet_until + LONGEST_CREDIT, now) - LONGEST_CREDIT + quiet,
                    now + LONGEST_QUIET);
}

int traffic_quiet_left(const struct traffic *traffic)
{
    const uint64_t now = monotonic_now();
    return now < traffic->quiet_until ? (int)((traffic->quiet_until - now) / MILLISECOND) + 1 : 0;
}
