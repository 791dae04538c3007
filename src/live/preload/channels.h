/* channels.h - the reading end of the agents' channels. */
#ifndef PROFTUI_PRELOAD_CHANNELS_H
#define PROFTUI_PRELOAD_CHANNELS_H

#include "agent/shared/obstacle.h"
#include "live/recorder.h"

struct channels;

/* As listener_open. NULL on failure. */
struct channels *channels_open(const char *name, const char *secret, const char *library,
                               struct error *error);
/* A recorder's `collect`. */
void channels_collect(void *state, struct event_buffer *events);
/* Its `hold`: tells the agents that we are still there. */
void channels_hold(void *state);
/* Replaces the list with the processes that wait for their breakpoints. */
void channels_list_waiting(struct channels *channels, struct pid_list *waiting);
/* False if it has given up waiting. */
bool channels_release(struct channels *channels, pid_t pid);
/* After the recorder. It tells the agents that live on to stop. Accepts NULL. */
void channels_close(struct channels *channels);

/* These two are for any thread. */

bool channels_have_had_any(const struct channels *channels);
/* The path of the next program that an agent could not follow, which the caller frees; or NULL. */
char *channels_take_obstacle(struct channels *channels, enum obstacle *obstacle);

#endif
