/* library.h - embedded bytes as a file that the dynamic linker can load. It goes when we do. */
#ifndef PROFTUI_PRELOAD_LIBRARY_H
#define PROFTUI_PRELOAD_LIBRARY_H

#include <sys/types.h>

#include "base/error.h"

struct library {
    const char *name, *bytes;
    size_t size;
    char *path;
    int fd;        /* closing it removes the file */
    pid_t remover; /* the process that does so, or 0 for a file in memory */
};

/* `name` is borrowed. It ends `path`, unless the file is in memory: then `path` is below /proc, and
 * mappings call it /memfd:NAME. */
bool library_place(struct library *library, const char *name, const char *bytes, const char *end,
                   struct error *error);
/* Accepts all zeros. */
void library_remove(struct library *library);

#endif
