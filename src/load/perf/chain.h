/* chain.h - the frames of one sample: from its call chain, its branch records or its stack. */
#ifndef PROFTUI_PERF_CHAIN_H
#define PROFTUI_PERF_CHAIN_H

#include "load/perf/events.h"
#include "load/perf/frames.h"

/* A record has room for no more addresses, and a copy of the stack for no more frames. */
enum { LONGEST_CHAIN = LARGEST_RECORD / sizeof(uint64_t) + 1 };

/* Why a stack does not reach its root. */
enum chain_cut { CUT_NOT, CUT_BY_DEPTH, CUT_BY_UNWINDING, CUT_KINDS };

struct chain {
    frame_id frames[LONGEST_CHAIN]; /* leaf first; never none */
    size_t count;
    struct cursor user_callers; /* the return addresses that follow those frames */
    enum chain_cut cut;
};

void chain_read(struct chain *chain, struct frames *frames, const struct space *kernel,
                const struct space *user, const struct perf_event *event,
                const struct perf_sample *sample);

#endif
