#include "live/waits/system_calls.h"

#include <sys/syscall.h>

#include "base/text.h"

/* The same on every machine, and newer than some headers. */
enum { CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449, CALL_FUTEX_WAIT = 455 };

enum thread_state kind_of_call(long number)
{
    switch (number) {
    case SYS_flock:
        return WAITING_LOCK;
    case SYS_futex:
    case CALL_FUTEX_WAITV:
    case CALL_FUTEX_WAIT:
#ifdef SYS_semop
    case SYS_semop:
    case SYS_semtimedop:
#endif
        return WAITING_CONDITION;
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

bool call_returns_on_waking(long number, enum thread_state wait)
{
    const enum thread_state kind = kind_of_call(number);
    if (number == SYS_read || number == SYS_readv)
        return wait == WAITING_PIPE || wait == WAITING_NETWORK || wait == WAITING_SLEEP;
    if (number == SYS_fcntl)
        return wait == WAITING_LOCK;
    if (number == SYS_sendto || number == SYS_sendmsg || number == SYS_sendmmsg ||
        number == SYS_io_uring_enter)
        return false;
    return kind != WAITING_OTHER && kind != WAITING_DISK;
}

bool call_takes_file(long number)
{
    static const long calls[] = {
        SYS_read,      SYS_write,   SYS_readv,     SYS_writev,    SYS_pread64,         SYS_pwrite64,
        SYS_preadv,    SYS_pwritev, SYS_sendfile,  SYS_splice,    SYS_copy_file_range, SYS_fsync,
        SYS_fdatasync, SYS_syncfs,  SYS_fallocate, SYS_ftruncate, SYS_getdents64,      SYS_flock,
        SYS_fcntl};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == number)
            return true;
    return kind_of_call(number) == WAITING_NETWORK;
}

int path_argument_of_call(long number)
{
    switch (number) {
#ifdef SYS_open
    case SYS_open:
    case SYS_unlink:
    case SYS_rename:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
#endif
    case SYS_truncate:
        return 0;
#ifdef SYS_renameat
    case SYS_renameat:
#endif
#ifdef SYS_newfstatat
    case SYS_newfstatat:
#endif
    case SYS_openat:
    case SYS_unlinkat:
    case SYS_renameat2:
    case SYS_mkdirat:
    case SYS_faccessat:
    case SYS_statx:
        return 1;
    default:
        return -1;
    }
}

bool call_polls(long number)
{
#ifdef SYS_poll
    if (number == SYS_poll)
        return true;
#endif
    return number == SYS_ppoll;
}

enum thread_state kind_of_file(const char *link)
{
    if (starts_with(link, "pipe:"))
        return WAITING_PIPE;
    if (starts_with(link, "socket:"))
        return WAITING_NETWORK;
    return starts_with(link, "anon_inode:[timerfd]") ? WAITING_SLEEP : WAITING_OTHER;
}
