/* kernel.h - the symbols of the kernel that a recording ran on, of its modules and of its vdso. */
#ifndef PROFTUI_KERNEL_H
#define PROFTUI_KERNEL_H

#include "symbols/binary.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define VDSO_NAME "[vdso]"

/* What a recording says of its kernel. Any of it may be unknown: NULL, or zero. */
struct kernel_identity {
    struct build_id id;
    const char *release;
    const char *anchor; /* a symbol, and its address then, which changes with each boot */
    uint64_t anchor_address;
    uint64_t end;         /* of its mapping */
    const char *listing;  /* kallsyms text that the user vouches for */
    bool presume_running; /* if neither the id nor the release is known */
};

struct kernel_part {
    struct binary *binary; /* NULL when there are no symbols */
    uint64_t shift;        /* added to a recorded address, it gives the binary's */
};

struct kernel;

bool kernel_is_running(const struct kernel_identity *identity);
/* Size 0 when unknown. */
struct build_id running_kernel_id(void);
/* Quick only for the first symbols. 0 if there is none, or addresses are hidden from this user. */
uint64_t running_kernel_address(const char *name);
/* From perf's cache or, if it is the one that was recorded, from this process. May be NULL. */
struct binary *kernel_vdso(struct binaries *binaries, const struct kernel_identity *identity,
                           const struct build_id *id);

/* Reads the first list of symbols that fits: the user's, perf's copy, the running kernel's. */
RETURNS_MEMORY struct kernel *kernel_open(struct binaries *binaries,
                                          const struct kernel_identity *identity);
void kernel_free(struct kernel *kernel);
/* `vmlinux` may be NULL: then one with the right build id is looked for, before the list is used.
 */
struct kernel_part kernel_core(struct kernel *kernel, struct binary *vmlinux);
/* `name` is in brackets; `start` is where the module was loaded. */
struct kernel_part kernel_module(struct kernel *kernel, const char *name, uint64_t start);

#endif
