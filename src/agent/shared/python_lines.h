/* python_lines.h - from an instruction to its line, by a code object's table. */
#ifndef PROFTUI_AGENT_PYTHON_LINES_H
#define PROFTUI_AGENT_PYTHON_LINES_H

#include "agent/shared/python_objects.h"

/* `table` is the address of a bytes object, and `offset` is in bytes. An instruction that has no
 * line gets that of the one before. 0 if the table cannot be read. */
uint32_t python_line(const struct python_memory *memory, uint64_t table, uint32_t first_line,
                     int64_t offset);

#endif
