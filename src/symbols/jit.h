/* jit.h - the names that a runtime gives the code it compiles: perf-PID.map and jitdump files.
 *
 * Both grow while the process runs, and may reuse an address. They lie in folders that others can
 * write to, so a file counts only if it belongs to this user, to root or to one trusted owner. */
#ifndef PROFTUI_JIT_H
#define PROFTUI_JIT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/alloc.h"

enum jit_file_kind { JIT_MAP, JIT_DUMP };

struct jit_symbol {
    uint64_t start, end;
    uint64_t time;   /* from when it holds; 0 in a map */
    uint32_t serial; /* counts up in the order read */
    uint32_t eh_frame_size;
    const uint8_t *eh_frame; /* from a dump's unwinding record */
    const char *name;
};

struct jit;

RETURNS_MEMORY struct jit *jit_new(uid_t trusted_owner);
void jit_free(struct jit *jit);
/* The file need not exist yet. Nothing is read until a refresh. */
void jit_add_file(struct jit *jit, enum jit_file_kind kind, const char *path);
/* Reads what the files have gained. Returns whether there was anything. */
bool jit_refresh(struct jit *jit);
/* The last code to cover `address` by `time`, else the first to do so later; or NULL. Good until
 * the next refresh. */
const struct jit_symbol *jit_lookup(const struct jit *jit, uint64_t address, uint64_t time);
bool jit_has_times(const struct jit *jit);
/* A file that was left unread because of its owner, or NULL. */
const char *jit_distrusted_file(const struct jit *jit);

#endif
