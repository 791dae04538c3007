/* locks.h - what a thread that sleeps on a futex or a file lock waits for, and who holds that.
 *
 * glibc keeps the holder's tid in a mutex, and in an rwlock that is held for writing. The call does
 * not say which type it is for, so the caller must check that the tid is a thread's. */
#ifndef PROFTUI_WAITS_LOCKS_H
#define PROFTUI_WAITS_LOCKS_H

#include <sys/types.h>

#include "model/samples.h"

enum lock_type {
    NO_LOCK,
    LOCK_OF_MUTEX,
    LOCK_OF_RWLOCK,
    LOCK_OF_FILE,
    LOCK_OF_THREAD_END,
    LOCK_OF_GIL
};

struct awaited_lock {
    enum lock_type type;
    uint64_t address;       /* of a lock or a condition variable; or 0 */
    pid_t holder;           /* as the waiting process numbers it; or 0 */
    uint64_t holder_time;   /* for LOCK_OF_FILE: when that was read */
    uint64_t python_holder; /* for LOCK_OF_GIL: a PyThreadState, or 0 */
    bool is_same_hold;      /* likewise: as at the last look, though the wait has timed out since */
};

/* From the first three arguments of futex. Returns the kind of wait, as far as they tell. */
enum thread_state inspect_futex(pid_t tid, const uint64_t *arguments, struct awaited_lock *lock);
/* Brings `holder` up to date. For a file lock it is a pid. */
void read_holder(pid_t pid, pid_t tid, struct awaited_lock *lock);

#endif
