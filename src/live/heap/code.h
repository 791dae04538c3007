/* code.h - the code that a process loads after it has started, when its agent can no longer read
 * the kernel's list of mappings. */
#ifndef PROFTUI_HEAP_CODE_H
#define PROFTUI_HEAP_CODE_H

#include "live/preload/preload.h"
#include "load/native/native.h"

/* Start with all zeros. */
struct process_code {
    struct idmap regions;
    struct idmap starts; /* of its segments. Its space also has those from before an exec. */
    uint64_t next_look;
};

void code_map(struct process_code *code, struct native *native, int32_t pid,
              const struct region *region);
/* Passes on the segment of an AGENT_CODE message, unless it is known. */
void code_take(const struct process_code *code, const struct agent_message *message,
               region_taker *take, void *state);
/* The agent cannot describe JIT code, so that is looked for in the process. NULL if none has it. */
const struct mapping *code_find(struct process_code *code, struct native *native, int32_t pid,
                                uint64_t address);
void code_free(struct process_code *code);

#endif
