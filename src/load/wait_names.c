#include "load/wait_names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

enum { MOST_PATTERNS = 24, FRAMES_SEARCHED = 16 };

/* Without their leading underscores. */
static const struct {
    enum thread_state state;
    const char *patterns[MOST_PATTERNS];
} waits[] = {
    {WAITING_LOCK,
     {"*futex*", "lll_*lock*", "pthread_mutex_*lock*", "pthread_rwlock_*", "pthread_cond_*wait*",
      "pthread_*join*", "pthread_barrier_wait*", "sem_*wait*", "new_sem_wait*", "*semtimedop*",
      "*lock_inode_wait*", "fcntl_setlk*", "do_lock_file_wait*", "flock", "rwsem_down*",
      "mutex_lock*", "rt_mutex*"}},
    {WAITING_SLEEP,
     {"*nanosleep*", "sleep", "usleep", "pause", "*sys_pause", "*sigsuspend*", "*sigtimedwait*",
      "timerfd_read*"}},
    {WAITING_DISK,
     {"io_schedule*",
      "folio_wait*",
      "folio_lock*",
      "wait_on_page*",
      "wait_on_buffer*",
      "*fsync*",
      "fdatasync",
      "jbd2_*",
      "ext4_*",
      "xfs_*",
      "xlog_*",
      "btrfs_*",
      "nfs_*",
      "rpc_wait*",
      "blk_*",
      "blkdev_*",
      "submit_bio*",
      "bio_*",
      "rq_qos_wait*",
      "balance_dirty_pages*",
      "filemap_*",
      "iomap_*",
      "wait_transaction_locked*",
      "wb_wait*"}},
    {WAITING_PIPE, {"pipe_*", "anon_pipe_*", "fifo_*", "wait_for_partner*"}},
    {WAITING_NETWORK,
     {"sk_*wait*", "skb_wait*", "tcp_*", "inet_*", "unix_*", "sock_*", "recv", "recvfrom",
      "recvmsg", "send", "sendto", "sendmsg", "accept", "accept4", "connect"}},
    {WAITING_POLL,
     {"ep_poll*", "*epoll_*wait*", "do_select*", "do_poll*", "do_sys_poll*",
      "poll_schedule_timeout*", "io_cqring_wait*", "poll", "ppoll", "select", "pselect"}},
    {WAITING_CHILD, {"do_wait", "kernel_wait*", "kernel_clone*", "wait4", "waitid", "waitpid"}},
};

enum thread_state wait_of_function(const char *name)
{
    /* glibc's own aliases, as in "__GI___libc_recv". */
    for (bool is_alias = true; is_alias;) {
        name += strspn(name, "_");
        is_alias = starts_with(name, "GI_") || starts_with(name, "libc_");
        name += is_alias ? strcspn(name, "_") : 0;
    }
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        for (size_t j = 0; j < MOST_PATTERNS && waits[i].patterns[j]; j++)
            if (fnmatch(waits[i].patterns[j], name, 0) == 0)
                return waits[i].state;
    return WAITING_OTHER;
}

enum thread_state wait_of_stack(const struct profile *profile, stack_id stack)
{
    enum thread_state state = WAITING_OTHER;
    for (size_t i = 0; i < FRAMES_SEARCHED && stack != STACK_ROOT && state == WAITING_OTHER; i++) {
        const struct stack *node = &profile->stacks.nodes.items[stack];
        state = wait_of_function(
            profile->functions.items[profile->frames.items[node->frame].function].name);
        stack = node->parent;
    }
    return state;
}
