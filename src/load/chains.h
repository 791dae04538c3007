/* chains.h - call chains that arrive innermost frame first, and the notes that they call for. */
#ifndef PROFTUI_CHAINS_H
#define PROFTUI_CHAINS_H

#include "model/profile.h"

/* Start with only `profile` set. */
struct chains {
    struct profile *profile;
    ARRAY(frame_id) frames; /* of the chain in hand */
    bool is_cut;            /* it lacks its outer frames */
    uint64_t total, cut, unnamed;
    ARRAY(uint64_t) unnamed_in_module;
    const char *unknown_name;
};

static inline void chain_add(struct chains *chains, frame_id frame)
{
    if (chains->frames.count < DEEPEST_STACK)
        ARRAY_PUSH(chains->frames, frame);
    else
        chains->is_cut = true;
}

/* Turns the chain in hand into a stack, and starts the next. It stands for `samples` samples. */
stack_id chain_finish(struct chains *chains, uint64_t samples);
/* Notes the cut stacks and the samples with no symbol. Each remedy is a sentence. */
void chains_note(const struct chains *chains, const char *file, const char *cut_remedy,
                 const char *symbols_remedy);
void chains_free(struct chains *chains);

#endif
