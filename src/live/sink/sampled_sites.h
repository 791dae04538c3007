/* sampled_sites.h - where a sample's thread keeps, in its memory, each call that it is in.
 *
 * For a native call that is the return address. For one of Python it is the frame's instruction
 * pointer, which also tells the line of the innermost function. */
#ifndef PROFTUI_SINK_SAMPLED_SITES_H
#define PROFTUI_SINK_SAMPLED_SITES_H

#include "live/sink/processes.h"

/* The rest of what is read is left for the sites of the thread's other samples. */
enum { MOST_SITES_OF_SAMPLE = MOST_SITES_READ * 2 / 3 };

struct sampled_site {
    uint64_t address;
    uint16_t value;
    stack_id stack;          /* the part of the sample's that ends in the frame making the call */
    uint64_t return_address; /* 0 in Python */
};

struct sampled_sites {
    struct sampled_site list[MOST_SITES_OF_SAMPLE]; /* innermost first */
    size_t count;
};

/* For the capture that has just been resolved to `stack`. */
void sampled_sites_find(struct sink *sink, const struct stack_capture *capture, stack_id stack,
                        struct sampled_sites *sites);
/* The site's stack, but at the start of its last function and so at no call. */
stack_id stack_of_caller(struct sink *sink, int32_t pid, const struct sampled_site *site);

#endif
