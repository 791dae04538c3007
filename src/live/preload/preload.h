/* preload.h - the agent in a launched command, for any live source that records through it. */
#ifndef PROFTUI_PRELOAD_H
#define PROFTUI_PRELOAD_H

#include "live/preload/channels.h"
#include "live/source.h"

struct preload;

/* For a source's `open`: puts the agent in the command's environment, to sample once in `period`
 * nanoseconds of CPU time. NULL on failure. */
struct preload *preload_open(struct watched *watched, uint64_t period, struct error *error);
/* For its `start`. */
bool preload_start(struct preload *preload, struct error *error);

/* Takes the next message, which is good until the next call. False when all that was sent by
 * `preload_time` has been taken; the call after that fetches more. It notes obstacles itself. */
bool preload_next(struct preload *preload, struct agent_message *message, const void **body);
uint64_t preload_time(const struct preload *preload);

/* What a mapping's path means to us: the agent's own may be in memory. */
const char *preload_mapped_path(const struct preload *preload, const char *path);
/* Why no process has loaded the agent; NULL if one has. */
const char *preload_why_absent(const struct preload *preload);
/* Accepts NULL. */
void preload_free(struct preload *preload);

#endif
