/* channel.h - the writing end of this process's channel. Nothing here waits for proftui, and all
 * but opening and unmapping is safe in a signal handler. */
#ifndef PROFTUI_AGENT_CHANNEL_H
#define PROFTUI_AGENT_CHANNEL_H

#include "agent/library/agent.h"
#include "agent/shared/obstacle.h"

struct reservation {
    void *body; /* NULL if there is no room, which is counted as a loss */
    uint64_t position;
};

/* Makes a channel and hands it to proftui. After a fork it replaces that of `parent`. */
bool channel_open(long parent);
bool channel_is_abandoned(void);
/* For its fields on seccomp. NULL if there is no channel. */
struct channel *channel_header(void);

/* Takes all but its first page out of the address space, and has no room meanwhile. False if it
 * could not. */
bool channel_unmap(void);
/* Follows a successful channel_unmap. The new mapping is not locked. */
void channel_map_again(void);
bool channel_is_unmapped(void);

/* The bytes that fit between two of proftui's readings. */
uint32_t channel_capacity(void);
/* False until proftui has taken what there is. */
bool channel_has_room(size_t size);
/* While the channel is full, this keeps changing unless proftui is stopped or gone. */
uint64_t channel_heartbeat(void);
/* proftui reads no further than a reservation, so commit it soon. */
struct reservation channel_reserve(enum agent_record_kind kind, size_t size);
void channel_commit(struct reservation reserved);
void channel_send(enum agent_record_kind kind, const void *body, size_t size);
void channel_send_obstacle(enum obstacle obstacle, const char *path);
void channel_send_mappings(void);

#endif
