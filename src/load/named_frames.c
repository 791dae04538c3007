#include "load/named_frames.h"

#include "base/text.h"
#include "symbols/names.h"

frame_id named_frame(struct profile *profile, struct named_place place)
{
    char *name = readable_name(place.name ? place.name : UNKNOWN_NAME);
    const char *home = place.name && !place.may_be_inlined ? place.file : NULL;
    const function_id function = profile_function_in(profile, place.module, name, home, 0);
    free(name);
    const bool has_line = place.file && place.line && place.line <= UINT32_MAX;
    return profile_frame_at_line(profile, function, has_line ? place.file : NULL,
                                 has_line ? (uint32_t)place.line : 0);
}

void note_unnamed_allocators(struct profile *profile, metric_id metric, thread_id thread,
                             const char *subject)
{
    const series_id series = profile_series(profile, metric, thread);
    const char *unknown = profile_string(profile, UNKNOWN_NAME);
    uint64_t total = 0, unnamed = 0;
    ARRAY_EACH (row, profile->samples.rows) {
        if (row->series != series)
            continue;
        const frame_id leaf = profile->stacks.nodes.items[row->stack].frame;
        const struct function *function =
            &profile->functions.items[profile->frames.items[leaf].function];
        total += row->value;
        /* libstdc++ sets 71 KiB aside in every program, which can be most of a small heap. */
        if (function->name == unknown &&
            !starts_with(profile->modules.items[function->module].name, "libstdc++"))
            unnamed += row->value;
    }
    note_withdraw(&profile->notes, NOTE_NO_SYMBOLS, subject);
    if (unnamed > total / 20)
        note_set(&profile->notes, NOTE_NO_SYMBOLS, subject,
                 "%s of the bytes were allocated by code with no symbols. The file holds all the "
                 "names that it will have: install the debug packages, or build with -g, and "
                 "record again.",
                 figure_share(unnamed, total).text)
            ->share = note_share(unnamed, total);
}
