/* jit_harness.h - a JIT's file that arrives in two pieces, and lookups in it. */
#ifndef PROFTUI_FUZZ_JIT_HARNESS_H
#define PROFTUI_FUZZ_JIT_HARNESS_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cursor.h"
#include "model/runtime.h"
#include "symbols/jit.h"
#include "tests/fuzz/harness.h"

static inline void append_bytes(int fd, const void *data, size_t size)
{
    if (write(fd, data, size) != (ssize_t)size)
        abort();
}

/* `fd` is a file in memory, perhaps with a header in it already. It is closed. */
static inline int fuzz_jit(enum jit_file_kind kind, int fd, const uint8_t *data, size_t size)
{
    char *path = format_string("/proc/self/fd/%d", fd);
    struct jit *jit = jit_new(0);
    jit_add_file(jit, kind, path);
    append_bytes(fd, data, size / 2);
    jit_refresh(jit);
    append_bytes(fd, data + size / 2, size - size / 2);
    jit_refresh(jit);
    for (struct cursor c = {.data = data, .size = size < 512 ? size : 512}; !c.failed;) {
        const uint64_t word = cursor_u64(&c), address = kind == JIT_MAP ? word % 4096 : word;
        const struct jit_symbol *symbol = jit_lookup(jit, address, size);
        struct compiled_name found;
        EACH_RUNTIME (id) {
            if (symbol && runtime_table[id]->read_compiled_name &&
                runtime_table[id]->read_compiled_name(symbol->name, &found)) {
                free(found.name);
                free(found.file);
            }
        }
        if (symbol && (address < symbol->start || address >= symbol->end || !*symbol->name))
            abort();
    }
    jit_free(jit);
    free(path);
    close(fd);
    return 0;
}

#endif
