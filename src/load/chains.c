#include "load/chains.h"

static void count_if_unnamed(struct chains *chains, frame_id leaf, uint64_t samples)
{
    struct profile *profile = chains->profile;
    if (!chains->unknown_name)
        chains->unknown_name = profile_string(profile, UNKNOWN_NAME);
    const struct function *function =
        &profile->functions.items[profile->frames.items[leaf].function];
    if (function->name != chains->unknown_name)
        return;
    chains->unnamed += samples;
    ARRAY_EXTEND(chains->unnamed_in_module, (size_t)function->module + 1);
    chains->unnamed_in_module.items[function->module] += samples;
}

stack_id chain_finish(struct chains *chains, uint64_t samples)
{
    struct profile *profile = chains->profile;
    if (!chains->frames.count)
        ARRAY_PUSH(chains->frames, profile_named_frame(profile, NO_MODULE, UNKNOWN_NAME));
    if (chains->is_cut) {
        ARRAY_PUSH(chains->frames, profile_named_frame(profile, NO_MODULE, TRUNCATED_NAME));
        chains->cut += samples;
    }
    chains->total += samples;
    count_if_unnamed(chains, chains->frames.items[0], samples);
    chains->is_cut = false;
    stack_id stack = STACK_ROOT;
    while (chains->frames.count)
        stack =
            stacks_intern(&profile->stacks, stack, chains->frames.items[--chains->frames.count]);
    return stack;
}

void chains_note(const struct chains *chains, const char *file, const char *cut_remedy,
                 const char *symbols_remedy)
{
    struct profile *profile = chains->profile;
    if (chains->cut)
        note_set(&profile->notes, NOTE_CUT_STACKS, file,
                 "%s of the stacks lack their outer frames, and start at %s. %s",
                 figure_share(chains->cut, chains->total).text, TRUNCATED_NAME, cut_remedy);
    note_withdraw(&profile->notes, NOTE_NO_SYMBOLS, file);
    if (chains->unnamed <= chains->total / 100)
        return;
    module_id worst = NO_MODULE;
    for (module_id module = 0; module < chains->unnamed_in_module.count; module++)
        if (chains->unnamed_in_module.items[module] > chains->unnamed_in_module.items[worst])
            worst = module;
    note_set(&profile->notes, NOTE_NO_SYMBOLS, file,
             "%s of the samples have no symbol, most of them in %s. %s",
             figure_share(chains->unnamed, chains->total).text,
             worst == NO_MODULE ? "no known module" : profile->modules.items[worst].name,
             symbols_remedy);
}

void chains_free(struct chains *chains)
{
    ARRAY_FREE(chains->frames);
    ARRAY_FREE(chains->unnamed_in_module);
}
