/* code.h - telling proftui which file an address is in.
 *
 * The kernel's list of mappings is sent as a process starts. Reading it later would take system
 * calls, so files that are loaded afterwards are described from the dynamic linker's own list. */
#ifndef PROFTUI_AGENT_CODE_H
#define PROFTUI_AGENT_CODE_H

#include "agent/library/heap/frame_rule.h"

enum announcement { ANNOUNCED_BEFORE, ANNOUNCED_NOW, NOT_ANNOUNCED /* for lack of room */ };

/* For each new process. */
void code_start(void);
/* `generation` is 0 until code is unloaded, and changes each time. */
enum announcement code_announce(const struct loaded_object *object, uint64_t generation);

#endif
