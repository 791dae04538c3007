/* listener.h - the sockets through which each agent hands us its channel. */
#ifndef PROFTUI_PRELOAD_LISTENER_H
#define PROFTUI_PRELOAD_LISTENER_H

#include <sys/types.h>

#include "agent/shared/protocol.h"
#include "base/array.h"
#include "base/error.h"

/* The taker unmaps the channel. */
struct new_channel {
    struct channel *channel;
    uint32_t half_size;
    ino_t inode;
    pid_t pid;
    struct greeting greeting;
};

typedef void channel_taker(void *state, const struct new_channel *found);

/* Start with the first two set. */
struct listener {
    channel_taker *take;
    void *state;
    int socket, file_socket; /* the second may be -1 */
    char secret[WORD_LENGTH];
    ARRAY(int) connections; /* whose greeting has yet to come */
};

/* Listens under `name` for processes that know `secret`. Both are of WORD_LENGTH. It also listens
 * beside the library, if it can, for those in another network namespace; the library's holder
 * removes that socket. */
bool listener_open(struct listener *listener, const char *name, const char *secret,
                   const char *library, struct error *error);
/* Passes on the channels that have come. */
void listener_accept(struct listener *listener);
/* Passes on the last channels, and closes the sockets. */
void listener_close(struct listener *listener);

#endif
