#include "load/wait_names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

enum { MOST_PATTERNS = 24, FRAMES_SEARCHED = 16 };

/* Without their leading underscores. A stripped Mono is known by the wrappers that it compiles. */
static const struct {
    enum thread_state state;
    const char *patterns[MOST_PATTERNS];
} waits[] = {
    {WAITING_LOCK,
     {"lll_*lock*",
      "pthread_mutex_*lock*",
      "pthread_rwlock_*",
      "*lock_inode_wait*",
      "fcntl_setlk*",
      "do_lock_file_wait*",
      "flock",
      "rwsem_down*",
      "mutex_lock*",
      "rt_mutex*",
      "std::sys::*utex::lock_contended*",
      "std::sys::*RwLock::*_contended*",
      "parking_lot::raw_*lock_*slow*",
      "ObjectMonitor::*nter*",
      "mono_monitor_try_enter*",
      "(wrapper *mono_monitor_enter*",
      "(wrapper *Monitor:try_enter*",
      "AwareLock::Enter*",
      "take_gil*",
      "runtime.lock2"}},
    {WAITING_CONDITION,
     {"pthread_cond_*wait*", "pthread_barrier_wait*", "sem_*wait*", "new_sem_wait*", "*semtimedop*",
      "std::sys::*Condvar::wait*"}},
    {WAITING_JOIN,
     {"pthread_*join*", "ves_icall_System_Threading_Thread_Join*",
      "(wrapper *Thread:JoinInternal*"}},
    {WAITING_SLEEP,
     {"*nanosleep*", "sleep", "usleep", "pause", "*sys_pause", "*sigsuspend*", "*sigtimedwait*",
      "timerfd_read*", "*timed_delay", "*timed_sleep", "ada*delays*delay_*",
      "mono_thread_info_sleep", "(wrapper *Thread:SleepInternal*", "JVM_Sleep*"}},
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

enum thread_state wait_of_stack(const struct profile *profile, stack_id stack,
                                enum thread_state known)
{
    bool is_on_futex = known != WAITING_OTHER;
    for (size_t i = 0; i < FRAMES_SEARCHED && stack != STACK_ROOT; i++) {
        const struct stack *node = &profile->stacks.nodes.items[stack];
        const char *name =
            profile->functions.items[profile->frames.items[node->frame].function].name;
        const enum thread_state named = wait_of_function(name);
        if (named == WAITING_CONDITION || (known == WAITING_OTHER && strstr(name, "futex"))) {
            known = WAITING_CONDITION;
            is_on_futex = true;
        } else if (is_on_futex ? named == WAITING_LOCK || named == WAITING_JOIN ||
                                     (named == WAITING_SLEEP && known == WAITING_CONDITION)
                               : named != WAITING_OTHER) {
            /* Runtimes build their locks, joins and sleeps on condition variables. */
            return named;
        }
        stack = node->parent;
    }
    return known;
}
