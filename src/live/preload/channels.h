/* channels.h - the reading end of the agents' channels. What a process writes is not trusted. */
#ifndef PROFTUI_PRELOAD_CHANNELS_H
#define PROFTUI_PRELOAD_CHANNELS_H

#include <sys/types.h>

#include "agent/shared/protocol.h"
#include "base/error.h"
#include "base/text.h"

/* These join the kinds of enum agent_record_kind. */
enum {
    MESSAGE_GREETING = 1 << 16, /* a struct greeting: a process has started, or run a program */
    MESSAGE_LOSS,               /* 64 bits: how many more records it had no room for */
    MESSAGE_END,                /* its last, with no body: it has exited */
    MESSAGE_EXEC,               /* likewise: it runs another program, which greets us next */
};

/* A record, with the process that sent it. The next follows its body at a multiple of 8 bytes. A
 * process's messages keep their order, but mappings come before the samples that may need them. */
struct agent_message {
    uint32_t kind, size;
    int32_t pid, own_pid; /* as we see it, and as it sees itself */
};

static inline const struct agent_message *message_after(const struct agent_message *message)
{
    return (const void *)((const char *)(message + 1) + ((size_t)message->size + 7) / 8 * 8);
}

struct channels;

/* Listens under `name` for processes that know `secret`. Both are of WORD_LENGTH. */
struct channels *channels_open(const char *name, const char *secret, struct error *error);
/* Also listens beside the library, if it can. The library's holder removes that socket. */
void channels_listen_beside(struct channels *channels, const char *library);
/* A collector: appends the messages that there are. */
void channels_collect(void *state, struct text *messages);
/* In place of that: tells the agents that we are still there. */
void channels_hold(void *state);
/* Tells the agents that live on to stop. Accepts NULL. */
void channels_close(struct channels *channels);

#endif
