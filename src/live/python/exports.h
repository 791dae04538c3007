/* exports.h - the symbols that a loaded program or library exports, from its image in memory. So
 * they are right when its file has been replaced, or is in a container. */
#ifndef PROFTUI_PYTHON_EXPORTS_H
#define PROFTUI_PYTHON_EXPORTS_H

#include "agent/shared/python_objects.h"

struct export_table {
    uint64_t bias; /* from a link-time address to the real one */
    uint64_t hashes, symbols, names;
};

/* `start` is where its ELF header is mapped. Only `read` is needed of the memory. */
bool exports_open(const struct python_memory *memory, uint64_t start, struct export_table *table);
/* 0 unless it defines the symbol. */
uint64_t exports_find(const struct python_memory *memory, const struct export_table *table,
                      const char *name);

#endif
