/* lookup.h - finds the function that is to be traced in a process's files.
 *
 * It reads binaries of its own, since the profile's belong to the worker's thread. */
#ifndef PROFTUI_CALLS_LOOKUP_H
#define PROFTUI_CALLS_LOOKUP_H

#include <sys/types.h>

#include "base/array.h"
#include "base/table.h"
#include "live/procfs.h"
#include "symbols/exits.h"

/* A function in one file. Its addresses are link-time ones. */
struct traced_code {
    struct binary *binary;
    struct places entries; /* none if the file lacks it, or it cannot be traced */
    struct function_exits exits;
    struct places return_addresses; /* of its direct calls; looked for only where they may serve */
    uint64_t entry_offset;          /* in the file, of the first */
    bool is_fixed;                  /* it is linked statically, and always loads at one address */
    struct error obstacle;          /* if the file has it, but it cannot be traced */
};

/* What a file has of exceptions and longjmp. Its addresses are link-time ones. */
struct file_unwinding {
    bool has_handlers, imports_unwinder, jumps;
    uint64_t raise; /* its own function that each exception starts in; or 0 */
    struct places longjmps;
};

/* Start with `name` set. */
struct lookup {
    const char *name; /* whole, without its parameters, as the linker has it, or MODULE+0xADDRESS */
    struct binaries *binaries;
    ARRAY(struct traced_code *) files;
    struct idmap place_of_binary;
    ARRAY(struct file_unwinding) unwindings;
    struct idmap place_of_unwinding; /* by binary */
};

struct located_code {
    const struct traced_code *code; /* NULL if no file has the function */
    uint64_t shift;                 /* from its addresses to the process's */
    bool is_read;                   /* false if the process has ended, or may not be looked at */
    bool is_dynamic;                /* the process has a dynamic linker */
};

/* NULL if the file cannot be read. It lasts as long as the lookup. */
const struct traced_code *lookup_in_file(struct lookup *lookup, const char *path);
/* Whether a process that maps the file may get the function from it. */
bool lookup_finds_in_file(struct lookup *lookup, const char *path);
/* In the program if that has it, and otherwise in the library that was loaded first. */
struct located_code lookup_in_process(struct lookup *lookup, pid_t pid);
/* NULL if the region's file cannot be read. `program` is the path of the process's own. */
struct binary *lookup_binary(struct lookup *lookup, pid_t pid, const struct region *region,
                             const char *program);
void lookup_free(struct lookup *lookup);

#endif
