/* tracks.h - a trace sorted out: for each thread, spans in order of time that never overlap.
 *
 * A sample reaches back for as long as it stands for. Where the trace has exact calls, those alone
 * are used, and each span is a part of a call in which it called nothing that was kept. */
#ifndef PROFTUI_TRACKS_H
#define PROFTUI_TRACKS_H

#include "model/profile.h"

struct track {
    const struct span *items;
    size_t count;
};

struct tracks {
    ARRAY(struct span) spans;
    size_t *starts; /* by thread, and one more */
    size_t thread_count;
    bool is_exact;
    uint64_t period; /* between samples */
    uint64_t
        longest_gap; /* between spans, in which the thread is taken to have stayed where it was */
};

struct tracks tracks_of(const struct profile *profile, const struct trace *trace);
/* The thread's spans that overlap that time. */
struct track track_between(const struct tracks *tracks, thread_id thread, uint64_t from,
                           uint64_t to);
void tracks_free(struct tracks *tracks);

static inline uint64_t span_overlap(const struct span *span, uint64_t from, uint64_t to)
{
    from = MAXIMUM(from, span->from);
    to = MINIMUM(to, span->to);
    return to - MINIMUM(from, to);
}

#endif
