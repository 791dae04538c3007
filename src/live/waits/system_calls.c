#include "live/waits/system_calls.h"

#include <sys/syscall.h>

#include "base/text.h"

/* The same on every machine, and newer than some headers. */
enum { CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449, CALL_FUTEX_WAIT = 455 };

enum thread_state kind_of_call(long number)
{
    switch (number) {
    case SYS_futex:
    case CALL_FUTEX_WAITV:
    case CALL_FUTEX_WAIT:
    case SYS_flock:
#ifdef SYS_semop
    case SYS_semop:
    case SYS_semtimedop:
#endif
        return WAITING_LOCK;
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return WAITING_SLEEP;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_fallocate:
    case SYS_ftruncate:
    case SYS_getdents64:
    case SYS_io_getevents:
        return WAITING_DISK;
    case SYS_connect:
    case SYS_accept4:
#ifdef SYS_accept
    case SYS_accept:
#endif
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        return WAITING_NETWORK;
#ifdef SYS_poll
    case SYS_poll:
    case SYS_epoll_wait:
#endif
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
    case SYS_io_uring_enter:
        return WAITING_POLL;
#ifdef SYS_vfork
    case SYS_vfork:
#endif
    case SYS_wait4:
    case SYS_waitid:
        return WAITING_CHILD;
    default:
        return WAITING_OTHER;
    }
}

bool call_takes_file(long number)
{
    return number == SYS_read || number == SYS_write || number == SYS_readv ||
           number == SYS_writev || number == SYS_sendfile;
}

enum thread_state kind_of_file(const char *link)
{
    if (starts_with(link, "pipe:"))
        return WAITING_PIPE;
    if (starts_with(link, "socket:"))
        return WAITING_NETWORK;
    return starts_with(link, "anon_inode:[timerfd]") ? WAITING_SLEEP : WAITING_OTHER;
}
