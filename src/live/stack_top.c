#include "live/stack_top.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "live/procfs.h"

uint64_t stack_top_of(pid_t pid, pid_t tid, uint64_t sp)
{
    /* glibc keeps this list in the thread's descriptor, which it puts at the top of the stack. */
    uintptr_t list = 0;
    size_t size;
    if (syscall(SYS_get_robust_list, tid, &list, &size) == 0 && list - sp < LARGEST_FOLLOWED_STACK)
        return list;
    struct process_state state;
    return pid == tid && procfs_state(pid, &state) && state.stack_top - sp < LARGEST_FOLLOWED_STACK
               ? state.stack_top
               : 0;
}
