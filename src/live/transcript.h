/* transcript.h - what a launched command prints, kept in memory: its start and its end.
 *
 * A thread reads it, so the command never waits for us, and never fills a disk. */
#ifndef PROFTUI_TRANSCRIPT_H
#define PROFTUI_TRANSCRIPT_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* Of each of the two. */
enum { TRANSCRIPT_PART = 8 << 20 };

struct transcript;

/* NULL on failure. `fd` is where the command writes. */
struct transcript *transcript_open(int *fd, struct error *error);
/* Appends the last `most` bytes, which is no more than a part. Returns how many were printed. */
uint64_t transcript_end(struct transcript *transcript, size_t most, struct text *end);
/* Appends all that it kept, with a line in place of what it did not. Returns likewise. */
uint64_t transcript_close(struct transcript *transcript, struct text *kept);

#endif
