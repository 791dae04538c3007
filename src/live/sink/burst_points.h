/* burst_points.h - which samples of a thread in step with the ticks (tick_lock.h) can be trusted.
 *
 * Such a thread is caught at the same few points of each burst, and what lies between two of them
 * is never seen. Where the work is alike at both, a sample can stand for that time. Where it is
 * not, the change may be anywhere between them. That shows as a sample which is more like the same
 * point of the last bursts than it is like the point before. The first point has none before it. */
#ifndef PROFTUI_SINK_BURST_POINTS_H
#define PROFTUI_SINK_BURST_POINTS_H

#include "live/sink/tick_lock.h"
#include "model/profile.h"

/* With fewer, more samples of even work look like a change. With more, fewer changes are found. */
enum { BURSTS_COMPARED = 3 };

/* All zeros is a new one. */
struct burst_points {
    stack_id earlier[MOST_BURST_POINTS][BURSTS_COMPARED]; /* the latest first; STACK_ROOT if none */
    stack_id previous;
};

/* `point` counts the samples that came before in the same burst. Returns as much of `stack` as is
 * known to hold for the time since the last sample. */
stack_id burst_points_add(struct burst_points *points, const struct profile *profile,
                          uint32_t point, stack_id stack);

#endif
