/* inherited.h - tells the blocks that a forked child has allocated from those that it inherited.
 *
 * Once the child has been given an address, no inherited block can be there again. So it only ever
 * adds to a set of addresses, and most calls write nothing. */
#ifndef PROFTUI_AGENT_INHERITED_H
#define PROFTUI_AGENT_INHERITED_H

#include "agent/library/agent.h"

/* For each new child. Every block that exists by now is inherited. */
void inherited_start(void);
void inherited_exclude(const void *block);
bool is_inherited(const void *block);
/* False once the set has had no room, so that some of the child's blocks count as inherited. */
bool inherited_is_exact(void);

#endif
