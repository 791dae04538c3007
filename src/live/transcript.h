/* transcript.h - what a launched command prints, kept in memory: its start and its end.
 *
 * A process of its own reads it. So the command never waits for us, even while we are stopped, and
 * never fills a disk. Once the transcript is closed, or we are gone, that process passes the output
 * of whatever still runs on to our standard output. */
#ifndef PROFTUI_TRANSCRIPT_H
#define PROFTUI_TRANSCRIPT_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* The most that is kept of the start, and of the end. */
enum { TRANSCRIPT_PART = 8 << 20 };

struct transcript;

/* NULL on failure. `fd` is where the command writes. */
struct transcript *transcript_open(int *fd, struct error *error);
/* Appends the last `most` bytes, which is no more than a part. Returns how many were printed. */
uint64_t transcript_end(const struct transcript *transcript, size_t most, struct text *end);
/* Stops keeping output, and appends what was kept, with a line in place of the missing middle.
 * Returns how many bytes were printed. */
uint64_t transcript_finish(struct transcript *transcript, struct text *kept);
void transcript_close(struct transcript *transcript);

#endif
