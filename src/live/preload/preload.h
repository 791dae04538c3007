/* preload.h - the agent in a launched command, for the sources that record through it. */
#ifndef PROFTUI_PRELOAD_H
#define PROFTUI_PRELOAD_H

#include "agent/shared/obstacle.h"
#include "live/source.h"

struct preload;

/* For a source's `open`: puts the job's agent in the command's environment. NULL on failure. */
struct preload *preload_open(struct watched *watched, enum job_letter job, uint64_t interval,
                             struct error *error);

/* For a source that reads them itself, in place of preload_start. */
struct channels *preload_channels(const struct preload *preload);

/* These are a source's functions, whose state is the preload. */
bool preload_start(void *state, struct error *error);
/* Notes the programs that the agent could not follow. */
void preload_look(void *state);
bool preload_finish(void *state, struct error *error);
/* Accepts NULL. */
void preload_close(void *state);

/* Says that the program is not recorded, why, and what to do. */
void preload_explain(const struct plan *plan, enum obstacle obstacle, const char *path,
                     struct error *words);

#endif
