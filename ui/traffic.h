/* traffic.h - keeps a screen that changes by itself from filling a slow link. */
#ifndef PROFTUI_TRAFFIC_H
#define PROFTUI_TRAFFIC_H

#include <stdint.h>

/* All zeros is the start. */
struct traffic {
    uint64_t written; /* by the viewer's thread, as of the last paint */
    uint64_t last_key, quiet_until;
};

/* What follows from a key is never held back. */
void traffic_note_key(struct traffic *traffic);
void traffic_note_paint(struct traffic *traffic);
/* For how many milliseconds more news should wait. */
int traffic_quiet_left(const struct traffic *traffic);

#endif
