/* lookup.h - finds the function that is to be traced in a process's files.
 *
 * It reads binaries of its own, since the profile's belong to the worker's thread. */
#ifndef PROFTUI_CALLS_LOOKUP_H
#define PROFTUI_CALLS_LOOKUP_H

#include <sys/types.h>

#include "base/array.h"
#include "base/table.h"
#include "symbols/exits.h"

/* A function in one file. Its addresses are link-time ones. */
struct traced_code {
    struct binary *binary;
    const char *symbol;    /* as the linker has it */
    struct places entries; /* none if the file lacks it, or it cannot be traced */
    struct function_exits exits;
    struct places return_addresses; /* of its direct calls; looked for only where they may serve */
    uint64_t entry_offset;          /* in the file, of the first */
    bool is_fixed;                  /* it is linked statically, and always loads at one address */
    struct error obstacle;          /* if the file has it, but it cannot be traced */
};

/* Start with `name` set. */
struct lookup {
    const char *name; /* whole, without its parameters, as the linker has it, or MODULE+0xADDRESS */
    struct binaries *binaries;
    ARRAY(struct traced_code *) files;
    struct idmap place_of_binary;
};

struct located_code {
    const struct traced_code *code; /* NULL if no file has the function */
    uint64_t shift;                 /* from its addresses to the process's */
    bool is_read;                   /* false if the process has ended, or may not be looked at */
    bool is_dynamic;                /* the process has a dynamic linker */
};

/* What the instruction before a return address can call. */
struct site_kind {
    enum { SITE_UNKNOWN, SITE_OF_FUNCTION_ALONE, SITE_SHARED } callees;
    size_t call_length; /* of a shared one */
};

/* NULL if the file cannot be read. It lasts as long as the lookup. */
const struct traced_code *lookup_in_file(struct lookup *lookup, const char *path);
/* Whether a process that maps the file may get the function from it. */
bool lookup_finds_in_file(struct lookup *lookup, const char *path);
/* In the program if that has it, and otherwise in the library that was loaded first. */
struct located_code lookup_in_process(struct lookup *lookup, pid_t pid);
struct site_kind lookup_call_site(struct lookup *lookup, pid_t pid, struct located_code located,
                                  uint64_t return_address);
void lookup_free(struct lookup *lookup);

#endif
