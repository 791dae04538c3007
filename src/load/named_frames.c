#include "load/named_frames.h"

#include "model/runtime.h"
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

function_id placed_function(struct profile *profile, module_id module, const char *name)
{
    EACH_RUNTIME (id) {
        struct compiled_name found;
        if (!runtime_table[id]->read_compiled_name ||
            !runtime_table[id]->read_compiled_name(name, &found))
            continue;
        const function_id function =
            profile_function_in(profile, module, found.name, profile_string(profile, found.file),
                                (uint64_t)found.line << 32 | found.column);
        profile->functions.items[function].line = found.file ? found.line : 0;
        free(found.name);
        free(found.file);
        return function;
    }
    return NO_ID;
}

/* A standard library's allocations are charged to its caller. NULL if it has none. */
static const struct function *payer_of(const struct profile *profile, stack_id stack)
{
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const frame_id frame = profile->stacks.nodes.items[stack].frame;
        const struct function *function =
            &profile->functions.items[profile->frames.items[frame].function];
        if (!is_runtime_module(profile->modules.items[function->module].name))
            return function;
    }
    return NULL;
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
        const struct function *payer = payer_of(profile, row->stack);
        total += row->value;
        unnamed += payer && payer->name == unknown ? row->value : 0;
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
