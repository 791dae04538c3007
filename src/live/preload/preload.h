/* preload.h - the agent in a launched command, for any live source that records through it. */
#ifndef PROFTUI_PRELOAD_H
#define PROFTUI_PRELOAD_H

#include "agent/shared/obstacle.h"
#include "live/preload/channels.h"
#include "live/source.h"

struct preload;

/* For a source's `open`: puts the job's agent in the command's environment. NULL on failure. */
struct preload *preload_open(struct watched *watched, enum job_letter job, uint64_t interval,
                             struct error *error);
/* For its `start`. */
bool preload_start(struct preload *preload, struct error *error);

/* Takes the next message, whose body follows it. NULL when all that was sent by `preload_time` has
 * been taken; the call after that fetches more, and until then all of them stay where they are. It
 * notes obstacles itself. */
const struct agent_message *preload_next(struct preload *preload);
uint64_t preload_time(const struct preload *preload);

typedef void region_taker(void *state, int32_t pid, const struct region *region);
/* Passes on the code of an AGENT_MAPPINGS that is not `known`, which it brings up to date. Paths
 * are as perf gives them. */
void preload_take_mappings(const struct preload *preload, const struct agent_message *message,
                           struct idmap *known, region_taker *take, void *state);
/* Of the agent, as its mappings then have it. */
const char *preload_library_path(const struct preload *preload);

/* Says that the program is not recorded, why, and what to do. */
void preload_explain(const struct watched *watched, enum job_letter job, enum obstacle obstacle,
                     const char *path, struct error *words);
/* A note on what is not recorded, which a report's user gets at once. */
void preload_warn(const struct preload *preload, const char *path, const char *words);
/* Why no process has loaded the agent; NULL if one has. */
const char *preload_why_absent(const struct preload *preload);
/* Accepts NULL. */
void preload_free(struct preload *preload);

#endif
