/* allocator.h - the hooks of the malloc family. */
#ifndef PROFTUI_AGENT_ALLOCATOR_H
#define PROFTUI_AGENT_ALLOCATOR_H

#include "agent/library/agent.h"

/* False if the program itself defines malloc, which then comes before ours. */
bool allocator_is_hooked(void);
/* Whether the library that has the real malloc has this function too. */
bool allocator_has(const void *function);
bool in_same_object(const void *a, const void *b);

#endif
