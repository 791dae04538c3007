/* Exits with 0 if the kernel lets this user sample their own code. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = 1000000,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_callchain_kernel = 1,
                                   .exclude_hv = 1};
    return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0;
}
