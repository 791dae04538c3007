/* allocator.h - the hooks of the malloc family, and of an allocator's own functions. */
#ifndef PROFTUI_AGENT_ALLOCATOR_H
#define PROFTUI_AGENT_ALLOCATOR_H

#include "agent/library/agent.h"

/* Redirects the allocator's own symbols to the hooks, for the calls that our exported names do not
 * catch. False if the program itself defines malloc, which then comes before ours. */
bool allocator_hook(void);

#endif
