/* go_table.h - the pclntab of a Go program: its functions, lines, inlined calls and frame sizes.
 *
 * Go's runtime walks stacks with it, so stripping leaves it. The formats since Go 1.18 are read. */
#ifndef PROFTUI_SYMBOLS_GO_TABLE_H
#define PROFTUI_SYMBOLS_GO_TABLE_H

#include "symbols/file/file.h"

/* Cheap for a binary that has none. */
bool has_go_table(struct binary *binary);
void go_list_functions(struct binary *binary, raw_symbols *list);

/* These three answer as their namesakes in binary.h do, but leave `out_of_line` NULL. */
struct source_place go_line(struct binary *binary, uint64_t address);
struct source_place go_function_place(struct binary *binary, uint64_t address);
size_t go_inlined_calls(struct binary *binary, uint64_t address, struct inlined_call *calls,
                        size_t most);

struct go_frame {
    const char *function;
    uint32_t size;        /* how far the stack pointer is below where it was on entry */
    bool is_outermost;    /* as far as Go's runtime is concerned */
    bool switches_stacks; /* somewhere in the function, so the size may mean nothing */
};

/* False outside Go's code. */
bool go_frame_at(struct binary *binary, uint64_t address, struct go_frame *frame);

#endif
