/* memory_lock.c - keeping our memory out of what a process locks. The kernel refuses mlockall if
 * all that is mapped, even with no access, exceeds `ulimit -l`. */
#include <sys/mman.h>

#include "agent/library/channel.h"

HOOK int mlockall(int flags)
{
    const bool is_unmapped = (flags & MCL_CURRENT) && agent_is_recording() && channel_unmap();
    const int result = NEXT(mlockall)(flags);
    if (is_unmapped)
        channel_map_again();
    if (result == 0)
        agent.are_mappings_locked = flags & MCL_FUTURE;
    return result;
}
