/* Takes all four of its own breakpoints, as a debugger would, and says so. It fails unless they
 * work. With an argument, it then waits to be killed. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void probed(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                   .size = sizeof attr,
                                   .bp_type = HW_BREAKPOINT_X,
                                   .bp_addr = (uintptr_t)probed,
                                   .bp_len = sizeof(long),
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .remove_on_exec = 1};
    int fd = -1;
    for (int i = 0; i < 4; i++)
        fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    probed();
    uint64_t hits = 0;
    if (read(fd, &hits, sizeof hits) != sizeof hits || !hits)
        return 1;
    puts("held");
    fflush(stdout);
    if (argc > 1)
        pause();
    return 0;
}
