/* library.h - embedded bytes as a file that the dynamic linker can load.
 *
 * A small process of ours holds the file, and removes it however we end. If a program may be in the
 * middle of an exec that names the file, it first clears the execute bits, so that the agent names
 * it in no more, and waits a few seconds. */
#ifndef PROFTUI_PRELOAD_LIBRARY_H
#define PROFTUI_PRELOAD_LIBRARY_H

#include <sys/types.h>

#include "base/error.h"

struct library {
    const char *name, *bytes;
    size_t size;
    char *path;
    pid_t holder;
    int socket; /* to the holder */
};

/* `name` is borrowed. It ends `path`, unless the file is in memory: then `path` is below /proc, and
 * mappings call it /memfd:NAME. */
bool library_place(struct library *library, const char *name, const char *bytes, const char *end,
                   struct error *error);
/* Both accept all zeros. The second is for when processes of the command still run. */
void library_remove(struct library *library);
void library_remove_later(struct library *library);

#endif
