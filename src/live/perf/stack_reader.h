/* stack_reader.h - reads the part of a stack that lies beyond the kernel's copy, as soon after the
 * sample as it can. The outer frames seldom change, so it sends only the pages that did. */
#ifndef PROFTUI_PERF_STACK_READER_H
#define PROFTUI_PERF_STACK_READER_H

#include "live/events.h"
#include "live/pace.h"

struct known_stack {
    uint64_t lifetime; /* of `top`, from when it was found */
    int32_t tid;
    uint64_t top, found; /* from stack_top_of, and when */
    uint64_t read_from, read_in_round;
};

/* All zeros is a new one. */
struct stack_reader {
    uint64_t round, round_time; /* no sample of this round is older */
    uint64_t last_need;         /* when a sample last lacked part of its stack */
    struct pace reading;
    bool may_read, has_read; /* in this round */
    unsigned touches_left;
    struct known_stack stacks[1024]; /* a lossy cache, by tid */
    uint64_t touched[1024];          /* a lossy set of the parts of stacks that were touched */
    uint64_t sent[STACK_PAGE_SLOTS]; /* a hash of the page that the sink has in each slot */
    ARRAY(uint8_t) bytes;
};

/* Around each pass over the rings. */
void stack_reader_begin_round(struct stack_reader *reader);
void stack_reader_end_round(struct stack_reader *reader);
/* Before the sample's own event is added. Its copy covers `size` bytes from `sp`. */
void stack_reader_follow(struct stack_reader *reader, const struct live_event *sample, uint64_t sp,
                         size_t size, struct event_buffer *events);
void stack_reader_free(struct stack_reader *reader);

#endif
