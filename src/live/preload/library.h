/* library.h - the agent as a file that the dynamic linker can load. It goes when we do. */
#ifndef PROFTUI_PRELOAD_LIBRARY_H
#define PROFTUI_PRELOAD_LIBRARY_H

#include <sys/types.h>

#include "agent/shared/protocol.h"
#include "base/error.h"

#define LIBRARY_NAME "proftui-agent.so"

struct library {
    const char *bytes;
    size_t size;
    char *path;
    int fd;        /* closing it removes the file */
    pid_t remover; /* the process that does so, or 0 for a file in memory */
};

bool library_place(struct library *library, enum job_letter job, struct error *error);
/* Accepts all zeros. */
void library_remove(struct library *library);

#endif
