#include "model/origin.h"

#include <string.h>

#include "base/text.h"
#include "model/profile.h"

origin_id profile_add_origin(struct profile *profile, const char *name)
{
    struct origin origin = {.name = profile_string(profile, name)};
    if (profile->samples.has_one_clock) {
        origin.run = profile_origin(profile)->run;
        origin.clock.shift = profile->samples.clock.shift;
    }
    ARRAY_PUSH(profile->origins, origin);
    return (origin_id)profile->origins.count - 1;
}

struct origin *profile_origin(struct profile *profile)
{
    return &profile->origins.items[profile->feeding];
}

origin_id profile_feed_from(struct profile *profile, origin_id origin)
{
    const origin_id before = profile->feeding;
    profile_origin(profile)->clock = profile->samples.clock;
    profile->feeding = origin;
    profile->samples.clock = profile_origin(profile)->clock;
    return before;
}

void origin_executable(struct profile *profile, const char *path)
{
    profile_origin(profile)->executable = profile_string(profile, path);
    fact_text(&profile->facts, "", "executable", "%s", path);
}

void origin_command(struct profile *profile, const char *command)
{
    /* A server that rewrites its title pads it to the old one's length. */
    size_t length = strlen(command);
    while (length && command[length - 1] == ' ')
        length--;
    command = profile_origin(profile)->command = profile_string_n(profile, command, length);
    fact_text(&profile->facts, "", "command", "%s", command);
}

PRINTF_LIKE(2, 0) static void set_flaw(char **flaw, const char *format, va_list arguments)
{
    struct text text = {0};
    text_vformat(&text, format, arguments);
    free(*flaw);
    *flaw = text.data;
}

void origin_truncated(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_flaw(&profile_origin(profile)->truncation, format, arguments);
    va_end(arguments);
}

void origin_damaged(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_flaw(&profile_origin(profile)->damage, format, arguments);
    va_end(arguments);
}

void origin_not_truncated(struct profile *profile)
{
    free(profile_origin(profile)->truncation);
    profile_origin(profile)->truncation = NULL;
}

const char *profile_flaw(const struct profile *profile)
{
    const char *damage = NULL;
    ARRAY_EACH (origin, profile->origins) {
        if (origin->truncation)
            return origin->truncation;
        damage = damage ? damage : origin->damage;
    }
    return damage;
}

static int by_start(const void *left, const void *right)
{
    return COMPARE((*(struct origin *const *)left)->clock.first,
                   (*(struct origin *const *)right)->clock.first);
}

void profile_align_clocks(struct profile *profile)
{
    struct samples *samples = &profile->samples;
    profile_feed_from(profile, profile->feeding);
    ARRAY(struct origin *) timed = {0};
    ARRAY_EACH (origin, profile->origins)
        if (origin->clock.started && !samples->has_one_clock)
            ARRAY_PUSH(timed, origin);
    ARRAY_SORT(timed, by_start);

    int64_t *delays = allocate_zeroed(profile->origins.count, sizeof *delays);
    int64_t shift = 0;
    uint64_t overlap_end = 0, end = 0;
    bool any_moves = false;
    ARRAY_EACH (origin, timed) {
        struct clock *clock = &(*origin)->clock;
        if (origin == timed.items || clock->first > overlap_end)
            shift = (int64_t)(samples->first_time - clock->first);
        overlap_end = MAXIMUM(overlap_end, clock->last);
        delays[*origin - profile->origins.items] = shift - clock->shift;
        any_moves |= shift != clock->shift;
        clock->shift = shift;
        end = MAXIMUM(end, clock_place(clock, clock->last));
    }
    samples->clock = profile_origin(profile)->clock;
    if (any_moves) {
        int64_t *by_thread = reallocate(NULL, profile->threads.count, sizeof *by_thread);
        for (thread_id thread = 0; thread < profile->threads.count; thread++)
            by_thread[thread] = delays[profile->threads.items[thread].origin];
        samples_delay(samples, by_thread, end);
        arcs_delay(&profile->arcs, by_thread);
        free(by_thread);
    }
    free(delays);
    ARRAY_FREE(timed);
}
