/* confined HOW MICROSECONDS: installs a filter that kills for all but a few system calls, works for
 * about that long, and prints "alive". HOW is:
 *   syscall   through syscall(SYS_prctl), and not even a signal handler may return
 *   raw       by its own instruction, after asking libc to give up new privileges
 *   all-raw   with nothing through libc */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "../../../src/agent/shared/kernel.h"
#include "burn.h"

#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

__attribute__((noinline)) void work(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

int main(int argc, char **argv)
{
    enum { TRIAL_ROUNDS = 5000000 };
    if (argc != 3)
        return 2;
    const long before = thread_microseconds();
    work(TRIAL_ROUNDS);
    const long rounds = atol(argv[2]) * TRIAL_ROUNDS / (thread_microseconds() - before + 1);
    const int is_seen = strcmp(argv[1], "syscall") == 0;
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(SYS_write),
                                  ALLOW(SYS_exit_group),
                                  ALLOW(is_seen ? SYS_write : SYS_rt_sigreturn),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (strcmp(argv[1], "all-raw") == 0)
        KERNEL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    else
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (is_seen ? syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                : KERNEL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
        return 3;
    work(rounds);
    return write(1, "alive\n", 6) != 6;
}
